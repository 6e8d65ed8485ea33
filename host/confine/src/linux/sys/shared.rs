//! The memory that the host shares with a supervisor: what to start, and how that went.

use std::ffi::{CString, c_char};
use std::os::fd::{AsRawFd, OwnedFd, RawFd};
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::{io, ptr};

use super::launch::Launch;
use super::raw::Errno;
use crate::error::Error;

/// The status while the supervisor's child has yet to execute its program.
pub const SUPERVISOR_BUSY: i32 = -2;

/// Supervisors that have been started and still hold a copy of every descriptor of the host's.
pub static STARTING: AtomicUsize = AtomicUsize::new(0);

/// Where starting went wrong: one of these, or `STAGES.len()` plus the index of a step.
const STAGES: [&str; 13] = [
    "prepare the supervisor process",
    "map the user into a user namespace",
    "create namespaces",
    "mount a new root",
    "bring up a loopback network",
    "list child processes in /proc",
    "start a process",
    "enter the working directory",
    "drop privileges",
    "apply the Landlock rules",
    "apply the seccomp filter",
    "execute the program",
    "open a granted file, as Landlock does not work on the workspace's file system",
];

/// An index into [`STAGES`].
#[derive(Clone, Copy)]
pub enum Stage {
    Supervisor,
    Identity,
    Namespaces,
    Root,
    Loopback,
    Children,
    Fork,
    Cwd,
    Privileges,
    Landlock,
    Seccomp,
    Exec,
    Trial,
}

/// A stage or step, and the kernel's answer to it.
pub struct Failure(usize, Errno);

/// Names the stage that an error belongs to.
pub trait At<T>: Sized {
    fn at_index(self, index: usize) -> Result<T, Failure>;

    fn at(self, stage: Stage) -> Result<T, Failure> {
        self.at_index(stage as usize)
    }

    fn at_step(self, step: usize) -> Result<T, Failure> {
        self.at_index(STAGES.len().wrapping_add(step))
    }
}

impl<T> At<T> for Result<T, Errno> {
    fn at_index(self, index: usize) -> Result<T, Failure> {
        self.map_err(|errno| Failure(index, errno))
    }
}

/// The memory that the supervisor reads and reports to.
pub struct Shared {
    pub launch: Launch,
    pub argv: Vec<*const c_char>,
    pub env: Vec<*const c_char>,
    /// The supervisor's end of a socket that the host shuts to end the command.
    pub control_socket: OwnedFd,
    /// Readable once the host has died, even if a fork of it still holds the socket.
    pub host: OwnedFd,
    /// The descriptors that the supervisor keeps, in ascending order.
    pub keep: Vec<RawFd>,
    pub child_stack: *mut u8,
    /// How the command ended, as `wait` gives it, or -1.
    pub status: AtomicI32,
    /// The supervisor has nothing left to do but exit.
    pub finished: AtomicBool,
    /// It is counted in [`STARTING`].
    starting: AtomicBool,
    stage: AtomicUsize,
    errno: AtomicI32,
}

impl Shared {
    pub fn new(launch: Launch, control_socket: OwnedFd, host: OwnedFd, child_stack: *mut u8) -> Self {
        let pointers = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
        let always = [&launch.dir, &launch.stdout, &launch.stderr, &launch.ruleset, &control_socket, &host];
        let optional = launch.stdin.iter().chain(launch.broker.as_ref().map(|(socket, _)| socket));
        let mut keep: Vec<RawFd> = always.into_iter().chain(optional).map(AsRawFd::as_raw_fd).collect();
        keep.sort_unstable();
        STARTING.fetch_add(1, SeqCst);
        Self {
            argv: pointers(&launch.argv),
            env: pointers(&launch.env),
            launch,
            control_socket,
            host,
            keep,
            child_stack,
            status: AtomicI32::new(-1),
            finished: AtomicBool::new(false),
            starting: AtomicBool::new(true),
            stage: AtomicUsize::new(0),
            errno: AtomicI32::new(0),
        }
    }

    /// Says that the supervisor holds none of the host's descriptors but its own, or is gone.
    pub fn note_detached(&self) {
        if self.starting.swap(false, SeqCst) {
            STARTING.fetch_sub(1, SeqCst);
        }
    }

    pub fn fail(&self, Failure(stage, Errno(errno)): Failure) {
        self.stage.store(stage, SeqCst);
        self.errno.store(errno, SeqCst);
    }

    pub fn failure(&self) -> Option<Error> {
        let (stage, errno) = (self.stage.load(SeqCst), self.errno.load(SeqCst));
        let step = || Some(self.launch.namespaces.as_ref()?.steps.get(stage - STAGES.len())?.describe());
        let action = || STAGES.get(stage).map(|&name| name.to_owned()).or_else(step).unwrap_or_default();
        (errno != 0).then(|| Error::Os { action: action(), source: io::Error::from_raw_os_error(errno) })
    }
}

impl Drop for Shared {
    fn drop(&mut self) {
        self.note_detached();
    }
}
