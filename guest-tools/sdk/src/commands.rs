//! Runs the programs that the policy names.
//!
//! A program sees the same files as the tool, has no network, and does not outlive the call. A non-zero exit is an
//! [`Output`], not an [`Error`]. `?` turns this module's error into the tool's.

use crate::bindings::toolmoat::tool::commands as wit;
pub use crate::bindings::toolmoat::tool::commands::{Error, Output};

/// A program to run. Each argument reaches it unchanged, with no shell in between.
#[derive(Clone, Debug)]
#[must_use]
pub struct Command {
    argv: Vec<String>,
    stdin: Option<Vec<u8>>,
    cwd: Option<String>,
}

impl Command {
    /// `argv` starts with the program's name as a rule of the policy spells it.
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { argv: argv.into_iter().map(Into::into).collect(), stdin: None, cwd: None }
    }

    /// Adds one argument.
    pub fn arg(mut self, argument: impl Into<String>) -> Self {
        self.argv.push(argument.into());
        self
    }

    /// What the program reads on standard input. Without this it reads nothing.
    pub fn stdin(self, bytes: impl Into<Vec<u8>>) -> Self {
        Self { stdin: Some(bytes.into()), ..self }
    }

    /// The directory to run in. Without this it is the workspace root.
    pub fn cwd(self, path: impl Into<String>) -> Self {
        Self { cwd: Some(path.into()), ..self }
    }

    /// Starts the program and waits for it to exit.
    pub fn run(self) -> Result<Output, Error> {
        let program = wit::prepare(&self.argv)?;
        if let Some(bytes) = &self.stdin {
            program.set_stdin(bytes);
        }
        if let Some(path) = &self.cwd {
            program.set_cwd(path);
        }
        wit::Program::run(program)
    }
}

pub(crate) fn explain(error: &Error) -> crate::Error {
    match error {
        Error::Denied(text) | Error::Limit(text) | Error::Failed(text) => crate::Error::failed(text),
        Error::TimedOut(Output { stdout, stderr, .. }) => {
            let mut message = "the program ran out of time and was killed".to_owned();
            for (name, text) in [("stdout", stdout), ("stderr", stderr)] {
                if !text.is_empty() {
                    message.extend(["\n", name, ":\n", text]);
                }
            }
            crate::Error::failed(message)
        }
    }
}
