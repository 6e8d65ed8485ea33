//! Creates and removes names, and sets times. Each takes its turn, resolves, decides, audits and then acts.

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Timestamps};
use rustix::io::Errno;
use toolmoat_policy::workspace::Access;

use super::beneath::{WARY, type_of};
use super::fault::{Fault, Result};
use super::file::OpenFile;
use super::path::Name;
use super::resolve::Last;
use super::view::{Kind, View};

impl View {
    pub(super) fn create_directory(&self, name: Name<'_>) -> Result<()> {
        // `mkdir -p` asks for every directory on its way, and those that it can see already need no grant.
        if self.sight().look(name, Last::Keep, Access::Read).is_ok_and(|found| found.stat.is_some()) {
            return Err(Errno::EXIST.into());
        }
        let _turn = self.take_turn()?;
        let found = self.sight().resolve(name, Last::Keep, Access::Write)?;
        let path = self.announce(self.permit(name, &found.path, Kind::Dir)?)?;
        let entry = self.shared.entry(path)?;
        Ok(rustix::fs::mkdirat(entry.dir(), entry.name, Mode::from_raw_mode(0o777))?)
    }

    /// Removes an empty directory, or else any other entry. A link goes, and its target stays.
    pub(super) fn remove(&self, name: Name<'_>, directory: bool) -> Result<()> {
        let _turn = self.take_turn()?;
        let found = self.sight().resolve(name, Last::Keep, Access::Write)?;
        let kind = found.file_type().map_or(if directory { Kind::Dir } else { Kind::File }, Kind::from);
        let permit = self.permit(name, &found.path, kind)?;
        match (type_of(found.existing()?) == FileType::Directory, directory) {
            (true, false) => return Err(Errno::ISDIR.into()),
            (false, true) => return Err(Errno::NOTDIR.into()),
            _ if found.path.is_empty() => return Err(Errno::INVAL.into()),
            _ => {}
        }
        let path = self.announce(permit)?;
        let entry = self.shared.entry(path)?;
        let flags = if directory { AtFlags::REMOVEDIR } else { AtFlags::empty() };
        Ok(rustix::fs::unlinkat(entry.dir(), entry.name, flags)?)
    }

    /// Gives a regular file a second name. Both must be writable, since either one changes the file.
    pub(super) fn hard_link(&self, old: Name<'_>, last: Last, new: Name<'_>) -> Result<()> {
        let _turn = self.take_turn()?;
        let source = self.sight().resolve(old, last, Access::Write)?;
        let source_permit = self.permit(old, &source.path, source.file_type().map_or(Kind::File, Kind::from))?;
        let place = self.sight().resolve(new, Last::Keep, Access::Write)?;
        let permit = self.permit(new, &place.path, Kind::File)?;
        if type_of(source.existing()?) != FileType::RegularFile {
            return Err(Fault::Special);
        } else if place.stat.is_some() {
            return Err(Errno::EXIST.into());
        } else if place.wants_dir {
            return Err(Errno::NOENT.into());
        }
        let (from, to) = (self.announce(source_permit)?, self.announce(permit)?);
        let (from, to) = (self.shared.entry(from)?, self.shared.entry(to)?);
        Ok(rustix::fs::linkat(from.dir(), from.name, to.dir(), to.name, AtFlags::empty())?)
    }

    pub(super) fn set_times(&self, name: Name<'_>, last: Last, times: &Timestamps) -> Result<()> {
        let found = self.sight().resolve(name, last, Access::Write)?;
        let permit = self.permit(name, &found.path, found.file_type().map_or(Kind::File, Kind::from))?;
        let stat = found.existing()?;
        if matches!(type_of(stat), FileType::Directory | FileType::Symlink) {
            let path = self.announce(permit)?;
            let entry = self.shared.entry(path)?;
            return Ok(rustix::fs::utimensat(entry.dir(), entry.name, times, AtFlags::SYMLINK_NOFOLLOW)?);
        }
        self.check_writable_in_place(name, stat)?;
        let file = self.shared.open_entry(self.announce(permit)?, OFlags::RDONLY | WARY)?;
        self.check_writable_in_place(name, &rustix::fs::fstat(&file)?)?;
        Ok(rustix::fs::futimens(&file, times)?)
    }

    /// A file that is open only for reading has not been judged for writing yet.
    pub(super) fn set_times_of(&self, file: &OpenFile, times: &Timestamps) -> Result<()> {
        let permit = self.permit(file.name(), &file.path, Kind::File)?;
        self.check_writable_in_place(file.name(), &file.stat()?)?;
        self.announce(permit)?;
        Ok(rustix::fs::futimens(&file.file, times)?)
    }
}
