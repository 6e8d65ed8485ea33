//! [`Draft`]: the new contents of a file, beside it, until they take its place.

use std::fs::File;

use std::io;

use rustix::fs::{AtFlags, CWD, Gid, Mode, OFlags, Stat, Uid};
use rustix::io::Errno;

use super::beneath::{Entry, by_descriptor};
use super::error::{FsError, Result};
use crate::ambient;

const MOUNTED: &str = "the file is a mount point, so it cannot be replaced all at once; mount its directory instead";

/// Where the system allows, it has no name until it is whole, so that a kill leaves nothing. Dropping it removes it.
pub(super) struct Draft<'a> {
    entry: &'a Entry<'a>,
    name: String,
    is_named: bool,
    pub(super) file: File,
}

impl<'a> Draft<'a> {
    /// It takes the mode of the `old` file before it holds a byte, and its owner too where that is allowed.
    pub(super) fn create(entry: &'a Entry<'a>, old: Option<&Stat>) -> Result<Self> {
        let name = temporary_name();
        let mode = Mode::from_raw_mode(if old.is_some() { 0o600 } else { 0o666 });
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let (file, is_named) = match nameless(entry, mode) {
            Some(file) => (file, false),
            None => (rustix::fs::openat(entry.dir(), &name, flags, mode)?.into(), true),
        };
        let draft = Self { entry, name, is_named, file };
        if let Some(old) = old {
            let (owner, group) = (Some(Uid::from_raw(old.st_uid)), Some(Gid::from_raw(old.st_gid)));
            let _ =
                rustix::fs::fchown(&draft.file, owner, group).or_else(|_| rustix::fs::fchown(&draft.file, None, group));
            // As after any write, the set-user-ID and set-group-ID bits are gone.
            let mode = old.st_mode & 0o777;
            if rustix::fs::fstat(&draft.file)?.st_mode & 0o777 != mode {
                rustix::fs::fchmod(&draft.file, Mode::from_raw_mode(mode))?;
            }
        }
        Ok(draft)
    }

    /// Takes a file that is whole, and that has no name in the workspace.
    pub(super) fn adopt(entry: &'a Entry<'a>, file: File) -> Self {
        Self { entry, name: temporary_name(), is_named: false, file }
    }

    pub(super) fn publish(mut self) -> Result<()> {
        let dir = self.entry.dir();
        if !self.is_named {
            rustix::fs::linkat(CWD, by_descriptor(&self.file), dir, &self.name, AtFlags::SYMLINK_FOLLOW)?;
            self.is_named = true;
        }
        match rustix::fs::renameat(dir, &self.name, dir, self.entry.name) {
            Err(Errno::BUSY) => return Err(FsError::Other(io::Error::other(MOUNTED))),
            renamed => renamed?,
        }
        self.is_named = false;
        Ok(())
    }
}

impl Drop for Draft<'_> {
    fn drop(&mut self) {
        if self.is_named {
            let _ = rustix::fs::unlinkat(self.entry.dir(), &self.name, AtFlags::empty());
        }
    }
}

/// `None` where the file system has no such files, or there is no `/proc` through which to name one later.
#[cfg(target_os = "linux")]
fn nameless(entry: &Entry<'_>, mode: Mode) -> Option<File> {
    let file =
        rustix::fs::openat(entry.dir(), ".", OFlags::WRONLY | OFlags::TMPFILE | OFlags::CLOEXEC, mode).ok()?.into();
    rustix::fs::statat(CWD, by_descriptor(&file), AtFlags::empty()).is_ok().then_some(file)
}

#[cfg(not(target_os = "linux"))]
fn nameless(_: &Entry<'_>, _: Mode) -> Option<File> {
    None
}

fn temporary_name() -> String {
    format!(".toolmoat-{:016x}.tmp", ambient::unique_number())
}
