//! [`Files`]: who decides and carries out what a command asks of the workspace.
//!
//! The kernel's rules let a command change nothing but its private directories. Its other calls go to the broker, which
//! copies their paths once and hands them to a [`Files`].

use std::fs::File;
use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::path::Path;

use rustix::fs::{Mode, OFlags, Timestamps};
use rustix::io::Errno;

/// Judges and carries out a command's operations. It is called on the broker's thread, which has no capability, while
/// the command waits.
pub trait Files: Send + Sync {
    /// Carries out `operation`. An [`Operation::Open`] gives the file, which is never a directory.
    fn perform(&self, operation: Operation<'_>) -> Result<Option<OwnedFd>, Declined>;

    /// Hears of something that the broker refused by itself.
    fn refused(&self, attempt: Attempt<'_>);
}

/// Why an operation was not carried out.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Declined {
    /// A path leads somewhere that is not this [`Files`]'s to judge, so the kernel's rules apply.
    Elsewhere,
    /// The call fails with this error.
    Failed(Errno),
}

impl From<Errno> for Declined {
    fn from(errno: Errno) -> Self {
        Self::Failed(errno)
    }
}

/// One system call on files. Each path is absolute, and may hold links and `..`. `follow` says whether a link at its
/// end stands for its target. The `mode` of a new entry has the command's umask applied.
#[derive(Debug, Clone, Copy)]
#[expect(missing_docs, reason = "the fields are the arguments of the system calls")]
pub enum Operation<'a> {
    /// `open`, which must not wait for the other end of a named pipe. `task` is the id of the calling thread.
    Open { path: &'a Path, flags: OFlags, mode: Mode, task: u32 },
    /// `mkdir`.
    MakeDir { path: &'a Path, mode: Mode },
    /// `mkfifo`.
    MakePipe { path: &'a Path, mode: Mode },
    /// `rmdir` or `unlink`.
    Remove { path: &'a Path, is_dir: bool },
    /// `rename`. Unless it may `replace`, it fails if `to` exists.
    Rename { from: &'a Path, to: &'a Path, replace: bool },
    /// `link`.
    Link { from: &'a Path, to: &'a Path, follow: bool },
    /// `symlink`.
    Symlink { target: &'a Path, path: &'a Path },
    /// `chmod`.
    SetMode { path: &'a Path, mode: Mode },
    /// `utimensat`.
    SetTimes { path: &'a Path, times: &'a Timestamps, follow: bool },
    /// `truncate`.
    SetSize { path: &'a Path, size: u64 },
    /// Copies the program at `path` into the empty file `spare`, which the command may execute, and puts that in its
    /// place.
    Reinstall { path: &'a Path, spare: &'a File },
}

/// Something that no grant can allow.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Attempt<'a> {
    /// A change outside both the workspace and the command's private directories.
    Change(&'a Path),
    /// A connection to an address that is not on the loopback.
    Connect(SocketAddr),
    /// A Unix socket at a path outside the command's private directories.
    Socket(&'a Path),
    /// Executing one more new program than the command has spare files for.
    Execute(&'a Path),
}

/// Leaves every call to the kernel's rules, under which the workspace is read-only.
#[derive(Debug, Clone, Copy)]
pub struct NoFiles;

impl Files for NoFiles {
    fn perform(&self, _: Operation<'_>) -> Result<Option<OwnedFd>, Declined> {
        Err(Declined::Elsewhere)
    }

    fn refused(&self, _: Attempt<'_>) {}
}
