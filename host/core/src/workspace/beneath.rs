//! Reaches an entry beneath the root's handle without following any link.
//!
//! A path that opens here is the real path of what was opened, whatever another process does meanwhile. That is why a
//! verdict on the path holds for the entry. Every path here is *plain*: names joined by `/`, none of them empty, `.`
//! or `..`. The empty path is the root.

use std::ffi::OsStr;
use std::os::fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd};
use std::os::unix::ffi::OsStrExt;

use rustix::fs::{AtFlags, Dir, DirEntry, FileType, Mode, OFlags, Stat};
use rustix::io::{Errno, Result};

/// Opens a directory only to name things in it, which needs no permission to list it.
#[cfg(any(target_os = "linux", target_os = "android", target_os = "freebsd"))]
const SEARCH: OFlags = OFlags::PATH.union(OFlags::DIRECTORY);
#[cfg(not(any(target_os = "linux", target_os = "android", target_os = "freebsd")))]
const SEARCH: OFlags = LIST;

pub(super) const LIST: OFlags = OFlags::RDONLY.union(OFlags::DIRECTORY);
/// Added when opening what may turn out to be a pipe or a terminal, so that it neither waits nor takes over.
pub(super) const NO_WAIT: OFlags = OFlags::NONBLOCK.union(OFlags::NOCTTY);

/// Opens `path`, and fails if any name in it is a link.
pub(super) fn open(root: impl AsFd, path: impl AsRef<OsStr>, flags: OFlags) -> Result<OwnedFd> {
    let path = Some(path.as_ref().as_bytes()).filter(|path| !path.is_empty()).unwrap_or(b".");
    let flags = flags | OFlags::CLOEXEC | OFlags::NOFOLLOW;
    let mode = if flags.contains(OFlags::CREATE) { Mode::from_raw_mode(0o666) } else { Mode::empty() };
    #[cfg(target_os = "linux")]
    {
        use rustix::fs::ResolveFlags;
        match rustix::fs::openat2(&root, path, flags, mode, ResolveFlags::BENEATH | ResolveFlags::NO_SYMLINKS) {
            // An old kernel, a container that filters the call, or a rename that the kernel could not rule out.
            Err(Errno::NOSYS | Errno::PERM | Errno::AGAIN) => {}
            opened => return opened,
        }
    }
    open_name_by_name(root.as_fd(), path, flags, mode)
}

fn open_name_by_name(root: BorrowedFd<'_>, path: &[u8], flags: OFlags, mode: Mode) -> Result<OwnedFd> {
    let mut names = path.split(|&byte| byte == b'/').peekable();
    let mut reached: Option<OwnedFd> = None;
    while let Some(name) = names.next() {
        if name == b".." {
            return Err(Errno::XDEV);
        }
        let dir = reached.as_ref().map_or(root, AsFd::as_fd);
        let flags = if names.peek().is_some() { SEARCH | OFlags::CLOEXEC | OFlags::NOFOLLOW } else { flags };
        reached = Some(rustix::fs::openat(dir, name, flags, mode)?);
    }
    reached.ok_or(Errno::NOENT)
}

/// A name in an open directory: what the `*at` calls act on. None of those that we use follows a link at that name.
pub(super) struct Entry<'a> {
    root: BorrowedFd<'a>,
    parent: Option<OwnedFd>,
    pub(super) name: &'a str,
}

impl<'a> Entry<'a> {
    pub(super) fn new(root: &'a impl AsFd, path: &'a str) -> Result<Self> {
        let (parent, name) = match path.rsplit_once('/') {
            Some((parent, name)) => (Some(open(root, parent, SEARCH)?), name),
            None => (None, if path.is_empty() { "." } else { path }),
        };
        Ok(Self { root: root.as_fd(), parent, name })
    }

    pub(super) fn dir(&self) -> BorrowedFd<'_> {
        self.parent.as_ref().map_or(self.root, AsFd::as_fd)
    }

    /// `None` when the directory has no such name.
    pub(super) fn stat(&self) -> Result<Option<Stat>> {
        match rustix::fs::statat(self.dir(), self.name, AtFlags::SYMLINK_NOFOLLOW) {
            Err(Errno::NOENT) => Ok(None),
            stat => stat.map(Some),
        }
    }

    pub(super) fn read_link(&self) -> Result<String> {
        rustix::fs::readlinkat(self.dir(), self.name, Vec::new())?.into_string().map_err(|_| Errno::ILSEQ)
    }
}

/// Creates each directory on `path` that is absent.
pub(super) fn make_dirs(root: &impl AsFd, path: &str) -> Result<()> {
    if open(root, path, SEARCH).is_ok() {
        return Ok(());
    }
    for end in path.match_indices('/').map(|(end, _)| end).chain([path.len()]) {
        let entry = Entry::new(root, &path[..end])?;
        match rustix::fs::mkdirat(entry.dir(), entry.name, Mode::from_raw_mode(0o777)) {
            Ok(()) | Err(Errno::EXIST) => {}
            Err(error) => return Err(error),
        }
    }
    open(root, path, SEARCH).map(drop)
}

/// A path to the very file that `fd` holds, for the calls that take no descriptor.
pub(super) fn by_descriptor(fd: &impl AsRawFd) -> String {
    format!("/proc/self/fd/{}", fd.as_raw_fd())
}

/// The type of the entry that `stat` describes.
pub fn type_of(stat: &Stat) -> FileType {
    FileType::from_raw_mode(stat.st_mode)
}

/// The size in bytes of the file that `stat` describes.
pub fn size_of_file(stat: &Stat) -> u64 {
    stat.st_size.try_into().unwrap_or(0)
}

/// A field of `Stat` as a `u64`. The fields have other widths and signs on each system.
pub fn widen(field: impl Into<i128>) -> u64 {
    field.into() as u64
}

/// The type of a listed entry. It asks the file system if the listing does not say. `None` for an entry that has gone since.
pub(super) fn type_of_entry(dir: &Dir, entry: &DirEntry) -> Result<Option<FileType>> {
    #[cfg(not(any(target_os = "illumos", target_os = "solaris", target_os = "aix", target_os = "haiku")))]
    if entry.file_type() != FileType::Unknown {
        return Ok(Some(entry.file_type()));
    }
    match rustix::fs::statat(dir.fd()?, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW) {
        Err(Errno::NOENT) => Ok(None),
        stat => Ok(Some(type_of(&stat?))),
    }
}
