//! Turns a view into Landlock rules.
//!
//! Landlock can only allow. To keep a hidden entry unreadable, each directory on the way to it gets no right to read
//! files, and each of its other entries gets a rule of its own: the [`SiblingRules`].

use std::collections::BTreeSet;
use std::ffi::{CString, OsStr};
use std::io;
use std::os::fd::{AsFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use landlock::{
    ABI, Access, AccessFs, BitFlags, CompatLevel, Compatible, PathBeneath, RulesetAttr, RulesetCreated,
    RulesetCreatedAttr, Scope, make_bitflags,
};
use rustix::fs::{FileType, Mode, OFlags};

use super::view::{Level, View};
use super::workspace::{Workspace, list};
use crate::error::{During, Error};
use crate::marks::Kind;

/// A set of Landlock's rights on files.
pub type Rights = BitFlags<AccessFs>;

pub const EXECUTE: Rights = make_bitflags!(AccessFs::{Execute});
pub const READ_FILE: Rights = make_bitflags!(AccessFs::{ReadFile});
pub const READ_DIR: Rights = make_bitflags!(AccessFs::{ReadDir});
pub const READ: Rights = make_bitflags!(AccessFs::{ReadFile | ReadDir});
/// Reading, and every change but making a device. `Refer` is linking and renaming between directories.
pub const WRITE: Rights = make_bitflags!(AccessFs::{
    ReadFile | ReadDir | WriteFile | Truncate | RemoveDir | RemoveFile | Refer
        | MakeDir | MakeReg | MakeSock | MakeFifo | MakeSym
});
pub const DEVICE: Rights = make_bitflags!(AccessFs::{ReadFile | WriteFile | Truncate | IoctlDev});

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

    /// Later versions are used as version 9, so that a right which no rule here allows is not denied by an upgrade.
    fn known(self) -> ABI {
        ABI::from(self.0.min(9) as i32)
    }
}

/// Rules that are being gathered. The command's first process applies them, by their descriptor.
pub struct Ruleset {
    created: RulesetCreated,
    abi: ABI,
    /// Added to every right to read: `EXECUTE` or nothing.
    pub execute: Rights,
}

impl Ruleset {
    pub fn new(abi: Abi, execute_anything: bool) -> Result<Self, Error> {
        let create = || {
            // By default the crate leaves out what the kernel lacks, and says nothing.
            let strict = landlock::Ruleset::default().set_compatibility(CompatLevel::HardRequirement);
            let ruleset = strict.handle_access(AccessFs::from_all(abi.known()))?;
            if abi.scopes_signals() { ruleset.scope(Scope::Signal | Scope::AbstractUnixSocket)? } else { ruleset }
                .create()
        };
        let created = create().map_err(io::Error::other).during("create a Landlock ruleset")?;
        Ok(Self { created, abi: abi.known(), execute: if execute_anything { EXECUTE } else { Rights::EMPTY } })
    }

    pub fn into_fd(self) -> Result<OwnedFd, Error> {
        Option::from(self.created).ok_or(io::ErrorKind::Unsupported).during("create a Landlock ruleset")
    }

    /// Those of `rights` that this kernel takes for such an entry.
    pub fn supported(&self, rights: Rights, kind: Kind) -> Rights {
        match kind {
            Kind::Dir => rights & AccessFs::from_all(self.abi),
            Kind::File => rights & AccessFs::from_file(self.abi),
            Kind::Link => Rights::EMPTY,
        }
    }

    pub fn allow(&mut self, file: BorrowedFd, kind: Kind, rights: Rights) -> Result<(), Error> {
        let rights = self.supported(rights, kind);
        if rights.is_empty() {
            return Ok(());
        }
        let added = (&mut self.created).add_rule(PathBeneath::new(file, rights));
        added.map(drop).map_err(io::Error::other).during("add a Landlock rule")
    }

    /// Allows `rights` at an absolute path that holds no link. What cannot be opened stays denied.
    pub fn allow_path(&mut self, workspace: &Workspace, path: &Path, kind: Kind, rights: Rights) -> Result<(), Error> {
        workspace.locate(path).map_or(Ok(()), |file| self.allow_found(&file, kind, rights))
    }

    fn allow_found(&mut self, file: &OwnedFd, expected: Kind, rights: Rights) -> Result<(), Error> {
        // The kernel refuses a directory's rights on a file, but not the reverse.
        let kind = FileType::from_raw_mode(rustix::fs::fstat(file).during("examine a file")?.st_mode);
        if super::workspace::kind(kind) == expected { self.allow(file.as_fd(), expected, rights) } else { Ok(()) }
    }

    pub fn allow_view(&mut self, workspace: &Workspace, view: &View, siblings: &SiblingRules) -> Result<(), Error> {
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
