//! Opens regular files and directories, and nothing else.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use rustix::fs::{FileType, OFlags, Stat};
use rustix::io::Errno;
use toolmoat_policy::workspace::Access;

use super::beneath::{self, LIST, NO_WAIT, type_of};
use super::budget::HandleSlot;
use super::error::{FsError, Result};
use super::file::OpenFile;
use super::path::{self, Name};
use super::resolve::{Found, Last};
use super::resolver::{Kind, Resolver};
use super::view::View;
use crate::gate::Extent;

const WRITE: &str = "let the tool write to this file in place; what it will write is not known";
const EMPTY_AND_WRITE: &str = "empty this file and let the tool write to it; what it will write is not known";

/// An entry that was opened for reading.
pub enum Opened {
    /// A regular file.
    File(OpenFile),
    /// A directory, as its real path. A handle of the kernel's would follow the directory when it is moved, to a place
    /// where other rules hold than those that its path says.
    Dir(String, HandleSlot),
}

/// An open entry and its real path.
struct Handle {
    fd: OwnedFd,
    path: String,
    /// `None` for a directory.
    stat: Option<Stat>,
}

/// How a file is opened in order to change it.
#[derive(Clone, Copy)]
pub struct Intent {
    /// An absent file is created.
    pub create: bool,
    /// A file that exists is refused.
    pub exclusive: bool,
    /// The file is emptied.
    pub truncate: bool,
    /// The tool may also read the file.
    pub read: bool,
}

impl Resolver<'_> {
    /// Opens a file or a directory for reading, and takes that through the gate.
    fn open(self, name: Name<'_>, last: Last, only_dir: bool) -> Result<Handle> {
        let handle = self.open_visible(name, last, only_dir)?;
        self.pass_read(&handle.path, if handle.stat.is_some() { Extent::Contents } else { Extent::DirMetadata })?;
        Ok(handle)
    }

    /// With no link on the way, this takes one `openat2` and one `fstat`.
    fn open_visible(self, name: Name<'_>, last: Last, only_dir: bool) -> Result<Handle> {
        let only_dir = only_dir || name.wants_dir();
        let (dir, relative) = self.start(name).map_err(|error| self.report(name, error))?;
        if let Some(path) = path::plain(dir, relative)
            && self.is_visible(&path, if only_dir { Kind::Dir } else { Kind::File })
        {
            match self.workspace.open_entry(&path, if only_dir { LIST } else { OFlags::RDONLY | NO_WAIT }) {
                Ok(fd) if only_dir => return Ok(Handle { fd, path, stat: None }),
                Ok(fd) => return self.admit(name, fd, path),
                Err(Errno::NOENT) if !name.typed && self.is_visible(&path, Kind::Either) => {
                    return Err(Errno::NOENT.into());
                }
                Err(_) => {}
            }
        }
        let found = self.resolve(name, last, Access::Read)?;
        match type_of(found.existing()?) {
            FileType::Directory => {
                Ok(Handle { fd: self.workspace.open_dir(&found.path)?, path: found.path, stat: None })
            }
            FileType::Symlink => Err(Errno::LOOP.into()),
            _ if only_dir => self.pass_read(&found.path, Extent::FileMetadata).and(Err(Errno::NOTDIR.into())),
            FileType::RegularFile => {
                self.admit(name, self.workspace.open_entry(&found.path, OFlags::RDONLY | NO_WAIT)?, found.path)
            }
            _ => Err(FsError::Special),
        }
    }

    /// Goes by the type of what was really opened. `path` has been judged as a file's.
    fn admit(self, name: Name<'_>, fd: OwnedFd, path: String) -> Result<Handle> {
        let stat = rustix::fs::fstat(&fd)?;
        match type_of(&stat) {
            FileType::RegularFile => Ok(Handle { fd, path, stat: Some(stat) }),
            FileType::Directory => match self.decide(&path, Kind::Dir, Access::Read) {
                Ok(_) => Ok(Handle { fd, path, stat: None }),
                Err(refusal) => Err(self.deny(name, refusal)),
            },
            _ => Err(FsError::Special),
        }
    }
}

impl View {
    /// Opens a regular file or a directory for reading.
    pub fn open(self: &Arc<Self>, name: Name<'_>, last: Last, only_dir: bool) -> Result<Opened> {
        let slot = self.handle_slot()?;
        let Handle { fd, path, stat } = self.resolver().open(name, last, only_dir)?;
        Ok(match stat {
            Some(stat) => Opened::File(OpenFile::new(self.clone(), slot, fd.into(), path, &stat)),
            None => Opened::Dir(path, slot),
        })
    }

    /// Opens a regular file for reading. It takes none of the call's handles.
    pub fn open_file(&self, name: Name<'_>) -> Result<(File, Stat)> {
        let handle = self.resolver().open(name, Last::Follow, false)?;
        Ok((handle.fd.into(), handle.stat.ok_or(Errno::ISDIR)?))
    }

    /// The real path of the directory that `name` reaches, which is empty for the root.
    pub fn locate_dir(&self, name: Name<'_>) -> Result<String> {
        Ok(self.resolver().open(name, Last::Follow, true)?.path)
    }

    /// Opens a directory by the real path that [`open`](Self::open) gave.
    pub fn reopen_dir(&self, path: &str) -> Result<OwnedFd> {
        Ok(self.workspace.open_dir(path)?)
    }

    /// The real path and the metadata of whatever `name` reaches.
    pub fn metadata(&self, name: Name<'_>, last: Last) -> Result<Found> {
        let found = self.resolver().resolve(name, last, Access::Read)?;
        self.resolver().pass_read(&found.path, Kind::from(type_of(found.existing()?)).metadata())?;
        Ok(found)
    }

    /// Opens a file to write it in place.
    pub fn open_to_write(self: &Arc<Self>, name: Name<'_>, last: Last, intent: Intent) -> Result<OpenFile> {
        self.locked(|approved| {
            let slot = self.handle_slot()?;
            let found =
                self.resolver().resolve(name, if intent.exclusive { Last::Keep } else { last }, Access::Write)?;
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

            if intent.read && !intent.truncate && found.stat.is_some() {
                self.resolver().pass_read(&found.path, Extent::Contents)?;
            }
            let path = self.audit_approved(approved, permit, if intent.truncate { EMPTY_AND_WRITE } else { WRITE })?;
            let mut flags = NO_WAIT;
            flags.set(OFlags::CREATE, intent.create);
            flags.set(OFlags::EXCL, intent.exclusive);
            // The host reads even what the tool may not, to see whether a write would lose a credential.
            let fd = match self.workspace.open_entry(path, flags | OFlags::RDWR) {
                Err(Errno::ACCESS) => self.workspace.open_entry(path, flags | OFlags::WRONLY)?,
                opened => opened?,
            };
            let stat = rustix::fs::fstat(&fd)?;
            self.check_writable_in_place(name, &stat)?;
            let file = OpenFile::new(self.clone(), slot, fd.into(), path.to_owned(), &stat).not_yet_read();
            if intent.truncate && beneath::size_of_file(&stat) > 0 {
                file.set_size(0)?;
            }
            Ok(file)
        })
    }
}
