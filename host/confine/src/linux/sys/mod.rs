//! All of this crate's `unsafe`: bare system calls, and the code that runs between `clone` and `execve`.
//!
//! That code shares the host's memory and has no thread-local storage of its own. So `supervisor`, `namespaces`
//! and `exec` never allocate, lock, panic or call the C library. They only read a [`Launch`] that the host prepared.

#![allow(unsafe_code, reason = "the kernel's interfaces for confinement have no safe wrappers that avoid libc")]

mod exec;
mod launch;
mod namespaces;
mod raw;
mod shared;
mod start;
mod supervisor;

use std::io;
use std::os::fd::{AsRawFd, BorrowedFd, OwnedFd};
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

pub use launch::{Launch, Namespaces, Source, Step, c_string};
use raw::syscall;
pub use start::Supervisor;

/// The newest version of Landlock that the kernel speaks. The `landlock` crate tells that only after restricting the
/// calling thread.
pub fn landlock_version() -> io::Result<u32> {
    const VERSION: usize = 1;
    // SAFETY: with this flag the call reads no memory.
    Ok(unsafe { syscall!(libc::SYS_landlock_create_ruleset, 0, 0, VERSION) }? as u32)
}

/// The next system call that waits for the broker.
pub fn receive_notification(listener: BorrowedFd) -> io::Result<libc::seccomp_notif> {
    // SAFETY: the structure is all integers, and the kernel wants it zeroed.
    let mut notice: libc::seccomp_notif = unsafe { std::mem::zeroed() };
    // SAFETY: this request writes one `seccomp_notif`.
    unsafe { syscall!(libc::SYS_ioctl, listener.as_raw_fd(), 0xc050_2100_u32, &raw mut notice) }?;
    Ok(notice)
}

/// Whether that call still waits, and so whether its process id still names its caller.
pub fn notification_is_valid(listener: BorrowedFd, id: u64) -> bool {
    // SAFETY: this request reads one `u64`.
    unsafe { syscall!(libc::SYS_ioctl, listener.as_raw_fd(), 0x4008_2102_u32, &raw const id) }.is_ok()
}

/// Lets that call return. It fails only if the caller no longer waits.
pub fn answer_notification(listener: BorrowedFd, mut answer: libc::seccomp_notif_resp) -> io::Result<()> {
    // SAFETY: this request reads one `seccomp_notif_resp`.
    unsafe { syscall!(libc::SYS_ioctl, listener.as_raw_fd(), 0xc018_2101_u32, &raw mut answer) }?;
    Ok(())
}

/// Gives the caller a copy of `file`, and lets its call return the copy's number.
pub fn answer_with_file(listener: BorrowedFd, id: u64, file: OwnedFd, close_on_exec: bool) -> io::Result<()> {
    const SEND: u32 = 2;
    let add = |flags| {
        let newfd_flags = if close_on_exec { libc::O_CLOEXEC as u32 } else { 0 };
        let request = libc::seccomp_notif_addfd { id, flags, srcfd: file.as_raw_fd() as u32, newfd: 0, newfd_flags };
        // SAFETY: this request reads one `seccomp_notif_addfd`.
        unsafe { syscall!(libc::SYS_ioctl, listener.as_raw_fd(), 0x4018_2103_u32, &raw const request) }
    };
    // A program cannot be executed while we have it open for writing, so ours is closed before the caller goes on.
    let is_program = rustix::fs::fstat(&file)?.st_mode & 0o111 != 0;
    let number = match if is_program { Err(raw::Errno(libc::EINVAL)) } else { add(SEND) } {
        // Linux 5.13 always takes two steps.
        Err(raw::Errno(libc::EINVAL)) => add(0)?,
        sent => return Ok(sent.map(drop)?),
    };
    drop(file);
    answer_notification(listener, libc::seccomp_notif_resp { id, val: number as i64, error: 0, flags: 0 })
}

/// Waits, for a second at most, until no supervisor has a copy of a descriptor that the host has closed.
pub fn wait_for_starts() {
    for _ in (0..1000).take_while(|_| shared::STARTING.load(SeqCst) > 0) {
        std::thread::sleep(Duration::from_millis(1));
    }
}

/// Keeps the host's signals from the calling thread, but for the two by which the C library reaches every thread.
pub fn block_signals() {
    raw::mask_signals(!(0b11 << 31));
}

/// Reads the memory of another thread, as far as it is mapped.
pub fn read_memory(task: u32, address: u64, buffer: &mut [u8]) -> io::Result<usize> {
    let (ours, theirs) = ([buffer.as_mut_ptr() as usize, buffer.len()], [address as usize, buffer.len()]);
    // SAFETY: both have the layout of an `iovec`, and the first describes `buffer`, which is all that is written.
    Ok(unsafe { syscall!(libc::SYS_process_vm_readv, task, ours.as_ptr(), 1, theirs.as_ptr(), 1, 0) }?)
}
