//! The directory in which commands run, held by its handle.

use std::ffi::CStr;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, RawDir, ResolveFlags};
use rustix::io::{Errno, Result};

use crate::marks::{Kind, Marks};

type MarkEntry = dyn Fn(&Path, Kind) -> Marks + Send + Sync;

/// The directory in which commands run, and the function that marks its entries.
pub struct Workspace {
    root: File,
    pub path: PathBuf,
    pub marks: Box<MarkEntry>,
}

impl Workspace {
    pub fn new(root: File, path: PathBuf, marks: Box<MarkEntry>) -> Self {
        Self { root, path, marks }
    }

    pub fn root(&self) -> BorrowedFd<'_> {
        self.root.as_fd()
    }

    /// The absolute form of a path from the root.
    pub fn absolute(&self, path: &Path) -> PathBuf {
        self.path.components().chain(path.components()).collect()
    }

    /// `path` from the root if it is inside the workspace, and otherwise as it is.
    pub fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        let path = path.strip_prefix(&self.path).unwrap_or(path);
        if path.as_os_str().is_empty() { Path::new(".") } else { path }
    }

    /// The entry itself, for naming it to the kernel.
    pub fn locate(&self, path: &Path) -> Result<OwnedFd> {
        self.open(path, OFlags::PATH)
    }

    pub fn open_dir(&self, path: &Path) -> Result<OwnedFd> {
        self.open(path, OFlags::RDONLY | OFlags::DIRECTORY)
    }

    pub fn kind_of(&self, path: &Path) -> Result<Kind> {
        Ok(kind(FileType::from_raw_mode(rustix::fs::fstat(self.locate(path)?)?.st_mode)))
    }

    /// Whether there is a link on the way to `path` from the root, or at its end.
    pub fn passes_link(&self, path: &Path) -> bool {
        let (flags, bounds) = (OFlags::PATH | OFlags::CLOEXEC, ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS);
        matches!(rustix::fs::openat2(self.root(), path, flags, Mode::empty(), bounds), Err(Errno::LOOP))
    }

    /// Follows no link. A path inside the workspace, or from its root, is resolved beneath the handle.
    fn open(&self, path: &Path, flags: OFlags) -> Result<OwnedFd> {
        let path = self.relative(path);
        let (dir, bound) =
            if path.is_absolute() { (CWD, ResolveFlags::empty()) } else { (self.root(), ResolveFlags::BENEATH) };
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        rustix::fs::openat2(dir, path, flags, Mode::empty(), bound | ResolveFlags::NO_SYMLINKS)
    }
}

pub fn kind(file_type: FileType) -> Kind {
    match file_type {
        FileType::Directory => Kind::Dir,
        FileType::Symlink => Kind::Link,
        _ => Kind::File,
    }
}

/// A path to the very file that `fd` holds, for the calls that take no descriptor.
pub fn by_descriptor(fd: &impl AsRawFd) -> PathBuf {
    format!("/proc/self/fd/{}", fd.as_raw_fd()).into()
}

/// Gives `each` the entries of `dir` for as long as it returns `true`.
pub fn list(dir: &OwnedFd, mut each: impl FnMut(&CStr, Kind) -> bool) -> Result<()> {
    let mut buffer = [MaybeUninit::uninit(); 16 << 10];
    let mut entries = RawDir::new(dir, &mut buffer);
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let name = entry.file_name();
        let file_type = match entry.file_type() {
            FileType::Unknown => match rustix::fs::statat(dir, name, AtFlags::SYMLINK_NOFOLLOW) {
                Err(Errno::NOENT) => continue,
                found => FileType::from_raw_mode(found?.st_mode),
            },
            known => known,
        };
        if name != c"." && name != c".." && !each(name, kind(file_type)) {
            break;
        }
    }
    Ok(())
}
