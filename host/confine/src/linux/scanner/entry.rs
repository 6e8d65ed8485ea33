//! What the scanner knows of one marked entry, and of one directory that it cannot watch.

use std::os::fd::AsFd;
use std::path::Path;
use std::time::{Duration, SystemTime};

use rustix::fs::{AtFlags, Stat, StatxFlags};

use crate::linux::workspace::Workspace;
use crate::marks::Kind;

/// Why an entry is marked.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Role {
    Hidden,
    /// A directory that the host cannot list.
    Unreadable,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Entry {
    pub role: Role,
    pub kind: Kind,
    pub keeps_metadata: bool,
    /// Its inode number and time of birth, which tell it from a file that took its name.
    pub identity: Option<(u64, i64, u32)>,
}

impl Entry {
    /// `None` if the entry is visible.
    pub fn judge(workspace: &Workspace, path: &Path, kind: Kind) -> Option<Self> {
        let marks = (workspace.marks)(path, kind);
        let keeps_metadata = marks.keeps_metadata;
        marks.hidden.then(|| Self { role: Role::Hidden, kind, keeps_metadata, identity: identity(workspace, path) })
    }

    pub fn unreadable(workspace: &Workspace, path: &Path) -> Self {
        Self { role: Role::Unreadable, kind: Kind::Dir, keeps_metadata: false, identity: identity(workspace, path) }
    }
}

fn identity(workspace: &Workspace, path: &Path) -> Option<(u64, i64, u32)> {
    let wanted = StatxFlags::INO | StatxFlags::BTIME;
    let found = rustix::fs::statx(workspace.root(), path, AtFlags::SYMLINK_NOFOLLOW, wanted).ok()?;
    Some((found.stx_ino, found.stx_btime.tv_sec, found.stx_btime.tv_nsec))
}

/// A directory's inode and time of last change.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Stamp(u64, u64, Duration);

impl Stamp {
    fn of(stat: &Stat) -> Self {
        Self(stat.st_dev, stat.st_ino, Duration::new(stat.st_ctime as u64, stat.st_ctime_nsec as u32))
    }

    pub fn at(workspace: &Workspace, path: &Path) -> Option<Self> {
        let flags = AtFlags::SYMLINK_NOFOLLOW | AtFlags::EMPTY_PATH;
        rustix::fs::statat(workspace.root(), path, flags).ok().map(|stat| Self::of(&stat))
    }

    /// `None` while the last change is so recent that another could get the same time.
    pub fn settled(dir: impl AsFd) -> rustix::io::Result<Option<Self>> {
        // Looking `.` up fails in a directory that can be listed but not searched.
        let stamp = Self::of(&rustix::fs::statat(dir, c".", AtFlags::empty())?);
        let step = if stamp.2.subsec_nanos() == 0 { Duration::from_secs(3) } else { Duration::from_millis(25) };
        let now = SystemTime::UNIX_EPOCH.elapsed().unwrap_or_default();
        Ok((now.saturating_sub(stamp.2) > step).then_some(stamp))
    }
}
