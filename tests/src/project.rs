//! A tool project as `toolmoat new` writes it, built with `toolmoat build`.

use std::fs;
use std::os::unix::fs::symlink;
use std::path::PathBuf;
use std::process::{Command, Output};

use serde_json::Value;
use toolmoat::{Builder, Host, Policy};

use crate::{World, repository, tool_path};

/// A project called `my-tool`, in the home of its own world. It needs nothing but what `tests/setup` installed.
pub struct Project {
    /// Where its tools run.
    pub world: World,
    /// The project's directory.
    pub dir: PathBuf,
    told: Value,
}

impl Project {
    /// Runs `toolmoat new`, and links the project to the packages that `tests/setup` installed.
    pub fn new(language: &str) -> Self {
        let world = World::new();
        let output = world.cli(&["new", "my-tool", "--lang", language, "--json"]);
        assert!(output.status.success(), "{output:?}");
        let told = serde_json::from_slice(&output.stdout).unwrap();
        let project = Self { dir: world.home.join("my-tool"), told, world };
        match language {
            // With the versions and the profile of the other guests, its dependencies are built already.
            "rust" => _ = project.copy("guest-tools/Cargo.lock", "Cargo.lock"),
            "python" => symlink(tool_path("componentize-py"), project.dir.join(".venv")).unwrap(),
            _ => symlink(tool_path("jco/node_modules"), project.dir.join("node_modules")).unwrap(),
        }
        project
    }

    /// Copies a file of this repository into the project.
    pub fn copy(&self, from: &str, to: &str) -> &Self {
        fs::copy(repository().join(from), self.dir.join(to)).unwrap();
        self
    }

    /// Writes a file of the project.
    pub fn put(&self, file: &str, text: &str) -> &Self {
        self.world.put(&format!("../my-tool/{file}"), text);
        self
    }

    /// Removes one of the project's directories, and writes a file.
    pub fn replace(&self, dir: &str, file: &str, text: &str) -> &Self {
        fs::remove_dir_all(self.dir.join(dir)).unwrap();
        self.put(file, text)
    }

    /// Changes the file that the author edits.
    pub fn edit(&self, change: impl FnOnce(String) -> String) -> &Self {
        let source = self.told["source"].as_str().unwrap();
        self.put(source, &change(fs::read_to_string(self.dir.join(source)).unwrap()))
    }

    /// Adds a line to that file.
    pub fn append(&self, line: &str) -> &Self {
        self.edit(|text| text + line)
    }

    /// `toolmoat` with `words`, ready to run in the project.
    pub fn toolmoat(&self, words: &str) -> Command {
        let mut command = self.world.command();
        self.prepare(command.args(words.split(' ')));
        command
    }

    /// A shell command, ready to run in the project.
    pub fn shell(&self, line: &str) -> Command {
        let mut command = Command::new("sh");
        self.prepare(command.args(["-c", line]));
        command
    }

    fn prepare(&self, command: &mut Command) {
        command.current_dir(&self.dir).env("PIP_NO_INDEX", "1").env("PIP_FIND_LINKS", tool_path("wheels"));
        command.env("CARGO_PROFILE_DEV_OPT_LEVEL", "1").env("CARGO_PROFILE_DEV_DEBUG", "false");
        command.env("CARGO_TARGET_DIR", repository().join("guest-tools/target"));
    }

    /// Runs the command that `toolmoat new` names for the project's tests, and gives what it printed.
    pub fn test(&self) -> String {
        let mut command = self.shell(self.told["test"].as_str().unwrap());
        let output = command.env("CARGO_PROFILE_DEV_OPT_LEVEL", "0").output().unwrap();
        assert!(output.status.success(), "{output:?}");
        String::from_utf8([output.stdout, output.stderr].concat()).unwrap()
    }

    /// Builds `my-tool.wasm`, and copies it to beside the policy. Only a project with its own `.venv` installs.
    pub fn build(&self) -> Output {
        let is_linked = [".venv", "node_modules"].iter().any(|name| self.dir.join(name).is_symlink());
        let output = self.toolmoat("build --debug").args(is_linked.then_some("--no-install")).output().unwrap();
        assert!(output.status.success(), "{}", String::from_utf8_lossy(&output.stderr));
        fs::copy(self.dir.join("my-tool.wasm"), self.world.home.join("my-tool.wasm")).unwrap();
        output
    }

    /// Runs `toolmoat` with `words` beside the policy, with the cache of [`host`](Self::host).
    pub fn on_build(&self, words: &str) -> Output {
        let mut command = self.world.command();
        command.env("XDG_CACHE_HOME", self.world.home.join("cache")).args(words.split(' ')).output().unwrap()
    }

    /// Starts a host in which the component has `grant`. Each build differs, so it stays out of the shared cache.
    pub fn builder(&self, grant: &str) -> Builder {
        let policy = self.world.write_policy(&format!("[tools.mine]\ncomponent = 'my-tool.wasm'\n{grant}"));
        Host::builder(Policy::from_file(policy).unwrap()).cache_dir(self.world.home.join("cache/toolmoat"))
    }

    /// Such a host.
    pub fn host(&self, grant: &str) -> Host {
        self.builder(grant).build().unwrap()
    }
}
