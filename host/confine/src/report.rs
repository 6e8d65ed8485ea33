//! What a running command prints, and how it ended.

use std::path::PathBuf;

use crate::plan::Limit;

/// One of a command's two outputs.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Stream {
    /// Standard output.
    Stdout,
    /// Standard error.
    Stderr,
}

impl Stream {
    /// Its place in a pair that has standard output first.
    pub fn index(self) -> usize {
        self as usize
    }
}

/// Follows a running command.
pub trait Observer {
    /// Takes the next bytes that it printed.
    fn output(&mut self, stream: Stream, bytes: &[u8]);

    /// Asked after each output and many times a second. `false` ends the command.
    fn keep_going(&mut self) -> bool;
}

/// What came of a command. By now none of its processes is left.
#[derive(Debug)]
pub struct Report {
    /// Why it ended.
    pub ending: Ending,
}

/// Why a command ended.
#[derive(Debug, Clone, PartialEq, Eq)]
pub enum Ending {
    /// It exited with this code.
    Exited(i32),
    /// This signal ended it.
    Signalled(i32),
    /// The [`Observer`] ended it.
    Stopped,
    /// It went past a limit.
    OverLimit(Limit),
    /// Another process put a hidden entry within its reach at this path, so its output cannot be trusted.
    Exposed(PathBuf),
    /// The workspace could not be searched for such entries, for this reason, so its output cannot be trusted either.
    Unchecked(String),
}

impl Ending {
    /// The exit code of a command that the host killed.
    pub const KILLED: i32 = 128 + 9;

    /// The exit code as a shell gives it: 128 plus the signal, for a command that one ended.
    pub fn exit_code(&self) -> i32 {
        match self {
            Self::Exited(code) => *code,
            Self::Signalled(signal) => 128 + signal,
            Self::Stopped | Self::OverLimit(_) | Self::Exposed(_) | Self::Unchecked(_) => Self::KILLED,
        }
    }
}
