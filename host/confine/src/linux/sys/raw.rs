//! System calls that bypass the C library, whose `errno` lives in storage that the supervisor does not have.

use std::arch::asm;
use std::ffi::CStr;
use std::io;
use std::os::fd::RawFd;

/// The kernel's number for an error.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Errno(pub i32);

impl From<Errno> for io::Error {
    fn from(Errno(code): Errno) -> Self {
        Self::from_raw_os_error(code)
    }
}

/// Makes a system call with up to six arguments, each cast to a machine word.
macro_rules! syscall {
    ($number:expr $(, $argument:expr)* $(,)?) => {
        $crate::linux::sys::raw::call($number, [$($argument as usize),*])
    };
}
pub(super) use syscall;

fn checked(result: isize) -> Result<usize, Errno> {
    if (-4095..0).contains(&result) { Err(Errno(-result as i32)) } else { Ok(result as usize) }
}

/// # Safety
/// The arguments must be what that system call expects.
pub unsafe fn call<const N: usize>(number: libc::c_long, given: [usize; N]) -> Result<usize, Errno> {
    let at = |index: usize| given.get(index).copied().unwrap_or(0);
    let result: isize;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the arguments.
    unsafe {
        asm!(
            "syscall",
            inlateout("rax") number as isize => result,
            in("rdi") at(0), in("rsi") at(1), in("rdx") at(2), in("r10") at(3), in("r8") at(4), in("r9") at(5),
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: this is the kernel's calling convention, and the caller vouches for the arguments.
    unsafe {
        asm!(
            "svc 0",
            in("x8") number,
            inlateout("x0") at(0) => result,
            in("x1") at(1), in("x2") at(2), in("x3") at(3), in("x4") at(4), in("x5") at(5),
            options(nostack),
        );
    }
    checked(result)
}

/// Starts a process that runs `main(argument)` on the stack that ends at `stack`, and returns its id.
///
/// # Safety
/// `stack` must be aligned to 16 bytes. It and `argument` must stay valid for as long as the process shares our memory.
/// `pidfd` must be writable if `flags` has `CLONE_PIDFD`.
pub unsafe fn clone<T>(
    flags: libc::c_int,
    stack: *mut u8,
    pidfd: *mut RawFd,
    main: unsafe extern "C" fn(*const T) -> !,
    argument: *const T,
) -> Result<usize, Errno> {
    let flags = flags as u32 as usize;
    let result: isize;
    #[cfg(target_arch = "x86_64")]
    // SAFETY: the new process keeps our registers but for the stack pointer, and never leaves `main`.
    unsafe {
        asm!(
            "syscall",
            "test rax, rax",
            "jnz 2f",
            "xor ebp, ebp",
            "mov rdi, r12",
            "call r13",
            "ud2",
            "2:",
            inlateout("rax") libc::SYS_clone as isize => result,
            in("rdi") flags, in("rsi") stack, in("rdx") pidfd, in("r10") 0_usize, in("r8") 0_usize,
            in("r12") argument, in("r13") main,
            lateout("rcx") _, lateout("r11") _,
            options(nostack),
        );
    }
    #[cfg(target_arch = "aarch64")]
    // SAFETY: the new process keeps our registers but for the stack pointer, and never leaves `main`.
    unsafe {
        asm!(
            "svc 0",
            "cbnz x0, 2f",
            "mov x29, xzr",
            "mov x0, x9",
            "blr x10",
            "brk 1",
            "2:",
            in("x8") libc::SYS_clone,
            inlateout("x0") flags => result,
            in("x1") stack, in("x2") pidfd, in("x3") 0_usize, in("x4") 0_usize,
            in("x9") argument, in("x10") main,
            options(nostack),
        );
    }
    checked(result)
}

/// A descriptor that is closed without the C library.
pub struct Fd(pub RawFd);

impl Drop for Fd {
    fn drop(&mut self) {
        // SAFETY: this value owns the descriptor.
        let _ = unsafe { syscall!(libc::SYS_close, self.0) };
    }
}

pub fn open(dir: RawFd, path: &CStr, flags: libc::c_int, mode: u32) -> Result<Fd, Errno> {
    // SAFETY: `path` ends in a NUL.
    unsafe { syscall!(libc::SYS_openat, dir, path.as_ptr(), flags | libc::O_CLOEXEC, mode) }.map(|fd| Fd(fd as RawFd))
}

pub fn write(fd: &Fd, bytes: &[u8]) -> Result<(), Errno> {
    // SAFETY: the pointer and length describe `bytes`.
    unsafe { syscall!(libc::SYS_write, fd.0, bytes.as_ptr(), bytes.len()) }.map(drop)
}

/// Makes a system call that takes no pointer and closes no descriptor that someone else owns.
pub fn plain<const N: usize>(number: libc::c_long, arguments: [i64; N]) -> Result<usize, Errno> {
    // SAFETY: every caller, all of them in this module's parent, passes integers to a call that takes integers.
    unsafe { call(number, arguments.map(|argument| argument as usize)) }
}

/// Sets the calling thread's mask of blocked signals, and returns the one before.
pub fn mask_signals(mask: u64) -> u64 {
    let mut before = 0_u64;
    // SAFETY: both pointers are to the eight bytes of the kernel's signal set. With them the call cannot fail.
    let _ = unsafe { syscall!(libc::SYS_rt_sigprocmask, libc::SIG_SETMASK, &raw const mask, &raw mut before, 8) };
    before
}

/// Adds a rule after `clone`, where the `landlock` crate cannot be used because it calls the C library.
pub fn landlock_allow(ruleset: RawFd, file: RawFd, rights: u64) -> Result<(), Errno> {
    #[repr(C, packed)]
    struct Beneath(u64, RawFd);
    const PATH_BENEATH: usize = 1;
    let rule = Beneath(rights, file);
    // SAFETY: `rule` has the layout of `landlock_path_beneath_attr`.
    unsafe { syscall!(libc::SYS_landlock_add_rule, ruleset, PATH_BENEATH, &raw const rule, 0) }.map(drop)
}

pub fn exit(code: i32) -> ! {
    loop {
        let _ = plain(libc::SYS_exit_group, [code.into()]);
    }
}
