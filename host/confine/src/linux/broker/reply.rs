//! What the broker answers to a call that does not fail.

use std::os::fd::OwnedFd;

use rustix::event::{PollFd, PollFlags, Timespec};

pub enum Reply {
    /// The broker has done it, and the call returns 0.
    Done,
    /// The kernel goes on with the call, under its own rules.
    Continue,
    /// The call returns a copy of this descriptor.
    File { file: OwnedFd, close_on_exec: bool },
    /// As `File`, once this named pipe has a writer.
    Pipe { file: OwnedFd, close_on_exec: bool },
    /// The call would block, and nothing has been done that cannot be done again.
    Retry,
}

impl Reply {
    /// Turns a `Pipe` into a `File` if `opened` is the same pipe. That a writer outside has come shows only once it writes.
    pub fn meet(self, opened: &OwnedFd) -> Self {
        let identity = |file: &OwnedFd| rustix::fs::fstat(file).ok().map(|found| (found.st_dev, found.st_ino));
        match self {
            Self::Pipe { file, close_on_exec } if identity(&file) == identity(opened) => {
                Self::File { file, close_on_exec }
            }
            other => other,
        }
    }

    /// Turns a `Pipe` that is ready into a `File`.
    pub fn advance(self) -> Self {
        let is_ready = |file: &OwnedFd| {
            rustix::event::poll(&mut [PollFd::new(file, PollFlags::IN)], Some(&Timespec::default())) != Ok(0)
        };
        match self {
            Self::Pipe { file, close_on_exec } if is_ready(&file) => Self::File { file, close_on_exec },
            other => other,
        }
    }
}
