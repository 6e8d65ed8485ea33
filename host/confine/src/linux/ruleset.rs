//! Turns a view into Landlock rules.
//!
//! Landlock can only allow. To keep a hidden entry unreadable, each directory on the way to it gets no right to read
//! files, and each of its other entries gets a rule of its own: the [`SiblingRules`].

use std::collections::BTreeSet;
use std::ffi::{CString, OsStr};
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{FileType, Mode, OFlags};

use super::sys;
use super::view::{Level, View};
use super::workspace::{Workspace, list};
use crate::error::{During, Error};
use crate::marks::Kind;

pub const EXECUTE: u64 = 1;
const WRITE_FILE: u64 = 1 << 1;
pub const READ_FILE: u64 = 1 << 2;
pub const READ_DIR: u64 = 1 << 3;
const MAKE_DEVICES: u64 = 1 << 6 | 1 << 11;
const TRUNCATE: u64 = 1 << 14;
const IOCTL_DEVICE: u64 = 1 << 15;
const RESOLVE_UNIX: u64 = 1 << 16;

pub const READ: u64 = READ_FILE | READ_DIR;
/// Every right up to truncation, which takes in linking and renaming between directories.
pub const WRITE: u64 = (IOCTL_DEVICE - 1) & !(EXECUTE | MAKE_DEVICES);
pub const DEVICE: u64 = READ_FILE | WRITE_FILE | TRUNCATE | IOCTL_DEVICE;
const FOR_FILES: u64 = EXECUTE | DEVICE;

/// A version of Landlock.
#[derive(Debug, Clone, Copy)]
pub struct Abi(pub u32);

impl Abi {
    pub fn judges_truncation(self) -> bool {
        self.0 >= 3
    }

    pub fn scopes_signals(self) -> bool {
        self.0 >= 6
    }

    pub fn judges_unix_sockets(self) -> bool {
        self.0 >= 9
    }

    /// The rights that this version knows.
    pub fn rights(self) -> u64 {
        let next = match self.0 {
            ..=1 => 1 << 13,
            2 => TRUNCATE,
            3..=4 => IOCTL_DEVICE,
            5..=8 => RESOLVE_UNIX,
            _ => RESOLVE_UNIX << 1,
        };
        next - 1
    }
}

/// Rules that are being gathered.
pub struct Ruleset {
    pub fd: OwnedFd,
    abi: Abi,
    /// Added to every right to read: `EXECUTE` or nothing.
    pub execute: u64,
}

impl Ruleset {
    pub fn new(abi: Abi, execute_anything: bool) -> Result<Self, Error> {
        const SIGNALS_AND_ABSTRACT_SOCKETS: u64 = 0b11;
        let scoped = if abi.scopes_signals() { SIGNALS_AND_ABSTRACT_SOCKETS } else { 0 };
        let fd = sys::landlock_ruleset(abi.rights(), scoped).during("create a Landlock ruleset")?;
        Ok(Self { fd, abi, execute: if execute_anything { EXECUTE } else { 0 } })
    }

    /// Those of `rights` that this kernel takes for such an entry.
    pub fn fit(&self, rights: u64, kind: Kind) -> u64 {
        match kind {
            Kind::Dir => rights & self.abi.rights(),
            Kind::File => rights & self.abi.rights() & FOR_FILES,
            Kind::Link => 0,
        }
    }

    pub fn allow(&self, file: BorrowedFd, kind: Kind, rights: u64) -> Result<(), Error> {
        match self.fit(rights, kind) {
            0 => Ok(()),
            rights => sys::landlock_allow(self.fd.as_fd(), file, rights).during("add a Landlock rule"),
        }
    }

    /// Allows `rights` at an absolute path that holds no link. What cannot be opened stays denied.
    pub fn allow_path(&self, workspace: &Workspace, path: &Path, kind: Kind, rights: u64) -> Result<(), Error> {
        workspace.locate(path).map_or(Ok(()), |file| self.allow_found(&file, kind, rights))
    }

    fn allow_found(&self, file: &OwnedFd, expected: Kind, rights: u64) -> Result<(), Error> {
        // The kernel refuses a directory's rights on a file, but not the reverse.
        let kind = FileType::from_raw_mode(rustix::fs::fstat(file).during("examine a file")?.st_mode);
        if super::workspace::kind(kind) == expected { self.allow(file.as_fd(), expected, rights) } else { Ok(()) }
    }

    pub fn allow_view(&self, workspace: &Workspace, view: &View, siblings: &SiblingRules) -> Result<(), Error> {
        for (path, rule) in view.rules.iter().filter(|(path, _)| !siblings.dirs.contains(*path)) {
            let rights = match rule.level {
                Level::Hidden => continue,
                Level::Read => READ,
                Level::Write => WRITE,
            };
            self.allow_path(workspace, path, rule.kind, rights | self.execute)?;
        }
        for (dir, entries) in &siblings.listings {
            self.allow(dir.as_fd(), Kind::Dir, READ_DIR)?;
            for (name, kind) in entries {
                let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
                if let Ok(file) = rustix::fs::openat(dir, name, flags, Mode::empty()) {
                    self.allow_found(&file, *kind, READ | self.execute)?;
                }
            }
        }
        Ok(())
    }
}

/// Rules for the siblings of hidden entries, which leave the hidden entries themselves without any.
#[derive(Default)]
pub struct SiblingRules {
    pub hidden: BTreeSet<PathBuf>,
    /// The readable directories on the way to them.
    pub dirs: BTreeSet<PathBuf>,
    /// Each of those directories, with its entries that are wholly readable.
    listings: Vec<(OwnedFd, Vec<(CString, Kind)>)>,
}

impl SiblingRules {
    /// Gives `None` if that would take more than `most` rules.
    pub fn around(hidden: BTreeSet<PathBuf>, workspace: &Workspace, view: &View, most: usize) -> Option<Self> {
        let ways = hidden.iter().flat_map(|path| path.ancestors().skip(1));
        let dirs: BTreeSet<PathBuf> = ways.filter(|dir| view.level(dir) == Level::Read).map(Path::to_owned).collect();
        let mut left = most.checked_sub(dirs.len())?;
        let mut listings = Vec::new();
        for path in &dirs {
            let Ok(dir) = workspace.open_dir(path) else { continue };
            let mut entries = Vec::new();
            // An entry that a failed listing leaves out stays denied.
            let _ = list(&dir, |name, kind| {
                let path = path.join(OsStr::from_bytes(name.to_bytes()));
                if kind != Kind::Link && !dirs.contains(&path) && !view.rules.contains_key(&path) {
                    entries.push((name.to_owned(), kind));
                }
                entries.len() <= left
            });
            left = left.checked_sub(entries.len())?;
            listings.push((dir, entries));
        }
        Some(Self { hidden, dirs, listings })
    }

    /// Closes the directories, once their rules are made.
    pub fn release(&mut self) {
        self.listings.clear();
    }
}
