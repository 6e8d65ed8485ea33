//! [`Caller`]: the thread that waits for the broker, with its memory, descriptors and root as `/proc` shows them.

use std::cell::RefCell;
use std::ffi::OsString;
use std::fs::File;
use std::hash::{DefaultHasher, Hash, Hasher};
use std::os::fd::{BorrowedFd, OwnedFd};
use std::os::unix::ffi::{OsStrExt, OsStringExt};
use std::os::unix::fs::FileExt;
use std::path::{Path, PathBuf};

use rustix::fs::{Mode, OFlags, ResolveFlags, Stat};
use rustix::io::{Errno, Result};

use super::parse;
use crate::linux::sys;
use crate::linux::workspace::by_descriptor;

const PAGE: usize = 4096;
const LOCATE: OFlags = OFlags::PATH.union(OFlags::CLOEXEC);

pub struct Caller<'a> {
    listener: BorrowedFd<'a>,
    call: &'a libc::seccomp_notif,
    /// Hashes each text that is read from its memory, for [`Self::fingerprint`].
    texts: RefCell<DefaultHasher>,
}

/// What a call acts on.
pub struct Place {
    /// The absolute path as the caller wrote it, with a descriptor's path in place of the descriptor.
    pub path: PathBuf,
    /// Whether a link at its end stands for its target.
    pub follow: bool,
    /// The descriptor that stands for the whole path.
    descriptor: Option<i32>,
}

/// Where a place really is, as the caller sees the file system.
pub struct Real {
    /// It is not absolute for a pipe, a socket and the like.
    pub path: PathBuf,
    /// `None` if nothing is there.
    pub entry: Option<OwnedFd>,
}

impl<'a> Caller<'a> {
    pub fn new(listener: BorrowedFd<'a>, call: &'a libc::seccomp_notif) -> Self {
        Self { listener, call, texts: RefCell::default() }
    }

    pub fn id(&self) -> u32 {
        self.call.pid
    }

    pub fn number(&self) -> i64 {
        self.call.data.nr.into()
    }

    pub fn arguments(&self) -> [u64; 6] {
        self.call.data.args
    }

    /// Fails unless the call still waits, and so all that was read by its id was its own.
    pub fn confirm(&self) -> Result<()> {
        if sys::notification_is_valid(self.listener, self.call.id) { Ok(()) } else { Err(Errno::SRCH) }
    }

    /// A hash of the call's number and of the paths read so far, by which a restarted call is recognised.
    pub fn fingerprint(&self) -> u64 {
        let mut hasher = self.texts.borrow().clone();
        self.call.data.nr.hash(&mut hasher);
        hasher.finish()
    }

    pub fn read(&self, address: u64, buffer: &mut [u8]) -> Result<()> {
        let read = match sys::read_memory(self.id(), address, buffer) {
            // A container's own filter may refuse that call.
            Err(error) if matches!(error.raw_os_error(), Some(libc::EPERM | libc::ENOSYS)) => {
                File::open(self.proc("mem")).map_err(|_| Errno::ACCESS)?.read_at(buffer, address)
            }
            read => read,
        };
        if read.is_ok_and(|length| length == buffer.len()) { Ok(()) } else { Err(Errno::FAULT) }
    }

    /// The text at `address`. It is read in pieces that end with a page, as the next page may not be mapped.
    pub fn text(&self, address: u64) -> Result<PathBuf> {
        let mut text = Vec::new();
        while text.len() < libc::PATH_MAX as usize {
            let (start, at) = (text.len(), address.wrapping_add(text.len() as u64));
            text.resize(start + (PAGE - at as usize % PAGE).min(256 + 4 * start), 0);
            self.read(at, &mut text[start..])?;
            if let Some(end) = text[start..].iter().position(|&byte| byte == 0) {
                text.truncate(start + end);
                text.hash(&mut *self.texts.borrow_mut());
                return Ok(OsString::from_vec(text).into());
            }
        }
        Err(Errno::NAMETOOLONG)
    }

    /// The place that the text at `address` names from the directory `dir`. `flags` are those of the `*at` calls.
    pub fn place(&self, dir: i32, address: u64, flags: i32) -> Result<Place> {
        let path = self.text(address)?;
        match path.as_os_str().is_empty() {
            true if flags & libc::AT_EMPTY_PATH != 0 => self.place_of(dir),
            true => Err(Errno::NOENT),
            false => self.place_at(dir, path, flags & libc::AT_SYMLINK_NOFOLLOW == 0),
        }
    }

    pub fn place_at(&self, dir: i32, path: PathBuf, follow: bool) -> Result<Place> {
        let path = match parse::through_descriptor(&path) {
            Some((fd, rest)) if rest.as_os_str().is_empty() && follow => return self.place_of(fd),
            Some((fd, rest)) if !rest.as_os_str().is_empty() => self.place_of(fd)?.path.join(rest),
            _ if path.is_absolute() => path,
            _ => self.place_of(dir)?.path.join(path),
        };
        if path.is_absolute() { Ok(Place { path, follow, descriptor: None }) } else { Err(Errno::NOTDIR) }
    }

    pub fn place_of(&self, fd: i32) -> Result<Place> {
        let path = rustix::fs::readlink(self.link_to(fd), Vec::new()).map_err(no_descriptor)?;
        Ok(Place { path: OsString::from_vec(path.into_bytes()).into(), follow: true, descriptor: Some(fd) })
    }

    pub fn stat(&self, fd: i32) -> Result<Stat> {
        rustix::fs::stat(self.link_to(fd)).map_err(no_descriptor)
    }

    /// Resolves `place` beneath the caller's root, so through its mounts. Where that fails, the path stays as it is.
    pub fn resolve(&self, place: &Place) -> Real {
        let real = |entry: &OwnedFd| by_descriptor(entry).read_link().ok();
        let locate = |path: &Path, flags| {
            let root = rustix::fs::open(self.proc("root"), LOCATE, Mode::empty())?;
            let bounds = ResolveFlags::IN_ROOT | ResolveFlags::NO_MAGICLINKS;
            let open = || rustix::fs::openat2(&root, path, LOCATE | flags, Mode::empty(), bounds);
            // The kernel gives up on `..` if anything on the machine is renamed meanwhile.
            (0..8).map(|_| open()).find(|opened| !matches!(opened, Err(Errno::AGAIN))).unwrap_or(Err(Errno::AGAIN))
        };
        let entry = match place.descriptor {
            Some(fd) => rustix::fs::open(self.link_to(fd), LOCATE, Mode::empty()),
            None => locate(&place.path, if place.follow { OFlags::empty() } else { OFlags::NOFOLLOW }),
        };
        if let Ok(entry) = entry
            && let Some(path) = real(&entry)
        {
            return Real { path, entry: Some(entry) };
        }
        let mut ways = place.path.ancestors().skip(1);
        let path = ways
            .find_map(|dir| Some(real(&locate(dir, OFlags::empty()).ok()?)?.join(place.path.strip_prefix(dir).ok()?)));
        Real { path: path.unwrap_or_else(|| place.path.clone()), entry: None }
    }

    /// `mode` less the caller's umask.
    pub fn masked(&self, mode: u64) -> Result<Mode> {
        // The umask is on the second line of `status`. The first holds a name, in which line breaks are escaped.
        let mut status = [0; 128];
        let file = rustix::fs::open(self.proc("status"), OFlags::RDONLY | OFlags::CLOEXEC, Mode::empty())?;
        rustix::io::read(file, &mut status)?;
        Ok(Mode::from_raw_mode(mode as u32 & 0o1777 & !parse::umask(&status).ok_or(Errno::ACCESS)?))
    }

    fn link_to(&self, fd: i32) -> String {
        if fd == libc::AT_FDCWD { self.proc("cwd") } else { format!("/proc/{}/fd/{fd}", self.id()) }
    }

    fn proc(&self, name: &str) -> String {
        format!("/proc/{}/{name}", self.id())
    }
}

impl Place {
    /// Whether it is an open file that has no name: a pipe, a socket, or a file that is unnamed or removed.
    pub fn is_nameless(&self, caller: &Caller) -> bool {
        let Some(fd) = self.descriptor else { return false };
        let is_removed = || caller.stat(fd).is_ok_and(|found| found.st_nlink == 0);
        !self.path.is_absolute() || (self.path.as_os_str().as_bytes().ends_with(b" (deleted)") && is_removed())
    }
}

fn no_descriptor(errno: Errno) -> Errno {
    if errno == Errno::NOENT { Errno::BADF } else { errno }
}
