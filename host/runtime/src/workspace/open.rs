//! Opens regular files and directories, and nothing else.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::fs::{FileType, OFlags, Stat};
use rustix::io::Errno;
use toolmoat_policy::workspace::Access;

use super::beneath::{self, LIST, WARY, type_of};
use super::fault::{Fault, Result};
use super::file::{OpenFile, SEVERAL_NAMES};
use super::path::{self, Name};
use super::resolve::Last;
use super::view::{Kind, Sight, View};

/// An entry that is open, with its real path.
pub(super) struct Opened {
    pub(super) fd: OwnedFd,
    pub(super) path: String,
    /// `None` for a directory.
    pub(super) stat: Option<Stat>,
}

impl Opened {
    pub(super) fn into_file(self) -> Result<(File, Stat)> {
        Ok((self.fd.into(), self.stat.ok_or(Errno::ISDIR)?))
    }
}

/// How a file is opened in order to change it.
#[derive(Clone, Copy)]
pub(super) struct Intent {
    pub(super) create: bool,
    pub(super) exclusive: bool,
    pub(super) truncate: bool,
}

impl Sight<'_> {
    /// Opens a file or a directory for reading. With no link on the way that takes one `openat2` and one `fstat`.
    pub(super) fn open(self, name: Name<'_>, last: Last, only_dir: bool) -> Result<Opened> {
        let only_dir = only_dir || name.wants_dir();
        let (dir, relative) = self.start(name).map_err(|miss| self.report(name, miss))?;
        if let Some(path) = path::plain(dir, relative)
            && self.sees(&path, if only_dir { Kind::Dir } else { Kind::File })
        {
            match self.shared.open_entry(&path, if only_dir { LIST } else { OFlags::RDONLY | WARY }) {
                Ok(fd) if only_dir => return Ok(Opened { fd, path, stat: None }),
                Ok(fd) => return self.admit(name, fd, path),
                Err(Errno::NOENT) if !name.typed && self.sees(&path, Kind::Either) => return Err(Errno::NOENT.into()),
                Err(_) => {}
            }
        }
        let found = self.resolve(name, last, Access::Read)?;
        match type_of(found.existing()?) {
            FileType::Directory => Ok(Opened { fd: self.shared.open_dir(&found.path)?, path: found.path, stat: None }),
            FileType::Symlink => Err(Errno::LOOP.into()),
            _ if only_dir => Err(Errno::NOTDIR.into()),
            FileType::RegularFile => {
                self.admit(name, self.shared.open_entry(&found.path, OFlags::RDONLY | WARY)?, found.path)
            }
            _ => Err(Fault::Special),
        }
    }

    /// Goes by the type of what was really opened. `path` has been judged as a file's.
    fn admit(self, name: Name<'_>, fd: OwnedFd, path: String) -> Result<Opened> {
        let stat = rustix::fs::fstat(&fd)?;
        match type_of(&stat) {
            FileType::RegularFile => Ok(Opened { fd, path, stat: Some(stat) }),
            FileType::Directory => match self.decide(&path, Kind::Dir, Access::Read) {
                Ok(_) => Ok(Opened { fd, path, stat: None }),
                Err(denial) => Err(self.deny(name, denial)),
            },
            _ => Err(Fault::Special),
        }
    }
}

impl View {
    /// Opens a file to write it in place.
    pub(super) fn open_to_write(self: &Arc<Self>, name: Name<'_>, last: Last, intent: Intent) -> Result<OpenFile> {
        let slot = self.slot()?;
        let _turn = self.take_turn()?;
        let found = self.sight().resolve(name, if intent.exclusive { Last::Keep } else { last }, Access::Write)?;
        match found.file_type() {
            Some(_) if intent.exclusive => return Err(Errno::EXIST.into()),
            Some(FileType::Directory) => return Err(Errno::ISDIR.into()),
            _ => {}
        }
        let permit = self.permit(name, &found.path, Kind::File)?;
        match &found.stat {
            Some(stat) => self.check_writable_in_place(name, stat)?,
            None if !intent.create => return Err(Errno::NOENT.into()),
            None if found.wants_dir => return Err(Errno::ISDIR.into()),
            None => {}
        }

        let path = self.announce(permit)?;
        let mut flags = WARY;
        flags.set(OFlags::CREATE, intent.create);
        flags.set(OFlags::EXCL, intent.exclusive);
        // The host reads even what the guest may not, to see whether a write would lose a credential.
        let fd = match self.shared.open_entry(path, flags | OFlags::RDWR) {
            Err(Errno::ACCESS) => self.shared.open_entry(path, flags | OFlags::WRONLY)?,
            opened => opened?,
        };
        let stat = rustix::fs::fstat(&fd)?;
        self.check_writable_in_place(name, &stat)?;
        let file = OpenFile::new(slot, fd.into(), path.to_owned(), &stat);
        if intent.truncate && beneath::size_of_file(&stat) > 0 {
            file.set_size(0)?;
        }
        Ok(file)
    }

    /// Another name of the same file may be hidden, protected or outside, and there is no way to find out.
    pub(super) fn check_writable_in_place(&self, name: Name<'_>, stat: &Stat) -> Result<()> {
        match type_of(stat) {
            FileType::RegularFile if stat.st_nlink > 1 => Err(self.sight().refuse(name, SEVERAL_NAMES)),
            FileType::RegularFile => Ok(()),
            FileType::Symlink => Err(Errno::LOOP.into()),
            _ => Err(Fault::Special),
        }
    }
}
