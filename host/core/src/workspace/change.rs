//! Creates and removes names, and sets times. Each takes the write lock, resolves, decides, audits and then acts.

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Timestamps};
use rustix::io::Errno;
use toolmoat_policy::DenialKind;
use toolmoat_policy::workspace::Access;

use super::beneath::{NO_WAIT, type_of};
use super::error::{FsError, Result};
use super::file::OpenFile;
use super::path::Name;
use super::resolve::{Found, Last};
use super::resolver::Kind;
use super::view::View;
use crate::gate::Extent;

const ESCAPES_APPROVAL: &str = "would be a second name for a file whose changes a person approves; copy the file";
const SET_TIMES: &str = "set the times at which it was last read and changed";

impl View {
    /// Creates one directory.
    pub fn create_directory(&self, name: Name<'_>) -> Result<()> {
        // `mkdir -p` asks for every directory on its way, and those that it can see already need no grant.
        if let Ok(Found { path, stat: Some(stat), .. }) = self.resolver().try_resolve(name, Last::Keep, Access::Read) {
            self.resolver().pass_read(&path, Kind::from(type_of(&stat)).metadata())?;
            return Err(Errno::EXIST.into());
        }
        self.locked(|approved| {
            let found = self.resolver().resolve(name, Last::Keep, Access::Write)?;
            let path =
                self.audit_approved(approved, self.permit(name, &found.path, Kind::Dir)?, "create this directory")?;
            let entry = self.workspace.entry(path)?;
            Ok(rustix::fs::mkdirat(entry.dir(), entry.name, Mode::from_raw_mode(0o777))?)
        })
    }

    /// Removes an empty directory, or else any other entry. A link goes, and its target stays.
    pub fn remove(&self, name: Name<'_>, directory: bool) -> Result<()> {
        self.locked(|approved| {
            let found = self.resolver().resolve(name, Last::Keep, Access::Write)?;
            let kind = found.file_type().map_or(if directory { Kind::Dir } else { Kind::File }, Kind::from);
            let permit = self.permit(name, &found.path, kind)?;
            match (type_of(found.existing()?) == FileType::Directory, directory) {
                (true, false) => return Err(Errno::ISDIR.into()),
                (false, true) => return Err(Errno::NOTDIR.into()),
                _ if found.path.is_empty() => return Err(Errno::INVAL.into()),
                _ => {}
            }
            let words = if directory { "delete this empty directory" } else { "delete this file" };
            let path = self.audit_approved(approved, permit, words)?;
            let entry = self.workspace.entry(path)?;
            let flags = if directory { AtFlags::REMOVEDIR } else { AtFlags::empty() };
            Ok(rustix::fs::unlinkat(entry.dir(), entry.name, flags)?)
        })
    }

    /// Gives a regular file a second name. Both must be writable, since either one changes the file.
    pub fn hard_link(&self, old: Name<'_>, last: Last, new: Name<'_>) -> Result<()> {
        self.locked(|_| {
            let source = self.resolver().resolve(old, last, Access::Write)?;
            let source_permit = self.permit(old, &source.path, source.file_type().map_or(Kind::File, Kind::from))?;
            let place = self.resolver().resolve(new, Last::Keep, Access::Write)?;
            let permit = self.permit(new, &place.path, Kind::File)?;
            if type_of(source.existing()?) != FileType::RegularFile {
                return Err(FsError::Special);
            } else if place.stat.is_some() {
                return Err(Errno::EXIST.into());
            } else if place.wants_dir {
                return Err(Errno::NOENT.into());
            }
            // Under its new name the file may have no label.
            self.resolver().pass_read(&source.path, Extent::FileMetadata)?;
            if source_permit.asks() || permit.asks() {
                return Err(self.resolver().refuse(new, DenialKind::UnsafeLink, ESCAPES_APPROVAL));
            }
            let (from, to) = (self.audit_write(source_permit)?, self.audit_write(permit)?);
            let (from, to) = (self.workspace.entry(from)?, self.workspace.entry(to)?);
            Ok(rustix::fs::linkat(from.dir(), from.name, to.dir(), to.name, AtFlags::empty())?)
        })
    }

    /// Sets the times of the entry that `name` reaches.
    pub fn set_times(&self, name: Name<'_>, last: Last, times: &Timestamps) -> Result<()> {
        self.locked(|approved| {
            let found = self.resolver().resolve(name, last, Access::Write)?;
            let permit = self.permit(name, &found.path, found.file_type().map_or(Kind::File, Kind::from))?;
            let stat = found.existing()?;
            if matches!(type_of(stat), FileType::Directory | FileType::Symlink) {
                let path = self.audit_approved(approved, permit, SET_TIMES)?;
                let entry = self.workspace.entry(path)?;
                return Ok(rustix::fs::utimensat(entry.dir(), entry.name, times, AtFlags::SYMLINK_NOFOLLOW)?);
            }
            self.check_writable_in_place(name, stat)?;
            let file = self
                .workspace
                .open_entry(self.audit_approved(approved, permit, SET_TIMES)?, OFlags::RDONLY | NO_WAIT)?;
            self.check_writable_in_place(name, &rustix::fs::fstat(&file)?)?;
            Ok(rustix::fs::futimens(&file, times)?)
        })
    }

    /// Sets the times of an open file. One that is open only for reading has not been judged for writing yet.
    pub fn set_times_of(&self, file: &OpenFile, times: &Timestamps) -> Result<()> {
        self.locked(|approved| {
            let permit = self.permit(file.name(), &file.path, Kind::File)?;
            self.check_writable_in_place(file.name(), &file.stat_for_host()?)?;
            self.audit_approved(approved, permit, SET_TIMES)?;
            Ok(rustix::fs::futimens(&file.file, times)?)
        })
    }
}
