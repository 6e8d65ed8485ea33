//! Why a command did not run.

use std::io;
use std::path::PathBuf;

/// Why a command did not run. Paths inside the workspace are given from its root.
#[derive(Debug, thiserror::Error)]
pub enum Error {
    /// This machine lacks a layer that every command needs.
    #[error("this machine cannot confine commands: {reason}")]
    Unsupported {
        /// What is missing.
        reason: String,
    },
    /// The plan needs the broker, and the kernel gives this process no seccomp listener or no sight of the command.
    #[error(
        "a command that {needs} needs the seccomp broker, which this machine does not allow: another program \
         supervises this one with seccomp, as WSL2 can, or `kernel.yama.ptrace_scope` is above 1"
    )]
    NeedsBroker {
        /// What in the plan needs it.
        needs: &'static str,
    },
    /// A path would undo the confinement.
    #[error("{path:?} cannot be given to a command: {reason}")]
    Unfit {
        /// The path.
        path: PathBuf,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The working directory is not in the view.
    #[error("the directory {path:?} is outside what this command may see")]
    CwdOutside {
        /// As it was given.
        path: PathBuf,
    },
    /// The workspace is past one of this crate's limits.
    #[error("the workspace holds more than {limit} {what}; hide the directories that commands do not need")]
    TooLarge {
        /// What was counted.
        what: &'static str,
        /// The most that there may be.
        limit: usize,
    },
    /// The caller ran out of time while the workspace was being indexed. The next command goes on from there.
    #[error("the workspace was still being searched for hidden files; run the command again")]
    Interrupted,
    /// The kernel refused a step.
    #[error("could not {action}: {source}")]
    Os {
        /// The step.
        action: String,
        /// The kernel's answer.
        source: io::Error,
    },
}

/// Names the step that an error of the kernel belongs to.
pub(crate) trait During<T> {
    fn during(self, action: &str) -> Result<T, Error>;
}

impl<T, E: Into<io::Error>> During<T> for Result<T, E> {
    fn during(self, action: &str) -> Result<T, Error> {
        self.map_err(|error| Error::Os { action: action.to_owned(), source: error.into() })
    }
}
