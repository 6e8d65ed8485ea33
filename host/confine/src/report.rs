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
