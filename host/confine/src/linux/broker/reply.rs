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
    /// As `File`, once a writer has written to this named pipe or has come and gone.
    Pipe { file: OwnedFd, close_on_exec: bool },
    /// The call would block, and nothing has been done that cannot be done again.
    Retry,
}

impl Reply {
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
