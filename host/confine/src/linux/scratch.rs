//! A command's private directory in the base mode, which has no `tmpfs` that would vanish by itself.

use std::ffi::{CStr, CString};
use std::io;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rustix::fs::{AtFlags, CWD, FlockOperation, Mode, OFlags, ResolveFlags};
use rustix::io::Errno;

use super::workspace::{by_descriptor, list};
use crate::marks::Kind;

const PREFIX: &str = "toolmoat-command-";
/// Every entry counts as at least this many bytes, which bounds their number too.
const ENTRY_SIZE: u64 = 4096;

/// The command's `HOME` and `TMPDIR`. It is locked while in use, and removed when dropped.
pub struct Scratch {
    pub path: PathBuf,
    pub dir: OwnedFd,
}

impl Scratch {
    pub fn create() -> io::Result<Self> {
        let path = std::env::temp_dir().canonicalize()?.join(format!("{PREFIX}{:016x}", fastrand::u64(..)));
        rustix::fs::mkdir(&path, Mode::RWXU)?;
        Self::lock(path)
    }

    fn lock(path: PathBuf) -> io::Result<Self> {
        let dir = open(CWD, &path)?;
        match rustix::fs::flock(&dir, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::WOULDBLOCK) => Err(Errno::WOULDBLOCK.into()),
            _ => Ok(Self { path, dir }),
        }
    }

    /// Whether it holds more than `most` bytes. One that nests too deep to be measured does.
    pub fn exceeds(&self, most: u64) -> bool {
        let (mut total, mut pending) = (0_u64, vec![PathBuf::from(".")]);
        while let Some(path) = pending.pop() {
            let dir = match open(&self.dir, &path) {
                Ok(dir) => dir,
                Err(errno) if errno == Errno::NAMETOOLONG => return true,
                Err(_) => continue,
            };
            let _ = list(&dir, |name, kind| {
                let blocks = rustix::fs::statat(&dir, name, AtFlags::SYMLINK_NOFOLLOW).map_or(0, |stat| stat.st_blocks);
                total = total.saturating_add((blocks as u64 * 512).max(ENTRY_SIZE));
                pending.extend((kind == Kind::Dir).then(|| path.join(name_of(name))));
                total <= most
            });
            if total > most {
                return true;
            }
        }
        false
    }
}

impl Drop for Scratch {
    fn drop(&mut self) {
        // Most commands leave nothing.
        if rustix::fs::rmdir(&self.path).is_err() {
            let _ = rustix::fs::fchmod(&self.dir, Mode::RWXU);
            while empty_one_level(&self.dir) {}
            let _ = rustix::fs::rmdir(&self.path);
        }
    }
}

/// Removes the entries of `top`, and moves what its directories held up into it. No depth can exhaust the stack or
/// the descriptors that way. Returns whether anything was removed.
fn empty_one_level(top: &OwnedFd) -> bool {
    let mut removed = false;
    for (name, kind) in entries(top, c".").1 {
        if kind == Kind::Dir
            && let (Some(dir), inner) = entries(top, &name)
        {
            for (inner, kind) in inner {
                let _ = match kind {
                    Kind::Dir => restore_owner_access(&dir, &inner)
                        .and_then(|()| rustix::fs::renameat(&dir, &inner, top, format!("{:016x}", fastrand::u64(..)))),
                    _ => rustix::fs::unlinkat(&dir, &inner, AtFlags::empty()),
                };
            }
        }
        let flags = if kind == Kind::Dir { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        removed |= rustix::fs::unlinkat(top, &name, flags).is_ok();
    }
    removed
}

fn entries(parent: &OwnedFd, name: &CStr) -> (Option<OwnedFd>, Vec<(CString, Kind)>) {
    let dir = restore_owner_access(parent, name).and_then(|()| open(parent, name_of(name))).ok();
    let mut entries = Vec::new();
    if let Some(dir) = &dir {
        let _ = list(dir, |name, kind| {
            entries.push((name.to_owned(), kind));
            true
        });
    }
    (dir, entries)
}

fn restore_owner_access(parent: &OwnedFd, name: &CStr) -> rustix::io::Result<()> {
    let flags = OFlags::PATH | OFlags::DIRECTORY | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    rustix::fs::chmod(by_descriptor(&rustix::fs::openat(parent, name, flags, Mode::empty())?), Mode::RWXU)
}

fn open(parent: impl std::os::fd::AsFd, path: &Path) -> rustix::io::Result<OwnedFd> {
    let flags = OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC;
    rustix::fs::openat2(parent, path, flags, Mode::empty(), ResolveFlags::NO_SYMLINKS)
}

fn name_of(name: &CStr) -> &Path {
    Path::new(<std::ffi::OsStr as std::os::unix::ffi::OsStrExt>::from_bytes(name.to_bytes()))
}

/// Removes what this user's killed hosts left behind.
pub fn sweep() {
    let Ok(entries) = std::env::temp_dir().canonicalize().and_then(std::fs::read_dir) else { return };
    for entry in entries.flatten().filter(|entry| entry.file_name().to_string_lossy().starts_with(PREFIX)) {
        // A younger one may be just about to be locked.
        let old = |found: &std::fs::Metadata| {
            found.modified().is_ok_and(|time| time.elapsed().is_ok_and(|age| age > Duration::from_secs(60)))
        };
        if entry.metadata().is_ok_and(|found| found.uid() == rustix::process::geteuid().as_raw() && old(&found)) {
            drop(Scratch::lock(entry.path()));
        }
    }
}
