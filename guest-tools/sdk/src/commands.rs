//! Runs the programs that the policy names.
//!
//! A program sees the same files as the tool, and outlives the call only as a job. A non-zero exit is an
//! [`Output`], not an [`Error`]. `?` turns this module's error into the tool's.

use std::time::Duration;

use crate::bindings::toolmoat::tool::commands as wit;
pub use crate::bindings::toolmoat::tool::commands::{Error, Output, Page, read_output, stop};

/// A program to run. Each argument reaches it unchanged, with no shell in between.
#[derive(Clone, Debug)]
#[must_use]
pub struct Command {
    argv: Vec<String>,
    stdin: Option<Vec<u8>>,
    cwd: Option<String>,
    timeout: Option<Duration>,
}

impl Command {
    /// `argv` starts with the program's name as a rule of the policy spells it.
    pub fn new(argv: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self { argv: argv.into_iter().map(Into::into).collect(), stdin: None, cwd: None, timeout: None }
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

    /// Ends the program after this long, if its rule and the call would let it run longer.
    pub fn timeout(self, timeout: Duration) -> Self {
        Self { timeout: Some(timeout), ..self }
    }

    /// Starts the program and waits for it to exit.
    pub fn run(self) -> Result<Output, Error> {
        wit::Program::run(self.prepare()?)
    }

    /// Starts the program as a job, and returns the id for [`read_output`] and [`stop`].
    pub fn start(self) -> Result<String, Error> {
        wit::Program::start(self.prepare()?)
    }

    fn prepare(self) -> Result<wit::Program, Error> {
        let program = wit::prepare(&self.argv)?;
        if let Some(bytes) = &self.stdin {
            program.set_stdin(bytes);
        }
        if let Some(path) = &self.cwd {
            program.set_cwd(path);
        }
        if let Some(timeout) = self.timeout {
            program.set_timeout(timeout.as_millis().try_into().unwrap_or(u64::MAX));
        }
        Ok(program)
    }
}

impl Output {
    /// If the output was cut, the id under which [`read_output`] has all of it.
    pub fn id(&self) -> Option<String> {
        let extra: serde_json::Value = serde_json::from_str(self.extra.as_ref()?).ok()?;
        Some(extra.get("output_id")?.as_str()?.to_owned())
    }
}

pub(crate) fn explain(error: &Error) -> crate::Error {
    match error {
        Error::Denied(text) | Error::Limit(text) | Error::Failed(text) => crate::Error::failed(text),
        Error::TimedOut(output @ Output { stdout, stderr, .. }) => {
            let mut message = "the program ran out of time and was killed".to_owned();
            message.extend(output.id().map(|id| format!("; its whole output has the id {id}")));
            for (name, text) in [("stdout", stdout), ("stderr", stderr)] {
                if !text.is_empty() {
                    message.extend(["\n", name, ":\n", text]);
                }
            }
            crate::Error::failed(message)
        }
    }
}
