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
use std::os::fd::{AsRawFd, BorrowedFd, FromRawFd, OwnedFd, RawFd};

pub use launch::{Launch, Namespaces, Source, Step, c_string};
use raw::syscall;
pub use start::Supervisor;

/// The newest version of Landlock that the kernel speaks.
pub fn landlock_version() -> io::Result<u32> {
    const VERSION: usize = 1;
    // SAFETY: with this flag the call reads no memory.
    Ok(unsafe { syscall!(libc::SYS_landlock_create_ruleset, 0, 0, VERSION) }? as u32)
}

/// A ruleset that denies `handled` wherever no rule allows it, and keeps `scoped` within the domain.
pub fn landlock_ruleset(handled: u64, scoped: u64) -> io::Result<OwnedFd> {
    let attributes = [handled, 0, scoped];
    // SAFETY: the pointer and size describe `attributes`. An older kernel accepts fields it lacks if they are zero.
    let fd = unsafe { syscall!(libc::SYS_landlock_create_ruleset, attributes.as_ptr(), size_of_val(&attributes), 0) }?;
    // SAFETY: the kernel has just made this descriptor for us.
    Ok(unsafe { OwnedFd::from_raw_fd(fd as RawFd) })
}

/// Allows `rights` on `file` and beneath it.
pub fn landlock_allow(ruleset: BorrowedFd, file: BorrowedFd, rights: u64) -> io::Result<()> {
    Ok(raw::landlock_allow(ruleset.as_raw_fd(), file.as_raw_fd(), rights)?)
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
