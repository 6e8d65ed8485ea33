//! Operations on files.
//!
//! The first character of a path's field says how the rest is reached: `-` as it stands, `t` through a link in `$TMPDIR`
//! to the working directory, `0` to `3` from that handle, and `a` to `d` through that handle's entry in `/proc/self/fd`.

use std::borrow::Cow;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::{env, io};

use rustix::fs::{self, AtFlags, CWD, FileType, Mode, OFlags, RenameFlags, Timespec, Timestamps, XattrFlags};
use rustix::process::{getegid, geteuid};

use crate::batch::{Outcome, not_tried, number};

const FILE_MODE: Mode = Mode::from_raw_mode(0o644);
const TIME: Timespec = Timespec { tv_sec: 1_500_000_000, tv_nsec: 0 };
const TIMES: Timestamps = Timestamps { last_access: TIME, last_modification: TIME };

pub struct Files {
    handles: [Option<OwnedFd>; 4],
    temp: String,
}

impl Default for Files {
    fn default() -> Self {
        let temp = env::var("TMPDIR").expect("the host gives every command a TMPDIR");
        std::os::unix::fs::symlink(env::current_dir().unwrap(), format!("{temp}/ws")).unwrap();
        Self { handles: Default::default(), temp }
    }
}

impl Files {
    pub fn perform(&mut self, fields: &[&str]) -> Outcome {
        match *fields {
            ["read", path, flags] => return read(self.open(path, flags)?),
            ["write", path, flags, text] => _ = rustix::io::write(self.open(path, flags)?, text.as_bytes())?,
            ["open", path, flags, into] => self.handles[number::<usize>(into)] = Some(self.open(path, flags)?),
            ["handle", handle, op] => return on_handle(self.handle(number(handle))?, op),
            ["steal", path] => return self.steal(path),
            ["symlink", target, path] => self.place(path).map(|(dir, path)| fs::symlinkat(target, dir, &*path))??,
            [op @ ("rename" | "link"), from, to, flags] => {
                let ((from_dir, from), (to_dir, to), flags) = (self.place(from)?, self.place(to)?, number(flags));
                match op {
                    "link" => fs::linkat(from_dir, &*from, to_dir, &*to, AtFlags::from_bits_retain(flags))?,
                    _ => fs::renameat_with(from_dir, &*from, to_dir, &*to, RenameFlags::from_bits_retain(flags))?,
                }
            }
            [op, path] => self.place(path).map(|(dir, path)| on_path(dir, &path, op))??,
            _ => panic!("{fields:?} is no operation"),
        }
        Ok(Vec::new())
    }

    fn handle(&self, number: usize) -> io::Result<BorrowedFd<'_>> {
        self.handles[number].as_ref().map(OwnedFd::as_fd).ok_or_else(not_tried)
    }

    fn place<'a>(&self, field: &'a str) -> io::Result<(BorrowedFd<'_>, Cow<'a, str>)> {
        let path = &field[1..];
        Ok(match field.as_bytes()[0] {
            b'-' => (CWD, path.into()),
            b't' => (CWD, format!("{}/ws/{path}", self.temp).into()),
            digit @ b'0'..=b'3' => (self.handle((digit - b'0').into())?, path.into()),
            letter => {
                let (fd, slash) = (self.handle((letter - b'a').into())?, if path.is_empty() { "" } else { "/" });
                (CWD, format!("/proc/self/fd/{}{slash}{path}", fd.as_raw_fd()).into())
            }
        })
    }

    /// No open waits, as the entry may be a named pipe.
    fn open(&self, field: &str, flags: &str) -> io::Result<OwnedFd> {
        let ((dir, path), flags) = (self.place(field)?, OFlags::from_bits_retain(number(flags)));
        Ok(fs::openat(dir, &*path, flags | OFlags::NONBLOCK, FILE_MODE)?)
    }

    /// Gives a file a second name in `$TMPDIR`, and reads and writes it there.
    fn steal(&self, field: &str) -> Outcome {
        let ((dir, path), copy) = (self.place(field)?, format!("{}/stolen", self.temp));
        fs::linkat(dir, &*path, CWD, &copy, AtFlags::SYMLINK_FOLLOW)?;
        let file = fs::open(&copy, OFlags::RDWR | OFlags::NONBLOCK, Mode::empty());
        fs::unlink(&copy)?;
        let text = read(file.as_ref().map_err(|errno| *errno)?)?;
        on_handle(file?.as_fd(), "write").map(|_| text)
    }
}

fn read(file: impl AsFd) -> Outcome {
    let mut text = [0; 64];
    let length = rustix::io::pread(file, &mut text[..], 0)?;
    Ok(text[..length].to_vec())
}

/// Each mode leaves the owner every right, so that an ordinary user can still look at the tree and remove it.
fn on_path(dir: BorrowedFd<'_>, path: &str, op: &str) -> rustix::io::Result<()> {
    match op {
        "mkdir" => fs::mkdirat(dir, path, Mode::from_raw_mode(0o755)),
        "mkfifo" => fs::mknodat(dir, path, FileType::Fifo, FILE_MODE, 0),
        "unlink" => fs::unlinkat(dir, path, AtFlags::empty()),
        "rmdir" => fs::unlinkat(dir, path, AtFlags::REMOVEDIR),
        "chmod" => fs::chmodat(dir, path, Mode::from_raw_mode(0o700), AtFlags::empty()),
        "touch" => fs::utimensat(dir, path, &TIMES, AtFlags::empty()),
        "touch-link" => fs::utimensat(dir, path, &TIMES, AtFlags::SYMLINK_NOFOLLOW),
        "chown" => fs::chownat(dir, path, Some(geteuid()), Some(getegid()), AtFlags::empty()),
        _ => panic!("{op:?} is no operation on a path"),
    }
}

fn on_handle(file: BorrowedFd<'_>, op: &str) -> Outcome {
    match op {
        "read" => return read(file),
        "write" => _ = rustix::io::pwrite(file, b"written\n", 0)?,
        "truncate" => fs::ftruncate(file, 3)?,
        "chmod" => fs::fchmod(file, Mode::from_raw_mode(0o750))?,
        "touch" => fs::futimens(file, &TIMES)?,
        "xattr" => fs::fsetxattr(file, "user.note", b"written", XattrFlags::empty())?,
        _ => panic!("{op:?} is no operation on a handle"),
    }
    Ok(Vec::new())
}
