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
use std::os::fd::{AsRawFd, BorrowedFd};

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

/// Lets that call return.
pub fn answer_notification(listener: BorrowedFd, mut answer: libc::seccomp_notif_resp) {
    // SAFETY: this request reads one `seccomp_notif_resp`. It fails only if the caller no longer waits.
    let _ = unsafe { syscall!(libc::SYS_ioctl, listener.as_raw_fd(), 0xc018_2101_u32, &raw mut answer) };
}
