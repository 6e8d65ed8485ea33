//! A tool project as `toolmoat new` writes it, built with the command that it names.

use std::path::PathBuf;
use std::process::{Command, Output};
use std::{env, fs};

use serde_json::Value;
use toolmoat::{Host, Policy};

use crate::{World, repository, tool_path};

/// A project called `my-tool`, in the home of its own world.
pub struct Project {
    /// Where its tools run.
    pub world: World,
    dir: PathBuf,
    told: Value,
}

impl Project {
    /// Runs `toolmoat new`.
    pub fn new(language: &str) -> Self {
        let world = World::new();
        let output = world.cli(&["new", "my-tool", "--lang", language, "--json"]);
        assert!(output.status.success(), "{output:?}");
        Self { dir: world.home.join("my-tool"), told: serde_json::from_slice(&output.stdout).unwrap(), world }
    }

    /// Copies a file of this repository into the project.
    pub fn copy(&self, from: &str, to: &str) -> &Self {
        fs::copy(repository().join(from), self.dir.join(to)).unwrap();
        self
    }

    /// Removes one of the project's directories, and writes a file.
    pub fn replace(&self, dir: &str, file: &str, text: &str) -> &Self {
        fs::remove_dir_all(self.dir.join(dir)).unwrap();
        self.world.put(&format!("../my-tool/{file}"), text);
        self
    }

    /// Adds a line to the file that the author edits.
    pub fn append(&self, line: &str) -> &Self {
        let source = self.dir.join(self.told["source"].as_str().unwrap());
        fs::write(&source, fs::read_to_string(&source).unwrap() + line).unwrap();
        self
    }

    /// Builds `my-tool.wasm` beside the policy, with what `tests/setup` installed.
    pub fn build(&self) {
        let [build, component] = ["build", "component"].map(|key| self.told[key].as_str().unwrap());
        let (mut shell, mut component) = (Command::new("sh"), self.dir.join(component));
        if build.starts_with("cargo") {
            // With the versions and the profile of the other guests, its dependencies are built already.
            let target = repository().join("guest-tools/target");
            self.copy("guest-tools/Cargo.lock", "Cargo.lock");
            shell.env("CARGO_PROFILE_DEV_OPT_LEVEL", "1").env("CARGO_PROFILE_DEV_DEBUG", "false");
            shell.env("CARGO_TARGET_DIR", &target);
            component = target.join("wasm32-wasip2/debug").join(component.file_name().unwrap());
        } else if build.starts_with("npm") {
            std::os::unix::fs::symlink(tool_path("jco/node_modules"), self.dir.join("node_modules")).unwrap();
        } else {
            shell.env("PATH", format!("{}:{}", tool_path("componentize-py/bin").display(), env::var("PATH").unwrap()));
        }
        let output = shell.args(["-c", &build.replace(" --release", "")]).current_dir(&self.dir).output().unwrap();
        assert!(output.status.success(), "`{build}` failed: {}", String::from_utf8_lossy(&output.stderr));
        fs::copy(component, self.world.home.join("my-tool.wasm")).unwrap();
    }

    /// Runs `toolmoat inspect` on the build.
    pub fn inspect(&self) -> Output {
        let mut command = self.world.command();
        command.env("XDG_CACHE_HOME", self.world.home.join("cache")).args(["inspect", "my-tool.wasm"]).output().unwrap()
    }

    /// A host in which the component has `grant`. Each build differs, so it stays out of the shared cache.
    pub fn host(&self, grant: &str) -> Host {
        let policy = self.world.write_policy(&format!("[tools.mine]\ncomponent = 'my-tool.wasm'\n{grant}"));
        let cache = self.world.home.join("cache/toolmoat");
        Host::builder(Policy::from_file(policy).unwrap()).cache_dir(cache).build().unwrap()
    }
}
