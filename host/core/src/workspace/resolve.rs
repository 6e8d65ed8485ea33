//! Finds the entry that a path really reaches, link by link, without ever stepping out of the view.

use rustix::fs::{FileType, Stat};
use rustix::io::Errno;
use toolmoat_policy::workspace::{Access, Refusal};

use super::beneath::type_of;
use super::error::{FsError, Result};
use super::path::{self, Name};
use super::resolver::{Kind, Resolver};
use crate::gate::Extent;

/// Bytes in a path, as given and after links.
pub(super) const MAX_PATH: usize = 4096;
/// Links followed for one path.
const MAX_LINKS: u32 = 40;

/// Whether a link at the end of a path stands for its target.
#[derive(Clone, Copy, PartialEq)]
pub enum Last {
    /// It stands for its target.
    Follow,
    /// It stands for itself.
    Keep,
}

/// A place in the view whose directory exists. It may be read; nothing is known about writing it.
pub struct Found {
    /// Its real path from the root.
    pub path: String,
    /// `None` when nothing is there.
    pub(super) stat: Option<Stat>,
    /// The path ended in `/`.
    pub(super) wants_dir: bool,
}

impl Found {
    pub(super) fn file_type(&self) -> Option<FileType> {
        self.stat.as_ref().map(type_of)
    }

    /// Its metadata, or `ENOENT`.
    pub fn existing(&self) -> Result<&Stat, Errno> {
        self.stat.as_ref().ok_or(Errno::NOENT)
    }
}

/// Why a path reaches nothing. Nothing has been logged yet.
pub(super) enum ResolveError {
    Denied(Refusal),
    DeniedPastLink(Refusal),
    Failed(FsError),
}

fn outside() -> ResolveError {
    ResolveError::Denied(Refusal::outside())
}

impl From<Errno> for ResolveError {
    fn from(errno: Errno) -> Self {
        Self::Failed(errno.into())
    }
}

impl Resolver<'_> {
    /// Resolves `name` on the way to `access`, and logs a denial.
    pub(super) fn resolve(self, name: Name<'_>, last: Last, access: Access) -> Result<Found> {
        self.try_resolve(name, last, access).map_err(|error| self.report(name, error))
    }

    pub(super) fn report(self, name: Name<'_>, error: ResolveError) -> FsError {
        match error {
            ResolveError::Denied(refusal) => self.deny(name, refusal),
            ResolveError::DeniedPastLink(refusal) => self.deny(name, refusal.through_link()),
            ResolveError::Failed(error) => error,
        }
    }

    /// As `resolve`, but logs nothing.
    pub(super) fn try_resolve(self, name: Name<'_>, last: Last, access: Access) -> Result<Found, ResolveError> {
        let (dir, relative) = self.start(name)?;
        let wants_dir = name.wants_dir();
        let last = if wants_dir && access == Access::Read { Last::Follow } else { last };
        let found = match self.shortcut(dir, relative, name) {
            Some(found) => found,
            None => {
                let ahead = path::names(relative).rev().map(str::to_owned).collect();
                let (typed, dir) = (name.typed, dir.to_owned());
                let mut walk = Walk { resolver: self, typed, access, last, wants_dir, dir, ahead, links: 0 };
                walk.run().map_err(|error| match error {
                    ResolveError::Denied(refusal) if walk.links > 0 => ResolveError::DeniedPastLink(refusal),
                    other => other,
                })?
            }
        };
        match found.file_type() {
            Some(other) if found.wants_dir && other != FileType::Directory => Err(self.not_a_directory(&found.path)),
            _ => Ok(found),
        }
    }

    /// This error tells that there is a file at `path`, so it is a read.
    fn not_a_directory(self, path: &str) -> ResolveError {
        ResolveError::Failed(self.pass_read(path, Extent::FileMetadata).err().unwrap_or(Errno::NOTDIR.into()))
    }

    /// The directory at which `name` starts, and the way from there.
    pub(super) fn start<'n>(self, name: Name<'n>) -> Result<(&'n str, &'n str), ResolveError> {
        let (dir, relative) = match name.path {
            // Before anything quotes or keeps it. The root's own path may take up half.
            long if long.len() >= 2 * MAX_PATH => return Err(Errno::NAMETOOLONG.into()),
            "" if !name.typed => return Err(Errno::NOENT.into()),
            absolute if absolute.starts_with('/') => ("", self.beneath_root(absolute)?),
            relative => (name.base, relative),
        };
        if dir.len() + relative.len() >= MAX_PATH {
            Err(Errno::NAMETOOLONG.into())
        } else if relative.contains('\0') {
            Err(Errno::ILSEQ.into())
        } else {
            Ok((dir, relative))
        }
    }

    fn beneath_root(self, absolute: &str) -> Result<&str, ResolveError> {
        let mut roots = self.workspace.root_paths().iter();
        roots.find_map(|root| path::strip_root(root, absolute)).ok_or_else(outside)
    }

    /// The usual case, in a fixed number of system calls: no link, no `..`, and nothing to refuse.
    fn shortcut(self, dir: &str, relative: &str, name: Name<'_>) -> Option<Found> {
        let path = path::plain(dir, relative)?;
        let stat = self.workspace.entry(&path).ok()?.stat().ok()?;
        let kind = match stat.as_ref().map(type_of) {
            Some(FileType::Symlink) => return None,
            None if name.typed => return None,
            known => known.map_or(Kind::Either, Kind::from),
        };
        self.is_visible(&path, kind).then_some(Found { path, stat, wants_dir: name.wants_dir() })
    }
}

struct Walk<'a> {
    resolver: Resolver<'a>,
    typed: bool,
    access: Access,
    last: Last,
    wants_dir: bool,
    /// The directory reached so far.
    dir: String,
    /// The names still to go, the next one last.
    ahead: Vec<String>,
    links: u32,
}

impl Walk<'_> {
    fn run(&mut self) -> Result<Found, ResolveError> {
        while let Some(name) = self.ahead.pop() {
            self.resolver.context().check().map_err(|abort| ResolveError::Failed(abort.into()))?;
            if name == ".." {
                self.dir = path::as_written(&self.dir, [".."].into_iter()).ok_or_else(outside)?;
                continue;
            }
            let (path, stat) = self.step(&name)?;
            let at_end = self.ahead.is_empty();
            match stat.as_ref().map(type_of) {
                Some(FileType::Symlink) if !at_end || self.last == Last::Follow => self.follow(&path)?,
                _ if at_end => return Ok(Found { path, stat, wants_dir: self.wants_dir }),
                Some(FileType::Directory) => self.dir = path,
                Some(_) => {
                    return Err(self
                        .refusal_ahead(&path)
                        .map_or_else(|| self.resolver.not_a_directory(&path), ResolveError::Denied));
                }
                None => return Err(self.refusal_ahead(&path).map_or(Errno::NOENT.into(), ResolveError::Denied)),
            }
        }
        self.resolver.decide(&self.dir, Kind::Dir, Access::Read).map(drop).map_err(ResolveError::Denied)?;
        let stat = self.resolver.workspace.entry(&self.dir)?.stat()?;
        Ok(Found { path: std::mem::take(&mut self.dir), stat, wants_dir: self.wants_dir })
    }

    /// Looks at `name` in the directory reached. What the file system says of it is passed on only if it is in view.
    fn step(&self, name: &str) -> Result<(String, Option<Stat>), ResolveError> {
        let (path, stat) = self.spelled_on_disk(name);
        let absent = matches!(stat, Ok(None));
        if self.typed && absent && path::starts_elsewhere(&path, !self.ahead.is_empty()) {
            return Err(outside());
        }
        let kind = match &stat {
            Ok(Some(stat)) => type_of(stat).into(),
            _ if !self.ahead.is_empty() || self.wants_dir => Kind::Dir,
            _ if self.access == Access::Write => Kind::File,
            _ => Kind::Either,
        };
        let Some(refusal) = self.resolver.decide(&path, kind, Access::Read).err() else { return Ok((path, stat?)) };
        // A C library finds the workspace at `/`, and looks there for `/etc/localtime` and the like on its own.
        if absent && !self.typed && self.access == Access::Read && !self.guarded_ahead(&path) {
            return Err(Errno::NOENT.into());
        }
        Err(ResolveError::Denied(self.refusal_ahead(&path).unwrap_or(refusal)))
    }

    /// A name that was typed finds the entry in whichever Unicode normal form it was saved.
    fn spelled_on_disk(&self, name: &str) -> (String, Result<Option<Stat>, Errno>) {
        let look = |name: &str| {
            let path = path::join(&self.dir, name);
            let stat = if path.len() < MAX_PATH {
                self.resolver.workspace.entry(&path).and_then(|entry| entry.stat())
            } else {
                Err(Errno::NAMETOOLONG)
            };
            (path, stat)
        };
        let exact = look(name);
        if !self.typed || !matches!(exact.1, Ok(None)) {
            return exact;
        }
        let others = path::respellings(name);
        others.iter().map(|other| look(other)).find(|(_, stat)| matches!(stat, Ok(Some(_)))).unwrap_or(exact)
    }

    fn follow(&mut self, link: &str) -> Result<(), ResolveError> {
        // Other programs know the target by the link's name too, so a rule for that name holds on this way to it.
        if self.guarded_ahead(link)
            && let Some(refusal) = self.refusal_ahead(link)
        {
            return Err(ResolveError::Denied(refusal));
        }
        self.links += 1;
        if self.links > MAX_LINKS {
            return Err(Errno::LOOP.into());
        }
        // What lies behind a link has the link's labels too.
        if self.access == Access::Read {
            self.resolver.pass_read(link, Extent::FileMetadata).map_err(ResolveError::Failed)?;
        }
        let target = self.resolver.workspace.entry(link)?.read_link()?;
        let mut relative = target.as_str();
        if target.starts_with('/') {
            relative = self.resolver.beneath_root(&target)?;
            self.dir.clear();
        }
        self.wants_dir |= self.ahead.is_empty() && path::wants_dir(&target);
        self.ahead.extend(path::names(relative).rev().map(str::to_owned));
        Ok(())
    }

    /// Where the rest of the path would lead from `from` if it held no link.
    fn aim(&self, from: &str) -> Option<String> {
        path::as_written(from, self.ahead.iter().rev().map(String::as_str))
    }

    fn guarded_ahead(&self, from: &str) -> bool {
        let rules = &self.resolver.workspace.rules;
        self.aim(from).is_some_and(|aim| {
            let (aim, writes) = (aim.as_ref(), self.access == Access::Write);
            [false, true]
                .into_iter()
                .any(|is_dir| rules.is_hidden(aim, is_dir) || (writes && rules.is_protected(aim, is_dir)))
        })
    }

    /// The denial that the whole path would meet. An attempt is logged even when it breaks off on the way.
    fn refusal_ahead(&self, from: &str) -> Option<Refusal> {
        let Some(aim) = self.aim(from) else { return Some(Refusal::outside()) };
        self.resolver.decide(&aim, if self.wants_dir { Kind::Dir } else { Kind::File }, self.access).err()
    }
}
