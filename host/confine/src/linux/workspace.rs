//! The directory in which commands run, held by its handle.

use std::ffi::CStr;
use std::fs::File;
use std::mem::MaybeUninit;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};

use rustix::fs::{AtFlags, CWD, FileType, Mode, OFlags, RawDir, ResolveFlags};
use rustix::io::{Errno, Result};

use super::guard::Start;
use super::index::Index;
use crate::{Kind, Marks};

type Judge = dyn Fn(&Path, Kind) -> Marks + Send + Sync;

/// The directory in which commands run, and the index of its hidden and protected entries. Keep it between commands.
pub struct Workspace {
    root: File,
    pub(super) path: PathBuf,
    pub(super) judge: Box<Judge>,
    index: Mutex<Index>,
    /// The commands that may write here, until what they created has been set aside.
    writers: Mutex<Vec<Weak<Start>>>,
}

impl Workspace {
    /// `path` is the real, absolute path of `root`. `judge` is asked about each entry, by its path from the root.
    /// Nothing is read until the first command.
    pub fn new(root: File, path: PathBuf, judge: impl Fn(&Path, Kind) -> Marks + Send + Sync + 'static) -> Self {
        Self { root, path, judge: Box::new(judge), index: Mutex::new(Index::new()), writers: Mutex::default() }
    }

    pub(super) fn root(&self) -> BorrowedFd<'_> {
        self.root.as_fd()
    }

    pub(super) fn index(&self) -> MutexGuard<'_, Index> {
        self.index.lock().unwrap_or_else(|poisoned| {
            self.index.clear_poison();
            let mut index = poisoned.into_inner();
            *index = Index::new();
            index
        })
    }

    /// Waits for the index, so that while it is held no command begins to write that [`Self::writers`] left out.
    pub(super) fn add_writer(&self, start: &Arc<Start>) {
        let _index = self.index();
        let mut writers = self.writers.lock().unwrap_or_else(PoisonError::into_inner);
        writers.retain(|writer| writer.strong_count() > 0);
        writers.push(Arc::downgrade(start));
    }

    pub(super) fn writers(&self) -> Vec<Arc<Start>> {
        self.writers.lock().unwrap_or_else(PoisonError::into_inner).iter().filter_map(Weak::upgrade).collect()
    }

    /// The absolute form of a path from the root.
    pub(super) fn absolute(&self, path: &Path) -> PathBuf {
        self.path.components().chain(path.components()).collect()
    }

    /// `path` from the root if it is inside the workspace, and otherwise as it is.
    pub(super) fn relative<'a>(&self, path: &'a Path) -> &'a Path {
        let path = path.strip_prefix(&self.path).unwrap_or(path);
        if path.as_os_str().is_empty() { Path::new(".") } else { path }
    }

    /// The entry itself, for naming it to the kernel.
    pub(super) fn locate(&self, path: &Path) -> Result<OwnedFd> {
        self.open(path, OFlags::PATH)
    }

    pub(super) fn open_dir(&self, path: &Path) -> Result<OwnedFd> {
        self.open(path, OFlags::RDONLY | OFlags::DIRECTORY)
    }

    pub(super) fn kind_of(&self, path: &Path) -> Result<Kind> {
        Ok(kind(FileType::from_raw_mode(rustix::fs::fstat(self.locate(path)?)?.st_mode)))
    }

    /// Follows no link. A path inside the workspace, or from its root, is resolved beneath the handle.
    fn open(&self, path: &Path, flags: OFlags) -> Result<OwnedFd> {
        let path = self.relative(path);
        let (dir, bound) = if path.is_absolute() { (CWD, ResolveFlags::empty()) } else { (self.root(), ResolveFlags::BENEATH) };
        let flags = flags | OFlags::NOFOLLOW | OFlags::CLOEXEC;
        rustix::fs::openat2(dir, path, flags, Mode::empty(), bound | ResolveFlags::NO_SYMLINKS)
    }
}

impl std::fmt::Debug for Workspace {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Workspace").field(&self.path).finish()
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
