//! Why an operation on the view did not happen.

use std::io;

use rustix::io::Errno;

use crate::context::Abort;
use crate::gate::{Question, Refused};

/// The result of an operation on the view.
pub type Result<T, E = FsError> = std::result::Result<T, E>;

/// Why an operation on the view did not happen.
#[derive(Debug, thiserror::Error)]
pub enum FsError {
    /// The denial is in the audit log. This is its text for the tool.
    #[error("{0}")]
    Denied(String),
    /// A budget of the call is spent, which its context has noted.
    #[error("{0}")]
    Limit(String),
    /// The entry is neither a regular file nor a directory.
    #[error("it is a device, a pipe or a socket; only regular files and directories open")]
    Special,
    /// The file is not as the tool expected it to be.
    #[error("{0}")]
    Changed(&'static str),
    /// The operating system refused.
    #[error("{}", explain(*.0))]
    Os(#[from] Errno),
    /// A failure with no error number.
    #[error("{0}")]
    Other(io::Error),
    /// A person has to be asked first. The view deals with this itself.
    #[error("the change waits for a person")]
    NeedsApproval(Box<Question>),
    /// The call is over.
    #[error("{0}")]
    Aborted(#[from] Abort),
}

impl From<Refused> for FsError {
    fn from(refused: Refused) -> Self {
        match refused {
            Refused::Denied(text) => Self::Denied(text),
            Refused::Aborted(abort) => Self::Aborted(abort),
        }
    }
}

impl From<io::Error> for FsError {
    fn from(error: io::Error) -> Self {
        Errno::from_io_error(&error).map_or(Self::Other(error), Self::Os)
    }
}

fn explain(errno: Errno) -> String {
    match errno {
        Errno::NOENT => "no such file or directory",
        Errno::ISDIR => "it is a directory",
        Errno::NOTDIR => "a part of the path is not a directory",
        Errno::LOOP => "its links go round in a circle, or there are too many of them",
        Errno::NAMETOOLONG => "the path or a name in it is too long",
        Errno::ILSEQ => "the path holds a NUL character, or leads through a link that is not UTF-8",
        Errno::ACCESS | Errno::PERM => "the operating system does not let this user do that; check the file's mode",
        Errno::NOSPC | Errno::DQUOT => "the disk is full",
        Errno::BUSY => "another program is holding a lock on the workspace; try again",
        _ => return io::Error::from(errno).to_string(),
    }
    .to_owned()
}
