//! `inspect`, `add`, `lock` and `push`, as an operator types them.

mod hosted;
mod local;
mod pulled;
pub mod registry;

use std::fs;
use std::io::Write;
use std::process::Stdio;

use serde_json::Value;
use toolmoat_tests::{World, cache_dir};

/// A machine with its own policy, Docker login and pulled components.
struct Operator {
    world: World,
}

/// What a command printed.
struct Ran {
    code: Option<i32>,
    stdout: String,
    stderr: String,
}

impl Operator {
    fn new() -> Self {
        let world = World::new();
        world.write_policy("");
        // Compiled code is shared with the other tests, for speed.
        let (shared, own) = (cache_dir().join("toolmoat/compiled"), world.home.join("cache/toolmoat"));
        [&shared, &own].iter().for_each(|dir| fs::create_dir_all(dir).unwrap());
        std::os::unix::fs::symlink(shared, own.join("compiled")).unwrap();
        Self { world }
    }

    fn put(&self, name: &str, contents: impl AsRef<[u8]>) {
        self.world.put(&format!("../{name}"), contents);
    }

    fn read(&self, name: &str) -> Option<Vec<u8>> {
        fs::read(self.world.home.join(name)).ok()
    }

    fn text(&self, name: &str) -> String {
        String::from_utf8(self.read(name).unwrap()).unwrap()
    }

    /// The policy and the lock file.
    fn state(&self) -> [Option<Vec<u8>>; 2] {
        ["toolmoat.toml", "toolmoat.lock"].map(|name| self.read(name))
    }

    /// `line` is split at spaces.
    fn run(&self, line: &str) -> Ran {
        self.answer(line, "")
    }

    fn answer(&self, line: &str, typed: &str) -> Ran {
        let (mut command, home) = (self.world.command(), &self.world.home);
        command
            .args(line.split(' '))
            .env("XDG_CACHE_HOME", home.join("cache"))
            .env("DOCKER_CONFIG", home.join("docker"));
        command.env("PATH", format!("{}:/usr/bin:/bin", home.join("bin").display()));
        let mut child = command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped()).spawn().unwrap();
        _ = child.stdin.take().unwrap().write_all(typed.as_bytes());
        let output = child.wait_with_output().unwrap();
        let [stdout, stderr] = [output.stdout, output.stderr].map(|bytes| String::from_utf8(bytes).unwrap());
        Ran { code: output.status.code(), stdout, stderr }
    }

    #[track_caller]
    fn can_greet(&self) {
        self.run("call greet who=you").exits(0).says("Hello, you!");
    }
}

impl Ran {
    #[track_caller]
    fn exits(&self, code: i32) -> &Self {
        assert_eq!(self.code, Some(code), "{}{}", self.stdout, self.stderr);
        self
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(
            self.stdout.contains(words) || self.stderr.contains(words),
            "no {words:?} in {}{}",
            self.stdout,
            self.stderr
        );
        self
    }

    fn json(&self) -> Value {
        self.stdout.parse().unwrap()
    }
}
