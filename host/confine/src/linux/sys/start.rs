//! The host's hold on a keeper: starting it, ending it, and the memory that the two share.

use std::ffi::{CString, c_char};
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};
use std::ptr::NonNull;
use std::sync::atomic::{AtomicBool, AtomicI32, AtomicUsize, Ordering::SeqCst};
use std::{io, ptr};

use rustix::net::{AddressFamily, Shutdown, SocketFlags, SocketType};
use rustix::process::{PidfdFlags, Signal};

use super::raw::{self, Errno, syscall};
use super::{Launch, keeper};
use crate::Error;
use crate::linux::During;

/// Each of the two stacks. Nothing that runs on them recurses, and the largest frame holds 4 KiB.
const STACK: usize = 64 << 10;

/// Where starting went wrong: one of these, or `STAGES.len()` plus the index of a step.
const STAGES: [&str; 12] = [
    "prepare the keeper process",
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
];

/// An index into [`STAGES`].
#[derive(Clone, Copy)]
pub enum Stage {
    Keeper,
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

/// The memory that the keeper reads and reports to.
pub struct Shared {
    pub launch: Launch,
    pub argv: Vec<*const c_char>,
    pub env: Vec<*const c_char>,
    /// The keeper's end of a socket that the host shuts to end the command.
    pub lifeline: OwnedFd,
    /// Readable once the host has died, even if a fork of it still holds the socket.
    pub host: OwnedFd,
    /// The descriptors that the keeper keeps, in ascending order.
    pub keep: Vec<RawFd>,
    pub child_stack: *mut u8,
    /// How the command ended, as `wait` gives it, or -1.
    pub status: AtomicI32,
    /// The keeper has nothing left to do but exit.
    pub alone: AtomicBool,
    stage: AtomicUsize,
    errno: AtomicI32,
}

impl Shared {
    pub fn fail(&self, Failure(stage, Errno(errno)): Failure) {
        self.stage.store(stage, SeqCst);
        self.errno.store(errno, SeqCst);
    }

    fn failure(&self) -> Option<Error> {
        let (stage, errno) = (self.stage.load(SeqCst), self.errno.load(SeqCst));
        let step = || Some(self.launch.namespaces.as_ref()?.steps.get(stage - STAGES.len())?.describe());
        let action = || STAGES.get(stage).map(|&name| name.to_owned()).or_else(step).unwrap_or_default();
        (errno != 0).then(|| Error::Os { action: action(), source: io::Error::from_raw_os_error(errno) })
    }
}

/// A running keeper. Dropping it ends the command, and waits until all of its processes are gone.
pub struct Keeper {
    pid: i32,
    pidfd: OwnedFd,
    lifeline: OwnedFd,
    reaped: bool,
    /// Raw pointers, since another process uses both while this value moves.
    shared: NonNull<Shared>,
    stacks: NonNull<[MaybeUninit<u128>]>,
}

// SAFETY: the pointers are to memory that this value owns, and that no thread of the host but its holder uses.
unsafe impl Send for Keeper {}

impl Keeper {
    pub fn start(launch: Launch) -> Result<Self, Error> {
        let (lifeline, far_end) =
            rustix::net::socketpair(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)
                .during("create a socket pair")?;
        let host = rustix::process::pidfd_open(rustix::process::getpid(), PidfdFlags::empty()).during("open a pidfd")?;
        let namespaces = if launch.namespaces.is_some() { libc::CLONE_NEWUSER | libc::CLONE_NEWPID } else { 0 };
        let stacks = NonNull::from(Box::leak(Box::<[u128]>::new_uninit_slice(2 * STACK / size_of::<u128>())));
        let base = stacks.as_ptr().cast::<u8>();
        let shared = NonNull::from(Box::leak(Box::new(share(launch, far_end, host, base.wrapping_add(STACK)))));

        // No signal is sent when the keeper exits, so the embedding program's own `wait` never sees it.
        let flags = libc::CLONE_VM | libc::CLONE_PIDFD | namespaces;
        let mut pidfd = -1;
        // The keeper inherits this mask and keeps it, so none of the host's signal handlers ever runs in it.
        let mask = raw::mask_signals(u64::MAX);
        // SAFETY: the stack and `shared` are freed only after the keeper has been reaped.
        let pid = unsafe { raw::clone(flags, base.wrapping_add(2 * STACK), &mut pidfd, keeper::main, shared.as_ptr()) };
        raw::mask_signals(mask);

        match pid {
            Ok(pid) => {
                // SAFETY: `CLONE_PIDFD` has just made this descriptor for us.
                let pidfd = unsafe { OwnedFd::from_raw_fd(pidfd) };
                Ok(Self { pid: pid as i32, pidfd, lifeline, reaped: false, shared, stacks })
            }
            Err(errno) => {
                // SAFETY: both came from `Box::leak`, and no process was started.
                drop(unsafe { (Box::from_raw(shared.as_ptr()), Box::from_raw(stacks.as_ptr())) });
                Err(errno).during(if namespaces == 0 { "start a process" } else { "create a user namespace" })
            }
        }
    }

    pub fn pid(&self) -> i32 {
        self.pid
    }

    /// Readable once the keeper, and so every process of the command, is gone.
    pub fn pidfd(&self) -> BorrowedFd<'_> {
        self.pidfd.as_fd()
    }

    /// Where the seccomp listener arrives, if there is one. It closes once the command's processes are gone.
    pub fn lifeline(&self) -> BorrowedFd<'_> {
        self.lifeline.as_fd()
    }

    /// Ends whatever still runs. Returns the command's wait status, if it ended by itself.
    pub fn end(mut self) -> Result<Option<i32>, Error> {
        let alone = self.shared().alone.load(SeqCst);
        if !alone {
            self.reap();
        }
        let status = self.shared().status.load(SeqCst);
        let result = self.shared().failure().map_or(Ok((status >= 0).then_some(status)), Err);
        if alone {
            // If no thread can be had, the keeper is dropped, and so reaped, on this one.
            let _ = std::thread::Builder::new().stack_size(STACK).spawn(move || drop(self));
        }
        result
    }

    fn shared(&self) -> &Shared {
        // SAFETY: it lives until we are dropped, and only its atomics are ever written.
        unsafe { self.shared.as_ref() }
    }

    fn reap(&mut self) {
        if std::mem::replace(&mut self.reaped, true) {
            return;
        }
        // Killing the first process of a PID namespace kills the rest. Without one, the keeper has to do that itself.
        let signal = if self.shared().launch.namespaces.is_some() { Signal::KILL } else { Signal::CONT };
        let _ = rustix::net::shutdown(&self.lifeline, Shutdown::Both);
        let _ = rustix::process::pidfd_send_signal(&self.pidfd, signal);
        let options = libc::WEXITED | libc::__WALL;
        // SAFETY: both pointers may be null. Any error but an interruption means that the keeper is gone already.
        while unsafe { syscall!(libc::SYS_waitid, libc::P_PIDFD, self.pidfd.as_raw_fd(), 0, options, 0) }
            == Err(Errno(libc::EINTR))
        {}
    }
}

impl Drop for Keeper {
    fn drop(&mut self) {
        self.reap();
        // Had the keeper been killed from outside just as it forked, its child might be using this memory still.
        if self.shared().launch.namespaces.is_none() && self.shared().status.load(SeqCst) == KEEPER_BUSY {
            return;
        }
        // SAFETY: both came from `Box::leak`, and no process that shared them is left.
        drop(unsafe { (Box::from_raw(self.shared.as_ptr()), Box::from_raw(self.stacks.as_ptr())) });
    }
}

/// The status while the keeper's child has yet to execute its program.
pub const KEEPER_BUSY: i32 = -2;

fn share(launch: Launch, lifeline: OwnedFd, host: OwnedFd, child_stack: *mut u8) -> Shared {
    let pointers = |texts: &[CString]| texts.iter().map(|text| text.as_ptr()).chain([ptr::null()]).collect();
    let always = [&launch.dir, &launch.stdout, &launch.stderr, &launch.ruleset, &lifeline, &host];
    let mut keep: Vec<RawFd> = always.into_iter().chain(&launch.stdin).map(AsRawFd::as_raw_fd).collect();
    keep.sort_unstable();
    Shared {
        argv: pointers(&launch.argv),
        env: pointers(&launch.env),
        launch,
        lifeline,
        host,
        keep,
        child_stack,
        status: AtomicI32::new(-1),
        alone: AtomicBool::new(false),
        stage: AtomicUsize::new(0),
        errno: AtomicI32::new(0),
    }
}
