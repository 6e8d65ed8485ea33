//! What to run and what it may touch, as plain values.

use std::ffi::OsString;
use std::path::PathBuf;

use crate::loopback::Loopback;

/// One program, and everything that it may touch.
#[derive(Debug, Clone, Default)]
pub struct Plan {
    /// The file to execute: an absolute path outside the workspace.
    pub program: PathBuf,
    /// Its arguments, starting with its own name.
    pub argv: Vec<OsString>,
    /// Its whole environment. `HOME` and `TMPDIR` name private directories unless they are set here.
    pub env: Vec<(OsString, OsString)>,
    /// Variables that are set to the path of a private file with these contents.
    pub env_files: Vec<(OsString, Vec<u8>)>,
    /// The real, absolute path of a directory that is its `HOME` and outlives it. `temp` does not count it.
    pub home: Option<PathBuf>,
    /// The directory to run in, from the workspace root.
    pub cwd: PathBuf,
    /// What it reads on standard input.
    pub stdin: Vec<u8>,
    /// Files and directories from the workspace root, for which the empty path stands. One that is absent, or that
    /// passes through a symbolic link, gives nothing.
    pub grants: Vec<(PathBuf, Access)>,
    /// Absolute paths outside the workspace that it may read.
    pub uses: Vec<PathBuf>,
    /// Real, absolute paths that stay unreadable even inside `uses` or the system's directories.
    pub private: Vec<PathBuf>,
    /// What else it may execute.
    pub programs: Programs,
    /// Whether it gets a loopback of its own, and where there are namespaces a readable `/proc`.
    /// That takes about as long as all the rest of starting it.
    pub loopback: bool,
    /// Gives it this loopback in place of one of its own, in either mode. The broker then makes its sockets.
    pub shared_loopback: Option<Loopback>,
    /// Whether it may run for days. The kernel then lets it read no file of the workspace but the programs that are
    /// there now, and every other read goes to the broker, so a file that is hidden later stays unreadable.
    pub long_lived: bool,
    /// Whether an attempt to read a hidden file goes to the broker even where the kernel would refuse it anyway.
    pub brokers_hidden: bool,
    /// What it may consume.
    pub limits: Limits,
}

/// What a grant allows.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Access {
    /// Reading whatever is not hidden.
    Read,
    /// Also whatever changes the [`Files`](crate::Files) carry out.
    Write,
}

/// What a command may execute beside its own program.
#[derive(Debug, Clone)]
pub enum Programs {
    /// These files, by absolute path.
    Only(Vec<PathBuf>),
    /// Whatever it can read.
    Any,
}

impl Default for Programs {
    fn default() -> Self {
        Self::Only(Vec::new())
    }
}

/// Bounds on a command together with all that it starts. The default sets none.
#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// Processes and threads at one time.
    pub processes: u64,
    /// Bytes of memory that no file backs.
    pub memory: u64,
    /// Bytes in any one file that it writes.
    pub file_size: u64,
    /// Bytes in its private directories.
    pub temp: u64,
}

impl Default for Limits {
    fn default() -> Self {
        Self { processes: u64::MAX, memory: u64::MAX, file_size: u64::MAX, temp: u64::MAX }
    }
}

/// One of the [`Limits`].
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Limit {
    /// [`Limits::processes`].
    Processes,
    /// [`Limits::memory`].
    Memory,
    /// [`Limits::file_size`].
    FileSize,
    /// [`Limits::temp`].
    Temp,
}

/// Which layers confine a command.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Mode {
    /// Landlock and seccomp.
    Base,
    /// Those, inside namespaces.
    Namespaces,
}
