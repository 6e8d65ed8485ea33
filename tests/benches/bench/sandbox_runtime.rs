//! Anthropic's sandbox-runtime as a library in a process that is already running.

use std::io::{BufRead, BufReader, Write};
use std::process::{Child, ChildStdout, Command, Stdio};

use toolmoat_tests::{World, repository, tool_path};

pub struct SandboxRuntime {
    node: Child,
    exit_codes: BufReader<ChildStdout>,
}

impl SandboxRuntime {
    pub fn start(world: &World) -> Self {
        let mut command = Command::new("node");
        command.arg(repository().join("tests/benches/bench/sandbox_runtime.cjs"));
        command.arg(tool_path("peers/node_modules/@anthropic-ai/sandbox-runtime"));
        command.current_dir(&world.ws).env("HOME", &world.home).stdin(Stdio::piped()).stdout(Stdio::piped());
        let mut node = command.spawn().unwrap();
        Self { exit_codes: BufReader::new(node.stdout.take().unwrap()), node }
    }

    /// Runs one line of shell, which must succeed.
    pub fn run(&mut self, script: &str) {
        writeln!(self.node.stdin.as_ref().unwrap(), "{script}").unwrap();
        let mut code = String::new();
        self.exit_codes.read_line(&mut code).unwrap();
        assert_eq!(code, "0\n", "{script}");
    }
}

impl Drop for SandboxRuntime {
    /// Waiting closes its input, at whose end it stops its proxies.
    fn drop(&mut self) {
        _ = self.node.wait();
    }
}
