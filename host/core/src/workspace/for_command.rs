//! The operations that a command needs of its view beyond those of a component: modes, named pipes and descriptors.
//!
//! Each resolves and decides as the others do. The command's one `effect` record covers them all.

use std::fs::File;
use std::os::fd::OwnedFd;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat, Timespec, Timestamps};
use rustix::io::Errno;
use toolmoat_policy::DenialKind;
use toolmoat_policy::workspace::Access;

use super::beneath::{NO_WAIT, by_descriptor, type_of};
use super::draft::Draft;
use super::error::{FsError, Result};
use super::path::Name;
use super::resolve::{Last, ResolveError};
use super::resolver::Kind;
use super::view::View;

/// The host reads git's configuration to learn what to protect, and would take one that it cannot reach for none.
const STAYS_READABLE: &str = "leads to protected files, so its owner must stay able to list and enter it";

/// What came of a command's attempt to open a file for reading.
pub(crate) enum Read {
    /// A regular file or a named pipe.
    Opened(OwnedFd),
    /// The entry is hidden. Nothing has been logged. `is_file` says that it is a regular file, at the path as written.
    Hidden { is_file: bool },
    /// A directory or a device, which the kernel judges.
    Other,
}

impl View {
    /// Opens what `name` reaches for reading.
    pub(crate) fn read_for_command(&self, name: Name<'_>, last: Last) -> Result<Read> {
        let resolver = self.resolver();
        let error = match resolver.try_resolve(name, last, Access::Read) {
            Ok(found) => {
                return match type_of(found.existing()?) {
                    FileType::RegularFile | FileType::Fifo => {
                        self.open_plain(&found.path, OFlags::RDONLY).map(Read::Opened)
                    }
                    FileType::Symlink => Err(Errno::LOOP.into()),
                    _ => Ok(Read::Other),
                };
            }
            Err(error) => error,
        };
        let (ResolveError::Denied(refusal) | ResolveError::DeniedPastLink(refusal)) = &error else {
            return Err(resolver.report(name, error));
        };
        if refusal.kind == DenialKind::OutsideWorkspace {
            return Err(resolver.report(name, error));
        }
        // Programs look for many files that would be hidden if they existed, and expect to hear that they do not.
        match self.first_refused(name)? {
            (Some(FileType::Directory), true) => Ok(Read::Other),
            (None, _) => Err(Errno::NOENT.into()),
            (Some(kind), is_last) if refusal.kind == DenialKind::Hidden => {
                Ok(Read::Hidden { is_file: is_last && kind == FileType::RegularFile })
            }
            _ => Err(resolver.report(name, error)),
        }
    }

    /// The type of the first entry on the way to `name` that is absent or out of view, and whether it is the last.
    fn first_refused(&self, name: Name<'_>) -> Result<(Option<FileType>, bool)> {
        let mut dir = String::new();
        for end in name.path.match_indices('/').map(|(end, _)| end).chain([name.path.len()]) {
            let (reached, is_last) = (&name.path[..end], end == name.path.len());
            match self.resolver().try_resolve(Name::at("", reached), Last::Follow, Access::Read) {
                Ok(found) if found.stat.is_some() => dir = found.path,
                Ok(_) | Err(ResolveError::Failed(_)) => break,
                Err(_) => {
                    let path = super::path::join(&dir, reached.rsplit('/').next().unwrap_or(reached));
                    return Ok((self.workspace.entry(&path)?.stat()?.as_ref().map(type_of), is_last));
                }
            }
        }
        Ok((None, false))
    }

    /// Logs the denial of a read that gave [`Read::Hidden`].
    pub(crate) fn refuse_hidden(&self, name: Name<'_>) -> FsError {
        self.resolver().resolve(name, Last::Follow, Access::Read).err().unwrap_or(Errno::ACCESS.into())
    }

    /// Opens a hidden file all the same, for the host to look at. `path` holds plain names.
    pub(crate) fn open_hidden(&self, path: &str) -> Result<File> {
        self.open_plain(path, OFlags::RDONLY).map(File::from)
    }

    /// Opens a regular file or a named pipe. Anything else might have taken its name since it was looked at.
    fn open_plain(&self, path: &str, flags: OFlags) -> Result<OwnedFd> {
        let file = self.workspace.open_entry(path, flags | NO_WAIT)?;
        match type_of(&rustix::fs::fstat(&file)?) {
            FileType::RegularFile | FileType::Fifo => Ok(file),
            _ => Err(FsError::Special),
        }
    }

    /// Opens a file to change it, with the access mode, `O_CREAT`, `O_EXCL` and `O_TRUNC` of `flags`.
    pub(crate) fn write_for_command(&self, name: Name<'_>, last: Last, flags: OFlags, mode: Mode) -> Result<OwnedFd> {
        let _lock = self.write_lock()?;
        let (access, create) = (flags & (OFlags::WRONLY | OFlags::RDWR), flags.contains(OFlags::CREATE));
        let found = self.resolver().resolve(name, last, Access::Write)?;
        match found.file_type() {
            Some(_) if create && flags.contains(OFlags::EXCL) => return Err(Errno::EXIST.into()),
            Some(FileType::Directory) => return Err(Errno::ISDIR.into()),
            // `flock FILE` opens it so.
            Some(FileType::RegularFile) if access.is_empty() && !flags.contains(OFlags::TRUNC) => {
                return self.open_plain(&found.path, access);
            }
            None if !create => return Err(Errno::NOENT.into()),
            None if found.wants_dir => return Err(Errno::ISDIR.into()),
            _ => {}
        }
        let path = self.audit_write(self.permit(name, &found.path, Kind::File)?)?;
        let Some(stat) = &found.stat else {
            let entry = self.workspace.entry(path)?;
            let flags = access | NO_WAIT | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
            let file = rustix::fs::openat(entry.dir(), entry.name, flags, mode)?;
            if is_narrowed(&rustix::fs::fstat(&file)?, mode) {
                let _ = rustix::fs::fchmod(&file, mode);
            }
            return Ok(file);
        };
        if type_of(stat) != FileType::Fifo {
            self.check_writable_in_place(name, stat)?;
        }
        let file = self.open_plain(path, if access.is_empty() { OFlags::RDWR } else { access })?;
        let stat = rustix::fs::fstat(&file)?;
        if type_of(&stat) != FileType::Fifo {
            self.check_writable_in_place(name, &stat)?;
            if flags.contains(OFlags::TRUNC) {
                rustix::fs::ftruncate(&file, 0)?;
            }
        }
        Ok(file)
    }

    /// Creates a directory, or else a named pipe.
    pub(crate) fn create_for_command(&self, name: Name<'_>, is_dir: bool, mode: Mode) -> Result<()> {
        // `mkdir -p` asks for every directory on its way, and those that it can see already need no grant.
        if self.resolver().try_resolve(name, Last::Keep, Access::Read).is_ok_and(|found| found.stat.is_some()) {
            return Err(Errno::EXIST.into());
        }
        let _lock = self.write_lock()?;
        let found = self.resolver().resolve(name, Last::Keep, Access::Write)?;
        let path =
            self.audit_write(self.permit(name, &found.path, if is_dir { Kind::Dir } else { Kind::Either })?)?;
        let entry = self.workspace.entry(path)?;
        match is_dir {
            true => rustix::fs::mkdirat(entry.dir(), entry.name, mode)?,
            #[cfg(target_os = "linux")]
            false => rustix::fs::mknodat(entry.dir(), entry.name, FileType::Fifo, mode, 0)?,
            #[cfg(not(target_os = "linux"))]
            false => return Err(Errno::NOTSUP.into()),
        }
        if let Some(made) = entry.stat()?.filter(|made| is_narrowed(made, mode)) {
            let _ = self.chmod(name, path, Mode::from_raw_mode(made.st_mode) | mode);
        }
        Ok(())
    }

    /// Whether nothing has the name, so that there is nothing to refuse in removing it.
    pub(crate) fn is_absent(&self, name: Name<'_>) -> bool {
        match self.resolver().try_resolve(name, Last::Keep, Access::Read) {
            Ok(found) => found.stat.is_none(),
            Err(ResolveError::Failed(error)) => matches!(error, FsError::Os(Errno::NOENT)),
            Err(_) => false,
        }
    }

    /// Sets the mode of the entry that `name` reaches.
    pub(crate) fn set_mode(&self, name: Name<'_>, mode: Mode) -> Result<()> {
        let _lock = self.write_lock()?;
        let found = self.resolver().resolve(name, Last::Follow, Access::Write)?;
        let stat = found.existing()?;
        // Package managers set the mode that a program already has, whether or not they may change it.
        if Mode::from_raw_mode(stat.st_mode) == mode {
            return Ok(());
        }
        let path = self.audit_write(self.permit(name, &found.path, type_of(stat).into())?)?;
        let host_looks_inside = || path.is_empty() || self.workspace.rules.leads_to_guarded(path.as_ref());
        if type_of(stat) == FileType::Directory && !mode.contains(Mode::RUSR | Mode::XUSR) && host_looks_inside() {
            return Err(self.resolver().refuse(name, DenialKind::Protected, STAYS_READABLE));
        }
        self.chmod(name, path, mode)
    }

    /// Goes by a descriptor, as `fchmodat` would follow a link that has just taken the name.
    #[expect(clippy::disallowed_methods, reason = "the path names a descriptor that is held")]
    fn chmod(&self, name: Name<'_>, path: &str, mode: Mode) -> Result<()> {
        let entry = self.locate_in_place(name, path)?;
        Ok(rustix::fs::chmod(by_descriptor(&entry), mode)?)
    }

    /// Sets the times of the entry that `name` reaches, which need not be readable.
    pub(crate) fn set_times_for_command(&self, name: Name<'_>, last: Last, times: &Timestamps) -> Result<()> {
        let found = self.resolver().resolve(name, last, Access::Write)?;
        let path = self.audit_write(self.permit(name, &found.path, type_of(found.existing()?).into())?)?;
        let entry = self.locate_in_place(name, path)?;
        Ok(rustix::fs::utimensat(rustix::fs::CWD, by_descriptor(&entry), times, AtFlags::empty())?)
    }

    /// Holds the entry at `path` in order to change its metadata.
    fn locate_in_place(&self, name: Name<'_>, path: &str) -> Result<OwnedFd> {
        #[cfg(target_os = "linux")]
        let entry = self.workspace.open_entry(path, OFlags::PATH)?;
        #[cfg(not(target_os = "linux"))]
        let entry = self.workspace.open_entry(path, NO_WAIT)?;
        let stat = rustix::fs::fstat(&entry)?;
        if !matches!(type_of(&stat), FileType::Directory | FileType::Symlink | FileType::Fifo) {
            self.check_writable_in_place(name, &stat)?;
        }
        Ok(entry)
    }

    /// Replaces the regular file at `name` with the unnamed file `spare`, which gets its contents, mode and times.
    pub(crate) fn reinstall(&self, name: Name<'_>, spare: &File) -> Result<()> {
        let found = self.resolver().resolve(name, Last::Keep, Access::Write)?;
        let permit = self.permit(name, &found.path, Kind::File)?;
        let mut file = File::from(self.open_plain(&found.path, OFlags::RDONLY)?);
        let stat = rustix::fs::fstat(&file)?;
        if type_of(&stat) != FileType::RegularFile {
            return Err(FsError::Special);
        }
        std::io::copy(&mut file, &mut &*spare)?;
        rustix::fs::fchmod(spare, Mode::from_raw_mode(stat.st_mode & 0o777))?;
        rustix::fs::futimens(spare, &times_of(&stat))?;

        let _lock = self.write_lock()?;
        let entry = self.workspace.entry(self.audit_write(permit)?)?;
        let identity = |stat: &Stat| (stat.st_ino, stat.st_size, times_of(stat).last_modification);
        if entry.stat()?.as_ref().map(identity) != Some(identity(&stat)) {
            return Err(Errno::TXTBSY.into());
        }
        Draft::adopt(&entry, spare.try_clone()?).publish()
    }
}

/// Whether the host's own umask took bits from a new entry that the command's left it.
fn is_narrowed(made: &Stat, mode: Mode) -> bool {
    !Mode::from_raw_mode(made.st_mode).contains(mode)
}

fn times_of(stat: &Stat) -> Timestamps {
    Timestamps {
        last_access: Timespec { tv_sec: stat.st_atime as _, tv_nsec: stat.st_atime_nsec as _ },
        last_modification: Timespec { tv_sec: stat.st_mtime as _, tv_nsec: stat.st_mtime_nsec as _ },
    }
}
