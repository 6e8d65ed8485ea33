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
use rustix::fs::{AtFlags, FileType, Mode, OFlags};

use super::floor::Floor;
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

/// Entries of the workspace that are searched for the programs which a long-lived command may execute.
const MAX_SEARCHED: usize = 200_000;

/// A version of Landlock.
#[derive(Debug, Clone, Copy)]
pub struct Abi(pub u32);

impl Abi {
    pub fn judges_truncation(self) -> bool {
        self.0 >= 3
    }

    /// Both came with Linux 5.19: a brokered call that has been received then waits through any signal but a fatal one.
    pub fn waits_through_signals(self) -> bool {
        self.0 >= 2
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
    floor: Floor,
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
        let execute = if execute_anything { EXECUTE } else { Rights::EMPTY };
        Ok(Self { created, abi: abi.known(), execute, floor: Floor::default() })
    }

    /// What the rules so far let a command read in the workspace.
    pub fn floor(&self) -> &Floor {
        &self.floor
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

    pub fn allow_found(&mut self, file: &impl AsFd, expected: Kind, rights: Rights) -> Result<(), Error> {
        // The kernel refuses a directory's rights on a file, but not the reverse.
        let found = rustix::fs::fstat(file).during("examine a file")?;
        if super::workspace::kind(FileType::from_raw_mode(found.st_mode)) != expected {
            return Ok(());
        }
        if rights.contains(READ_FILE) {
            self.floor.add(&found);
        }
        self.allow(file.as_fd(), expected, rights)
    }

    /// Allows reading the view. With `only_listings`, no file of the workspace can be read.
    pub fn allow_view(
        &mut self,
        workspace: &Workspace,
        view: &View,
        siblings: &SiblingRules,
        only_listings: bool,
    ) -> Result<(), Error> {
        let shown = |path: &Path| view.level(path) != Level::Hidden && !siblings.dirs.contains(path);
        self.floor.everywhere = !only_listings && shown(&workspace.path);
        for (path, rule) in view.rules.iter().filter(|(path, _)| shown(path)) {
            let rights =
                if only_listings && path.starts_with(&workspace.path) { READ_DIR } else { READ | self.execute };
            self.allow_path(workspace, path, rule.kind, rights)?;
        }
        for (dir, entries) in &siblings.listings {
            self.allow(dir.as_fd(), Kind::Dir, READ_DIR)?;
            for (name, kind) in entries {
                if let Ok(file) = locate(dir, name) {
                    self.allow_found(&file, *kind, READ | self.execute)?;
                }
            }
        }
        Ok(())
    }

    /// Allows executing each program that is in the workspace's part of the view now. That takes the right to read it.
    pub fn allow_programs(&mut self, workspace: &Workspace, view: &View) -> Result<(), Error> {
        let (mut pending, mut left) = (vec![PathBuf::new()], MAX_SEARCHED);
        while let Some(path) = pending.pop() {
            let Ok(dir) = workspace.open_dir(&path) else { continue };
            let mut programs = Vec::new();
            let _ = list(&dir, |name, kind| {
                let inner = || path.join(OsStr::from_bytes(name.to_bytes()));
                let is_visible = |inner: &Path| {
                    let absolute = workspace.absolute(inner);
                    (view.level(&absolute) != Level::Hidden || view.has_visible_beneath(&absolute))
                        && !(workspace.marks)(inner, kind).hidden
                };
                let is_program = || {
                    rustix::fs::statat(&dir, name, AtFlags::SYMLINK_NOFOLLOW).is_ok_and(|it| it.st_mode & 0o111 != 0)
                };
                match kind {
                    Kind::Dir => pending.extend(Some(inner()).filter(|inner| is_visible(inner))),
                    Kind::File if is_program() && is_visible(&inner()) => programs.push(name.to_owned()),
                    Kind::File | Kind::Link => {}
                }
                left = left.saturating_sub(1);
                left > 0
            });
            for file in programs.iter().filter_map(|name| locate(&dir, name).ok()) {
                self.allow_found(&file, Kind::File, READ_FILE | EXECUTE)?;
            }
            if left == 0 {
                break;
            }
        }
        Ok(())
    }
}

fn locate(dir: &OwnedFd, name: &CString) -> rustix::io::Result<OwnedFd> {
    rustix::fs::openat(dir, name, OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC, Mode::empty())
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
        let dirs: BTreeSet<PathBuf> = ways.filter(|dir| view.level(dir) != Level::Hidden).map(Path::to_owned).collect();
        let mut left = most.checked_sub(dirs.len())?;
        let mut listings = Vec::new();
        for path in &dirs {
            let Ok(dir) = workspace.open_dir(path) else { continue };
            let mut entries = Vec::new();
            // An entry that a failed listing leaves out stays denied.
            let _ = list(&dir, |name, kind| {
                let path = path.join(OsStr::from_bytes(name.to_bytes()));
                // An entry may have appeared since the scanner looked.
                let is_hidden =
                    || path.strip_prefix(&workspace.path).is_ok_and(|it| (workspace.marks)(it, kind).hidden);
                if kind != Kind::Link && !dirs.contains(&path) && !view.rules.contains_key(&path) && !is_hidden() {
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
