//! In the base mode, answers the calls that neither Landlock nor seccomp can judge.
//!
//! A change of mode or times is carried out here, on a descriptor whose place has been checked, so the command gains
//! nothing by swapping a path meanwhile. A call that names a process goes ahead if that is one of the command's own.

use std::ffi::OsStr;
use std::fs::File;
use std::io::IoSliceMut;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags, ResolveFlags, Timespec, Timestamps};
use rustix::io::{Errno, Result};
use rustix::net::{RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags};

use super::workspace::by_descriptor;
use super::{process_tree, sys};

pub struct Broker {
    pub listener: OwnedFd,
    pub supervisor: i32,
    /// The real paths at and beneath which the command may write.
    pub writable: Vec<PathBuf>,
    pub forbidden_mode: u32,
}

enum Verdict {
    /// We did it for the caller.
    Done,
    /// The kernel may do it. That is safe only for a call whose judged arguments are all in registers.
    Proceed,
}

/// The listener that the command's first process sent before it executed its program.
pub fn receive_listener(socket: BorrowedFd) -> Option<OwnedFd> {
    let mut space = [MaybeUninit::uninit(); rustix::cmsg_space!(ScmRights(1))];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC | RecvFlags::DONTWAIT;
    rustix::net::recvmsg(socket, &mut [IoSliceMut::new(&mut [0])], &mut control, flags).ok()?;
    control.drain().find_map(|message| match message {
        RecvAncillaryMessage::ScmRights(mut fds) => fds.next(),
        _ => None,
    })
}

impl Broker {
    /// Answers one waiting call.
    pub fn serve(&self) {
        let Ok(call) = sys::receive_notification(self.listener.as_fd()) else { return };
        let (error, flags) = match self.judge(&call) {
            Ok(Verdict::Done) => (0, 0),
            Ok(Verdict::Proceed) => (0, libc::SECCOMP_USER_NOTIF_FLAG_CONTINUE as u32),
            Err(errno) => (-errno.raw_os_error(), 0),
        };
        sys::answer_notification(self.listener.as_fd(), libc::seccomp_notif_resp { id: call.id, val: 0, error, flags });
    }

    fn judge(&self, call: &libc::seccomp_notif) -> Result<Verdict> {
        let [a, b, c, d, ..] = call.data.args;
        let caller = Caller(call.pid);
        match i64::from(call.data.nr) {
            #[cfg(target_arch = "x86_64")]
            libc::SYS_chmod => self.chmod(call, &caller.resolve(libc::AT_FDCWD, a, 0)?, b),
            libc::SYS_fchmod => self.chmod(call, &caller.descriptor(a as i32)?, b),
            libc::SYS_fchmodat => self.chmod(call, &caller.resolve(a as i32, b, 0)?, c),
            libc::SYS_utimensat => {
                let file = if b == 0 { caller.descriptor(a as i32) } else { caller.resolve(a as i32, b, d as i32) }?;
                let times = caller.times(c)?;
                rustix::fs::utimensat(CWD, self.approve(call, &file)?, &times, AtFlags::empty()).map(|()| Verdict::Done)
            }
            libc::SYS_setpriority | libc::SYS_ioprio_set => self.task(b as i32),
            libc::SYS_kill if (a as i32) < -1 => {
                let ours = process_tree::holds_group(self.supervisor, (a as i32).saturating_neg());
                if ours { Ok(Verdict::Proceed) } else { Err(Errno::SRCH) }
            }
            _ => self.task(a as i32),
        }
    }

    fn task(&self, id: i32) -> Result<Verdict> {
        match process_tree::holds_task(self.supervisor, id) {
            Some(true) => Ok(Verdict::Proceed),
            None if id > 0 => Err(Errno::SRCH),
            _ => Err(Errno::PERM),
        }
    }

    fn chmod(&self, call: &libc::seccomp_notif, file: &OwnedFd, mode: u64) -> Result<Verdict> {
        if mode as u32 & self.forbidden_mode != 0 {
            return Err(Errno::PERM);
        }
        rustix::fs::chmod(self.approve(call, file)?, Mode::from_raw_mode(mode as u32)).map(|()| Verdict::Done)
    }

    /// A path to `file`, if the command may change it. We may hold capabilities that it does not.
    fn approve(&self, call: &libc::seccomp_notif, file: &OwnedFd) -> Result<PathBuf> {
        let path = by_descriptor(file);
        let real = path.read_link().map_err(|_| Errno::PERM)?;
        let approved = self.writable.iter().any(|dir| real.starts_with(dir))
            && rustix::fs::fstat(file)?.st_uid == rustix::process::geteuid().as_raw()
            && sys::notification_is_valid(self.listener.as_fd(), call.id);
        if approved { Ok(path) } else { Err(Errno::PERM) }
    }
}

/// The thread that made a call.
struct Caller(u32);

impl Caller {
    fn descriptor(&self, fd: i32) -> Result<OwnedFd> {
        let link = if fd == libc::AT_FDCWD { "cwd".to_owned() } else { format!("fd/{fd}") };
        rustix::fs::open(format!("/proc/{}/{link}", self.0), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())
            .map_err(|errno| if errno == Errno::NOENT { Errno::BADF } else { errno })
    }

    /// What the path at `address` names for the caller.
    fn resolve(&self, dir: i32, address: u64, flags: i32) -> Result<OwnedFd> {
        let mut buffer = [0; libc::PATH_MAX as usize];
        let length = self.read(address, &mut buffer)?;
        let end = buffer[..length].iter().position(|&byte| byte == 0).ok_or(Errno::NAMETOOLONG)?;
        let path = Path::new(OsStr::from_bytes(&buffer[..end]));
        // The C library changes a mode without following links by way of such a path.
        if let Some(fd) = path.to_str().and_then(|path| path.strip_prefix("/proc/self/fd/")?.parse().ok()) {
            return self.descriptor(fd);
        }
        if end == 0 && flags & libc::AT_EMPTY_PATH != 0 {
            return self.descriptor(dir);
        }
        let dir = self.descriptor(if path.is_absolute() { libc::AT_FDCWD } else { dir })?;
        let follow = if flags & libc::AT_SYMLINK_NOFOLLOW == 0 { OFlags::empty() } else { OFlags::NOFOLLOW };
        rustix::fs::openat2(
            dir,
            path,
            OFlags::PATH | OFlags::CLOEXEC | follow,
            Mode::empty(),
            ResolveFlags::NO_MAGICLINKS,
        )
    }

    fn times(&self, address: u64) -> Result<Timestamps> {
        let mut words = [[0; 8], libc::UTIME_NOW.to_ne_bytes(), [0; 8], libc::UTIME_NOW.to_ne_bytes()];
        if address != 0 && self.read(address, words.as_flattened_mut())? != size_of_val(&words) {
            return Err(Errno::FAULT);
        }
        let [a, b, c, d] = words.map(i64::from_ne_bytes);
        Ok(Timestamps {
            last_access: Timespec { tv_sec: a, tv_nsec: b },
            last_modification: Timespec { tv_sec: c, tv_nsec: d },
        })
    }

    fn read(&self, address: u64, buffer: &mut [u8]) -> Result<usize> {
        let memory = File::open(format!("/proc/{}/mem", self.0)).map_err(|_| Errno::PERM)?;
        memory.read_at(buffer, address).map_err(|_| Errno::FAULT)
    }
}
