//! Why an operation on the view did not happen.

use std::io;

use rustix::io::Errno;
use wasmtime::component::ResourceTableError;

use crate::call::Stop;

pub(super) type Result<T, E = Fault> = std::result::Result<T, E>;

#[derive(Debug, thiserror::Error)]
pub(crate) enum Fault {
    /// Already in the audit log. Holds the text for the guest.
    #[error("{0}")]
    Denied(String),
    /// A budget of the call is spent, and the call knows.
    #[error("{0}")]
    Limit(String),
    #[error("it is a device, a pipe or a socket; only regular files and directories open")]
    Special,
    #[error("{0}")]
    Changed(&'static str),
    #[error("{}", explain(*.0))]
    Os(#[from] Errno),
    #[error("{0}")]
    Other(io::Error),
    /// The call is over.
    #[error("{0}")]
    Trap(wasmtime::Error),
}

impl From<Stop> for Fault {
    fn from(stop: Stop) -> Self {
        Self::Trap(stop.into())
    }
}

impl From<ResourceTableError> for Fault {
    fn from(error: ResourceTableError) -> Self {
        Self::Trap(error.into())
    }
}

impl From<io::Error> for Fault {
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
