//! Copies the arguments of a call on files out of the caller's registers and memory.

use std::path::PathBuf;

use libc::{AT_FDCWD, AT_SYMLINK_NOFOLLOW};
use rustix::fs::{OFlags, Timespec, Timestamps};
use rustix::io::{Errno, Result};

use super::caller::{Caller, Place};
use super::reply::Reply;

/// A `mode` is as the caller gave it.
pub enum FileCall {
    Open { place: Place, flags: OFlags, mode: u64 },
    MakeDir { place: Place, mode: u64 },
    MakeNode { place: Place, mode: u64 },
    Remove { place: Place, is_dir: bool },
    Rename { from: Place, to: Place, flags: u32 },
    Link { from: Place, to: Place },
    Symlink { target: PathBuf, place: Place },
    SetMode { place: Place, mode: u32 },
    SetTimes { place: Place, times: Timestamps },
    SetSize { place: Place, size: i64 },
    Execute { place: Place },
}

/// `None` for a call that is not about files.
pub fn file_call(caller: &Caller) -> Result<Option<FileCall>> {
    use FileCall::{Execute, Link, MakeDir, MakeNode, Remove, Rename, SetMode, SetSize, SetTimes, Symlink};
    let [a, b, c, d, e, _] = caller.arguments();
    let here = AT_FDCWD as u64;
    let at = |dir: u64, path, flags: u64| caller.place(dir as i32, path, flags as i32);
    let name = |dir, path| at(dir, path, AT_SYMLINK_NOFOLLOW as u64);
    let open = |dir, path, flags: u64, mode| -> Result<FileCall> {
        let flags = OFlags::from_bits_retain(flags as u32);
        let keeps_link = flags.contains(OFlags::NOFOLLOW) || flags.contains(OFlags::CREATE | OFlags::EXCL);
        Ok(FileCall::Open { place: if keeps_link { name(dir, path) } else { at(dir, path, 0) }?, flags, mode })
    };
    let timed = |dir: u64, path, flags| if path == 0 { caller.place_of(dir as i32) } else { at(dir, path, flags) };
    Ok(Some(match caller.number() {
        libc::SYS_openat => open(a, b, c, d)?,
        libc::SYS_mkdirat => MakeDir { place: name(a, b)?, mode: c },
        libc::SYS_mknodat => MakeNode { place: name(a, b)?, mode: c },
        libc::SYS_unlinkat => Remove { place: name(a, b)?, is_dir: c as i32 & libc::AT_REMOVEDIR != 0 },
        libc::SYS_renameat => Rename { from: name(a, b)?, to: name(c, d)?, flags: 0 },
        libc::SYS_renameat2 => Rename { from: name(a, b)?, to: name(c, d)?, flags: e as u32 },
        libc::SYS_linkat => {
            let keeps_link = if e as i32 & libc::AT_SYMLINK_FOLLOW == 0 { AT_SYMLINK_NOFOLLOW as u64 } else { 0 };
            Link { from: at(a, b, e | keeps_link)?, to: name(c, d)? }
        }
        libc::SYS_symlinkat => Symlink { target: caller.text(a)?, place: name(b, c)? },
        libc::SYS_fchmod => SetMode { place: caller.place_of(a as i32)?, mode: b as u32 },
        libc::SYS_fchmodat => SetMode { place: at(a, b, 0)?, mode: c as u32 },
        libc::SYS_utimensat => SetTimes { place: timed(a, b, d)?, times: times(caller, c, Some(1))? },
        libc::SYS_truncate => SetSize { place: at(here, a, 0)?, size: b as i64 },
        libc::SYS_execve => Execute { place: at(here, a, 0)? },
        libc::SYS_execveat => Execute { place: at(a, b, e)? },
        #[cfg(target_arch = "x86_64")]
        number => match number {
            libc::SYS_open => open(here, a, b, c)?,
            libc::SYS_creat => open(here, a, (libc::O_CREAT | libc::O_WRONLY | libc::O_TRUNC) as u64, b)?,
            libc::SYS_mkdir => MakeDir { place: name(here, a)?, mode: b },
            libc::SYS_mknod => MakeNode { place: name(here, a)?, mode: b },
            libc::SYS_rmdir | libc::SYS_unlink => Remove { place: name(here, a)?, is_dir: number == libc::SYS_rmdir },
            libc::SYS_rename => Rename { from: name(here, a)?, to: name(here, b)?, flags: 0 },
            libc::SYS_link => Link { from: name(here, a)?, to: name(here, b)? },
            libc::SYS_symlink => Symlink { target: caller.text(a)?, place: name(here, b)? },
            libc::SYS_chmod => SetMode { place: at(here, a, 0)?, mode: b as u32 },
            libc::SYS_utime => SetTimes { place: at(here, a, 0)?, times: times(caller, b, None)? },
            libc::SYS_utimes => SetTimes { place: at(here, a, 0)?, times: times(caller, b, Some(1000))? },
            libc::SYS_futimesat => SetTimes { place: timed(a, b, 0)?, times: times(caller, c, Some(1000))? },
            _ => return Ok(None),
        },
        #[cfg(not(target_arch = "x86_64"))]
        _ => return Ok(None),
    }))
}

/// The answer to a call whose arguments could not be copied, as those of a process that made itself undumpable.
/// An open or an execution can be left to Landlock. Any other call fails, since Landlock does not judge them all.
pub fn undecodable(caller: &Caller, errno: Errno) -> Result<Reply> {
    match caller.number() {
        libc::SYS_openat | libc::SYS_execve | libc::SYS_execveat => Ok(Reply::Continue),
        #[cfg(target_arch = "x86_64")]
        libc::SYS_open => Ok(Reply::Continue),
        _ => Err(errno),
    }
}

/// Two times, each in seconds and, unless `unit` is `None`, in parts of that many nanoseconds.
fn times(caller: &Caller, address: u64, unit: Option<i64>) -> Result<Timestamps> {
    let time = |tv_sec, tv_nsec| Timespec { tv_sec, tv_nsec };
    if address == 0 {
        return Ok(Timestamps { last_access: time(0, libc::UTIME_NOW), last_modification: time(0, libc::UTIME_NOW) });
    }
    let mut words = [[0; 8]; 4];
    caller.read(address, words[..if unit.is_some() { 4 } else { 2 }].as_flattened_mut())?;
    let [a, b, c, d] = words.map(i64::from_ne_bytes);
    let (last_access, last_modification) = match unit {
        Some(unit) => (time(a, b.saturating_mul(unit)), time(c, d.saturating_mul(unit))),
        None => (time(a, 0), time(b, 0)),
    };
    Ok(Timestamps { last_access, last_modification })
}
