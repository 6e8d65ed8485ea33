//! The host's handle on a supervisor: starting it, ending it and freeing its memory.
//!
//! The supervisor is started by a raw `clone` with `CLONE_VM`. `std::process::Command` has no way to create a PID
//! namespace, and forks when given a `pre_exec`, which copies the page tables of a host that maps many instances.
//! A helper program would add an `execve` to every start, and a library has no binary of its own to execute.
//!
//! Nothing ties a supervisor to the thread that started it. It uses no thread-local storage, and learns of the host's
//! death from a pidfd, since `PR_SET_PDEATHSIG` would fire when that one thread exits.

use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, FromRawFd, OwnedFd};
use std::ptr::NonNull;
use std::sync::atomic::Ordering::SeqCst;

use rustix::net::{AddressFamily, Shutdown, SocketFlags, SocketType};
use rustix::process::{PidfdFlags, Signal};

use super::launch::Launch;
use super::raw::{self, Errno, syscall};
use super::shared::{SUPERVISOR_BUSY, Shared};
use super::supervisor;
use crate::error::{During, Error};

/// Each of the two stacks. Nothing that runs on them recurses, and the largest frame holds 4 KiB.
const STACK: usize = 64 << 10;

/// A running supervisor. Dropping it ends the command, and waits until all of its processes are gone.
pub struct Supervisor {
    pid: i32,
    pidfd: OwnedFd,
    control_socket: OwnedFd,
    reaped: bool,
    /// Raw pointers, since another process uses both while this value moves.
    shared: NonNull<Shared>,
    stacks: NonNull<[MaybeUninit<u128>]>,
}

// SAFETY: the pointers are to memory that this value owns, and that no thread of the host but its holder uses.
unsafe impl Send for Supervisor {}

impl Supervisor {
    pub fn start(launch: Launch) -> Result<Self, Error> {
        let (control_socket, far_end) =
            rustix::net::socketpair(AddressFamily::UNIX, SocketType::STREAM, SocketFlags::CLOEXEC, None)
                .during("create a socket pair")?;
        let host =
            rustix::process::pidfd_open(rustix::process::getpid(), PidfdFlags::empty()).during("open a pidfd")?;
        let namespaces = if launch.namespaces.is_some() { libc::CLONE_NEWUSER | libc::CLONE_NEWPID } else { 0 };
        let stacks = NonNull::from(Box::leak(Box::<[u128]>::new_uninit_slice(2 * STACK / size_of::<u128>())));
        let base = stacks.as_ptr().cast::<u8>();
        let shared = NonNull::from(Box::leak(Box::new(Shared::new(launch, far_end, host, base.wrapping_add(STACK)))));

        // No signal is sent when the supervisor exits, so the embedding program's own `wait` never sees it.
        let flags = libc::CLONE_VM | libc::CLONE_PIDFD | namespaces;
        let mut pidfd = -1;
        // The supervisor inherits this mask and keeps it, so none of the host's signal handlers ever runs in it.
        let mask = raw::mask_signals(u64::MAX);
        // SAFETY: the stack and `shared` are freed only after the supervisor has been reaped.
        let pid =
            unsafe { raw::clone(flags, base.wrapping_add(2 * STACK), &mut pidfd, supervisor::main, shared.as_ptr()) };
        raw::mask_signals(mask);

        match pid {
            Ok(pid) => {
                // SAFETY: `CLONE_PIDFD` has just made this descriptor for us.
                let pidfd = unsafe { OwnedFd::from_raw_fd(pidfd) };
                Ok(Self { pid: pid as i32, pidfd, control_socket, reaped: false, shared, stacks })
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

    /// Readable once the supervisor, and so every process of the command, is gone.
    pub fn pidfd(&self) -> BorrowedFd<'_> {
        self.pidfd.as_fd()
    }

    /// With namespaces, it closes once the command's processes are gone.
    pub fn control_socket(&self) -> BorrowedFd<'_> {
        self.control_socket.as_fd()
    }

    /// Ends whatever still runs. Returns the command's wait status, if it ended by itself.
    pub fn end(mut self) -> Result<Option<i32>, Error> {
        let finished = self.shared().finished.load(SeqCst);
        if !finished {
            self.reap();
        }
        let status = self.shared().status.load(SeqCst);
        let result = self.shared().failure().map_or(Ok((status >= 0).then_some(status)), Err);
        if finished {
            // If no thread can be had, the supervisor is dropped, and so reaped, on this one.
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
        // Killing the first process of a PID namespace kills the rest. Without one, the supervisor has to.
        let signal = if self.shared().launch.namespaces.is_some() { Signal::KILL } else { Signal::CONT };
        let _ = rustix::net::shutdown(&self.control_socket, Shutdown::Both);
        let _ = rustix::process::pidfd_send_signal(&self.pidfd, signal);
        let options = libc::WEXITED | libc::__WALL;
        // SAFETY: both pointers may be null. Any error but an interruption means that the supervisor is gone already.
        while unsafe { syscall!(libc::SYS_waitid, libc::P_PIDFD, self.pidfd.as_raw_fd(), 0, options, 0) }
            == Err(Errno(libc::EINTR))
        {}
    }
}

impl Drop for Supervisor {
    fn drop(&mut self) {
        self.reap();
        // Had the supervisor been killed from outside just as it forked, its child might be using this memory still.
        if self.shared().launch.namespaces.is_none() && self.shared().status.load(SeqCst) == SUPERVISOR_BUSY {
            return;
        }
        // SAFETY: both came from `Box::leak`, and no process that shared them is left.
        drop(unsafe { (Box::from_raw(self.shared.as_ptr()), Box::from_raw(self.stacks.as_ptr())) });
    }
}
