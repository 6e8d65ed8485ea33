//! How a subcommand ends: with an [`Exit`] code, or with a [`Failure`] that is printed first.

use std::fmt::Display;

/// The exit codes, which scripts rely on.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Ok = 0,
    /// The tool or the check failed.
    Failed = 1,
    /// A wrong command line, or a policy, lock file or component that does not load.
    Usage = 2,
    Denied = 3,
    /// The call ran out of a budget.
    Limit = 4,
}

impl Exit {
    /// The exit code of a check.
    pub fn passed(passed: bool) -> Self {
        if passed { Self::Ok } else { Self::Failed }
    }
}

/// Why a subcommand could not do its job. `?` turns any error into one with exit code 2.
#[derive(Debug)]
pub struct Failure {
    pub exit: Exit,
    pub message: String,
}

impl Failure {
    /// Exit code 2: the command line is wrong, or something that it names does not load.
    pub fn usage(message: impl Display) -> Self {
        Self { exit: Exit::Usage, message: message.to_string() }
    }

    /// Exit code 1: the work began and failed.
    pub fn failed(message: impl Display) -> Self {
        Self { exit: Exit::Failed, message: message.to_string() }
    }
}

impl<E: std::error::Error> From<E> for Failure {
    fn from(error: E) -> Self {
        Self::usage(with_causes(&error))
    }
}

/// The text of `error`, followed by each of its causes that it does not already hold.
pub fn with_causes(error: &dyn std::error::Error) -> String {
    let mut message = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()).map(ToString::to_string) {
        if !message.contains(&cause) {
            message = format!("{message}: {cause}");
        }
    }
    message
}
