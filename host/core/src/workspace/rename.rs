//! Moves an entry. Both ends are judged, and so is everything that a directory carries along.

use std::ffi::OsStr;
use std::fs::File;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Dir, FileType, OFlags};
use rustix::io::Errno;
use toolmoat_policy::DenialKind;
use toolmoat_policy::workspace::Access;

use super::beneath::{self, LIST, NO_WAIT, size_of_file, type_of, type_of_entry};
use super::error::Result;
use super::file::read_range;
use super::markers::{self, LOSES_SECRET, MAX_WATCHED};
use super::path::{self, Name};
use super::resolve::{Found, Last};
use super::resolver::Kind;
use super::view::View;
use crate::gate::Change;
use crate::outcome::LimitKind;

/// Entries beneath a directory that is moved.
const MAX_CARRIED: u64 = 1_000_000;

const HOLDS_GUARDED: &str = "holds a hidden or protected entry, which may not be moved; move the other \
    entries one by one";
const MAKES_GUARDED: &str = "as the new name would make an entry in the directory hidden or protected; choose \
    another name";
const LINK_LEAVES: &str = "as the new name would make a link in the directory lead out of the workspace; remove the link \
    first";

const NEEDS_APPROVAL: &str =
    "can be moved only with a person's approval, which a command cannot wait for; use a file tool";

const CARRIES_UNSEEN: &str =
    "as the new name would put entries where a person approves each change; move the files one by one";

/// Which ends of a move need a person's approval.
#[derive(Clone, Copy, Default)]
struct Asks {
    leaving: bool,
    arriving: bool,
}

/// One end of a move.
#[derive(Clone, Copy)]
struct End<'a> {
    name: Name<'a>,
    path: &'a str,
}

impl View {
    /// Moves the entry `old` to `new`, in place of whatever is there.
    pub fn rename(&self, old: Name<'_>, new: Name<'_>) -> Result<()> {
        self.move_entry(old, new, true)
    }

    /// As `rename`, but unless it may `replace` it fails where `new` exists.
    pub(crate) fn move_entry(&self, old: Name<'_>, new: Name<'_>, replace: bool) -> Result<()> {
        let resolver = self.resolver();
        self.locked(|approved| {
            let source = resolver.resolve(old, Last::Keep, Access::Write)?;
            let kind = source.file_type().map_or(Kind::File, Kind::from);
            let leave = self.permit(old, &source.path, kind)?;
            let place = resolver.resolve(new, Last::Keep, Access::Write)?;
            let arrive = self.permit(new, &place.path, kind)?;
            if let Some(displaced) = place.file_type() {
                drop(self.permit(new, &place.path, displaced.into())?);
            }

            let (from, to) = (End { name: old, path: &source.path }, End { name: new, path: &place.path });
            let mut asks = Asks { leaving: leave.asks(), arriving: arrive.asks() };
            let mut words = format!("move it to {:?}", to.path);
            match type_of(source.existing()?) {
                _ if !replace && place.stat.is_some() => return Err(Errno::EXIST.into()),
                _ if from.path.is_empty() || to.path.is_empty() => return Err(Errno::INVAL.into()),
                FileType::Directory => {
                    let carried = self.check_carried(from, to)?;
                    if carried.arriving {
                        return Err(resolver.refuse(new, DenialKind::Protected, CARRIES_UNSEEN));
                    }
                    asks.leaving |= carried.leaving;
                }
                _ if place.wants_dir => return Err(Errno::NOTDIR.into()),
                FileType::Symlink => {
                    let target = self.workspace.entry(from.path)?.read_link()?;
                    resolver.check_new_link(new, to.path, &target)?;
                    words += &format!("; it is a link to {target:?}");
                }
                _ if self.would_lose_secret(&source, &place) => {
                    return Err(resolver.refuse(new, DenialKind::CredentialLoss, LOSES_SECRET));
                }
                _ if asks.arriving && !self.is_for_command() => {
                    return self.move_as_approved(approved, (&source, leave), (&place, arrive));
                }
                _ => {}
            }
            // Under its new name the entry may have no label.
            resolver.pass_read(from.path, kind.metadata())?;
            words += if place.stat.is_some() { ", in place of what is there" } else { "" };
            let asks = asks.leaving || asks.arriving;
            let cleared = if asks { self.clearance(approved, from.path, Change::Other(&words))? } else { None };
            if asks && cleared.is_none() {
                return Err(resolver.refuse(old, DenialKind::Protected, NEEDS_APPROVAL));
            }
            let from = self.audit_cleared(leave, cleared.as_ref())?;
            let to = self.audit_cleared(arrive, cleared.as_ref())?;
            let (from, to) = (self.workspace.entry(from)?, self.workspace.entry(to)?);
            // Other programs take no write lock. A file system that knows no flags answers `EINVAL`.
            #[cfg(target_os = "linux")]
            if !replace {
                match rustix::fs::renameat_with(
                    from.dir(),
                    from.name,
                    to.dir(),
                    to.name,
                    rustix::fs::RenameFlags::NOREPLACE,
                ) {
                    Err(Errno::INVAL) => {}
                    renamed => return Ok(renamed?),
                }
            }
            Ok(rustix::fs::renameat(from.dir(), from.name, to.dir(), to.name)?)
        })
    }

    /// Judges each entry beneath a directory by its old path and by its new one. It holds one directory open at a time.
    /// Says whether any of them needs approval.
    fn check_carried(&self, from: End<'_>, to: End<'_>) -> Result<Asks> {
        let mut unread = vec![PathBuf::new()];
        let (mut count, mut asks) = (0, Asks::default());
        while let Some(inner) = unread.pop() {
            let path: PathBuf = Path::new(from.path).iter().chain(&inner).collect();
            let mut dir = Dir::new(beneath::open(self.workspace.root(), &path, LIST)?)?;
            while let Some(entry) = dir.read().transpose()? {
                let name = entry.file_name();
                if name == c"." || name == c".." {
                    continue;
                }
                self.context().check()?;
                count += 1;
                if count > MAX_CARRIED {
                    let message = format!("a directory that is moved may hold {MAX_CARRIED} entries");
                    return Err(self.budget.exceeded(LimitKind::Resources, message));
                }
                let Some(file_type) = type_of_entry(&dir, &entry)? else { continue };
                let inner = inner.join(OsStr::from_bytes(name.to_bytes()));
                let target =
                    (file_type == FileType::Symlink).then(|| rustix::fs::readlinkat(dir.fd()?, name, Vec::new()));
                let target = target.transpose()?.map(|target| target.to_string_lossy().into_owned());
                let own =
                    self.check_carried_entry(from, to, &inner.to_string_lossy(), file_type.into(), target.as_deref())?;
                asks = Asks { leaving: asks.leaving || own.leaving, arriving: asks.arriving || own.arriving };
                if file_type == FileType::Directory {
                    unread.push(inner);
                }
            }
        }
        Ok(asks)
    }

    /// `target` is that of a link. The denials name no entry, since it may be a hidden one.
    fn check_carried_entry(
        &self,
        from: End<'_>,
        to: End<'_>,
        inner: &str,
        kind: Kind,
        target: Option<&str>,
    ) -> Result<Asks> {
        let resolver = self.resolver();
        let (old, new) = (path::join(from.path, inner), path::join(to.path, inner));
        let asks = |path, name, why| match resolver.decide(path, kind, Access::Write) {
            Ok(permit) => Ok(permit.asks()),
            Err(refusal) => Err(resolver.refuse(name, refusal.kind, why)),
        };
        let asks =
            Asks { leaving: asks(&old, from.name, HOLDS_GUARDED)?, arriving: asks(&new, to.name, MAKES_GUARDED)? };
        resolver.pass_read(&old, kind.metadata())?;
        let Some(target) = target else { return Ok(asks) };
        let stays = |link| path::as_written(path::parent(link), path::names(target)).is_some();
        if !target.starts_with('/') && stays(&old) && !stays(&new) {
            return Err(resolver.refuse(to.name, DenialKind::UnsafeLink, LINK_LEAVES));
        }
        resolver.check_link_name(to.name, &new).map(|()| asks)
    }

    /// Whether the move would put a marker where a credential is.
    /// Writing a copy and moving it over the original is how careful programs save.
    fn would_lose_secret(&self, source: &Found, place: &Found) -> bool {
        let read = |found: &Found| {
            let size = size_of_file(found.stat.as_ref().filter(|stat| type_of(stat) == FileType::RegularFile)?);
            let file = (size <= MAX_WATCHED)
                .then(|| self.workspace.open_entry(&found.path, OFlags::RDONLY | NO_WAIT).ok())??;
            read_range(&File::from(file), 0, size).ok()
        };
        let new = place.stat.and_then(|_| read(source)).filter(|new| markers::has_marker(new));
        new.is_some_and(|new| {
            read(place).is_some_and(|old| markers::loses_secret(self.context().redactor(), &old, &new))
        })
    }
}
