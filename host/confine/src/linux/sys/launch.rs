//! Everything that the supervisor and the command's first process need, worked out by the host beforehand.

use std::ffi::{CString, OsStr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;

use crate::error::{During, Error};

/// A path or an argument as the kernel takes it.
pub fn c_string(text: impl AsRef<OsStr>) -> Result<CString, Error> {
    CString::new(text.as_ref().as_bytes()).during("pass on a text that holds a NUL byte")
}

/// How to start one command.
pub struct Launch {
    /// `None` in the base mode.
    pub namespaces: Option<Namespaces>,
    /// The workspace root with namespaces, and otherwise the directory to run in.
    pub dir: OwnedFd,
    /// `None` asks for a test of the confinement in place of a program.
    pub program: Option<CString>,
    pub argv: Vec<CString>,
    pub env: Vec<CString>,
    /// `None` stands for `/dev/null`.
    pub stdin: Option<OwnedFd>,
    pub stdout: OwnedFd,
    pub stderr: OwnedFd,
    pub ruleset: OwnedFd,
    /// Files under `/proc` to allow once there is a process for `self` to name.
    pub proc_files: &'static [&'static std::ffi::CStr],
    pub filter: std::sync::Arc<[libc::sock_filter]>,
    /// Where the filter's listener is sent, if it hands calls to a broker, and the flags to install it with.
    pub broker: Option<(OwnedFd, u64)>,
    /// What a test of the confinement must be able to open.
    pub trial: Option<CString>,
    /// Resources and their limits.
    pub rlimits: Vec<(u32, u64)>,
}

/// The namespaces of one command.
pub struct Namespaces {
    pub uid_map: String,
    pub gid_map: String,
    pub network: bool,
    /// Options of the `tmpfs` that becomes `/`.
    pub root_options: Vec<(&'static std::ffi::CStr, CString)>,
    pub steps: Vec<Step>,
    /// The directory to run in, as an absolute path.
    pub cwd: CString,
}

/// One step in building the command's `/`. Paths are relative to it.
#[derive(Debug)]
pub enum Step {
    Dir {
        path: CString,
        mode: u32,
    },
    File {
        path: CString,
        mode: u32,
        content: Vec<u8>,
    },
    Link {
        path: CString,
        target: CString,
    },
    Remove {
        path: CString,
        is_dir: bool,
    },
    Bind {
        from: Source,
        source: CString,
        path: CString,
        attributes: u64,
    },
    Mount {
        kind: &'static std::ffi::CStr,
        path: CString,
        flags: u64,
        options: &'static std::ffi::CStr,
    },
    /// Adds a Landlock rule for something that did not exist when the host made the ruleset.
    Allow {
        path: CString,
        rights: u64,
    },
}

/// Where the source of a bind mount is looked up.
#[derive(Debug, Clone, Copy)]
pub enum Source {
    Host,
    Workspace,
    NewRoot,
}

impl Step {
    /// What this step does, for an error message.
    pub fn describe(&self) -> String {
        match self {
            Self::Bind { from: Source::Workspace, source, .. } => format!("mount {source:?} of the workspace"),
            Self::Bind { path, .. } | Self::Mount { path, .. } => format!("mount {path:?}"),
            Self::Dir { path, .. } | Self::File { path, .. } | Self::Link { path, .. } => format!("create {path:?}"),
            Self::Remove { path, .. } => format!("remove {path:?}"),
            Self::Allow { path, .. } => format!("allow {path:?}"),
        }
    }
}
