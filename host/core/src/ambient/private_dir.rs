//! A directory that only this user can change, held by its handle.

use std::fs::{DirBuilder, File};
use std::io::{self, Write};
use std::os::unix::fs::{DirBuilderExt, MetadataExt};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, Mode, OFlags};

/// An open directory that no other user can write to.
pub struct PrivateDir {
    path: PathBuf,
    handle: File,
}

impl PrivateDir {
    /// Opens the directory, making it if need be. One that another user could have written to is refused.
    pub fn open(path: &Path) -> io::Result<Self> {
        DirBuilder::new().recursive(true).mode(0o700).create(path)?;
        Ok(Self { path: path.to_owned(), handle: private(File::open(path)?)? })
    }

    /// Opens a file in it for reading. One that another user could have written is refused.
    pub fn file(&self, name: &str) -> io::Result<File> {
        let flags = OFlags::RDONLY | OFlags::NOFOLLOW | OFlags::NONBLOCK | OFlags::CLOEXEC;
        private(rustix::fs::openat(&self.handle, name, flags, Mode::empty())?.into())
    }

    /// Opens a file in it for reading and writing, and makes it if need be.
    pub fn open_or_create(&self, name: &str) -> io::Result<File> {
        let flags = OFlags::RDWR | OFlags::CREATE | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        private(rustix::fs::openat(&self.handle, name, flags, Mode::RUSR | Mode::WUSR)?.into())
    }

    /// The names of its entries.
    pub fn names(&self) -> io::Result<Vec<String>> {
        std::fs::read_dir(&self.path)?.map(|entry| Ok(entry?.file_name().to_string_lossy().into_owned())).collect()
    }

    /// Removes a file from it.
    pub fn remove(&self, name: &str) -> io::Result<()> {
        Ok(rustix::fs::unlinkat(&self.handle, name, AtFlags::empty())?)
    }

    /// Writes a file in it. Readers see the old file or the new one, never a part.
    pub fn replace(&self, name: &str, contents: &[u8]) -> io::Result<()> {
        let mut file = tempfile::NamedTempFile::new_in(&self.path)?;
        file.write_all(contents)?;
        // Into the directory that is held, so that this fails if that was deleted, and reads would not see the file.
        rustix::fs::renameat(CWD, file.path(), &self.handle, name)?;
        file.disable_cleanup(true);
        Ok(())
    }
}

fn private(file: File) -> io::Result<File> {
    let metadata = file.metadata()?;
    if metadata.uid() != rustix::process::geteuid().as_raw() || metadata.mode() & 0o022 != 0 {
        return Err(io::Error::new(io::ErrorKind::PermissionDenied, "another user can write to it"));
    }
    Ok(file)
}
