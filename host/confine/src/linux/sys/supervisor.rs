//! The process between the host and a command, which sees to it that nothing outlives the call.

use std::os::fd::{AsRawFd, RawFd};
use std::ptr;
use std::sync::atomic::Ordering::SeqCst;

use super::raw::{self, Errno, Fd, plain, syscall};
use super::shared::{At, Failure, SUPERVISOR_BUSY, Shared, Stage};
use super::{exec, namespaces};

/// # Safety
/// `shared` must outlive this process, and all signals must be blocked.
pub unsafe extern "C" fn main(shared: *const Shared) -> ! {
    // SAFETY: the caller's promise.
    let shared = unsafe { &*shared };
    if let Err(failure) = supervise(shared) {
        shared.fail(failure);
    }
    raw::exit(0)
}

fn supervise(shared: &Shared) -> Result<(), Failure> {
    detach(&shared.keep).at(Stage::Supervisor)?;
    shared.note_detached();
    let children = match &shared.launch.namespaces {
        Some(wanted) => namespaces::enter(&shared.launch, wanted).map(|()| None)?,
        None => Some(adopt_orphans().at(Stage::Children)?),
    };
    let exits = child_signals().at(Stage::Supervisor)?;

    shared.status.store(SUPERVISOR_BUSY, SeqCst);
    let flags = libc::CLONE_VM | libc::CLONE_VFORK | libc::SIGCHLD;
    // SAFETY: we sleep until the child stops sharing our memory, and its stack is used by nothing else.
    let child = unsafe { raw::clone(flags, shared.child_stack, ptr::null_mut(), exec::main, shared) };
    shared.status.store(-1, SeqCst);

    wait(shared, child.at(Stage::Fork)?, &exits);
    match children {
        Some(children) => end_descendants(&children),
        // Taking the namespaces down is slow, and with no process left in them the host need not wait for it.
        None if reap(libc::WNOHANG) == Err(Errno(libc::ECHILD)) => {
            shared.finished.store(true, SeqCst);
            let _ = plain(libc::SYS_shutdown, [shared.control_socket.as_raw_fd().into(), libc::SHUT_WR.into()]);
        }
        // The kernel kills the rest of a PID namespace when we exit.
        None => {}
    }
    Ok(())
}

/// Lets go of the host's descriptors, session, name and signal handlers.
fn detach(keep: &[RawFd]) -> Result<(), Errno> {
    let mut first = 0_i64;
    for &fd in keep {
        let fd = i64::from(fd);
        if fd > first {
            plain(libc::SYS_close_range, [first, fd - 1, 0])?;
        }
        first = fd + 1;
    }
    plain(libc::SYS_close_range, [first, u32::MAX.into(), 0])?;
    // Whoever kills the host by its process group or its name must miss us, or nobody would be left to clean up.
    plain(libc::SYS_setsid, [])?;
    // SAFETY: the name ends in a NUL.
    unsafe { syscall!(libc::SYS_prctl, libc::PR_SET_NAME, c"cmd-supervisor".as_ptr()) }?;
    let default_action = [0_u64; 4];
    for signal in 1..=64 {
        // SAFETY: four zero words are the kernel's `sigaction` for the default. It refuses SIGKILL and SIGSTOP.
        let _ = unsafe { syscall!(libc::SYS_rt_sigaction, signal, default_action.as_ptr(), 0, 8) };
    }
    Ok(())
}

/// Makes every orphaned descendant our child, and opens the list of our children.
fn adopt_orphans() -> Result<Fd, Errno> {
    plain(libc::SYS_prctl, [libc::PR_SET_CHILD_SUBREAPER.into(), 1])?;
    raw::open(libc::AT_FDCWD, c"/proc/thread-self/children", libc::O_RDONLY, 0)
}

fn child_signals() -> Result<Fd, Errno> {
    let set = 1_u64 << (libc::SIGCHLD - 1);
    // SAFETY: the pointer and size describe `set`.
    unsafe { syscall!(libc::SYS_signalfd4, -1_i64, &raw const set, 8, libc::SFD_CLOEXEC | libc::SFD_NONBLOCK) }
        .map(|fd| Fd(fd as RawFd))
}

/// Returns once `child` has ended, the host has asked for the end, or the host has died.
fn wait(shared: &Shared, child: usize, exits: &Fd) {
    let watch = |fd| libc::pollfd { fd, events: libc::POLLIN, revents: 0 };
    loop {
        let mut fds = [watch(exits.0), watch(shared.control_socket.as_raw_fd()), watch(shared.host.as_raw_fd())];
        // SAFETY: the pointer and length describe `fds`. No timeout and no mask are given.
        let polled = unsafe { syscall!(libc::SYS_ppoll, fds.as_mut_ptr(), fds.len(), 0, 0, 0) };
        let mut signal = [0_u8; 128];
        // SAFETY: the pointer and length describe `signal`.
        let _ = unsafe { syscall!(libc::SYS_read, exits.0, signal.as_mut_ptr(), signal.len()) };
        while let Ok((pid @ 1.., status)) = reap(libc::WNOHANG) {
            if pid == child {
                return shared.status.store(status, SeqCst);
            }
        }
        let [_, control_socket, host] = fds;
        if control_socket.revents != 0 || host.revents != 0 || polled.is_err_and(|errno| errno != Errno(libc::EINTR)) {
            return;
        }
    }
}

fn reap(options: libc::c_int) -> Result<(usize, i32), Errno> {
    let mut status = 0_i32;
    // SAFETY: the kernel writes one `int` to `status`, and is given no `rusage`.
    let pid = unsafe { syscall!(libc::SYS_wait4, -1_i64, &raw mut status, options | libc::__WALL, 0) }?;
    Ok((pid, status))
}

/// Kills our children until there are none. Each death hands us the next generation.
fn end_descendants(children: &Fd) {
    let mut options = libc::WNOHANG;
    loop {
        match reap(options) {
            Err(Errno(libc::ECHILD)) => return,
            Ok((1.., _)) => options = libc::WNOHANG,
            _ => options = if kill_children(children) { 0 } else { libc::WNOHANG },
        }
    }
}

/// Kills each process that `children` lists, and returns whether there was any.
fn kill_children(children: &Fd) -> bool {
    let mut list = [0_u8; 4096];
    // SAFETY: the pointer and length describe `list`.
    let length = unsafe { syscall!(libc::SYS_pread64, children.0, list.as_mut_ptr(), list.len(), 0) }.unwrap_or(0);
    let (mut pid, mut any) = (0_i64, false);
    // A space follows each id, so one that the buffer cut short is left for the next round.
    for &byte in list.iter().take(length) {
        if byte.is_ascii_digit() {
            pid = pid.wrapping_mul(10).wrapping_add(i64::from(byte & 0xf));
        } else if pid > 1 {
            kill_with_group(std::mem::take(&mut pid));
            any = true;
        }
    }
    any
}

/// Killing a whole group is atomic, so no process can stay ahead of it by forking. The command started a session of
/// its own, and a group never spans sessions, so the group holds nothing but the command's processes.
fn kill_with_group(child: i64) {
    if let Ok(group @ 2..) = plain(libc::SYS_getpgid, [child])
        && Ok(group) != plain(libc::SYS_getpid, [])
    {
        let _ = plain(libc::SYS_kill, [-(group as i64), libc::SIGKILL.into()]);
    }
    let _ = plain(libc::SYS_kill, [child, libc::SIGKILL.into()]);
}
