//! Hears from inotify which entries of the workspace changed.

use std::collections::{BTreeSet, HashMap};
use std::ffi::OsStr;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

use crate::linux::workspace::by_descriptor;

/// A user has 128 instances by default, and their editor needs some.
const MAX_WATCHERS: usize = 32;
/// As many events as the kernel queues by default. Past that, reading every directory is no slower.
const MAX_EVENTS: usize = 16_384;
/// File systems that only this kernel changes: ext4, XFS, Btrfs, tmpfs, overlayfs, ZFS, F2FS and bcachefs.
const LOCAL: [u32; 8] =
    [0xef53, 0x5846_5342, 0x9123_683e, 0x0102_1994, 0x794c_7630, 0x2fc1_2fc1, 0xf2f5_2010, 0xca45_1a4e];

static WATCHERS: AtomicUsize = AtomicUsize::new(0);

#[derive(PartialEq, Eq, PartialOrd, Ord)]
pub enum Change {
    /// This entry came, went or was replaced.
    Entry(PathBuf),
    /// The permissions of this directory may have changed.
    Dir(PathBuf),
    /// Events were lost.
    Unknown,
}

pub struct Watcher {
    fd: OwnedFd,
    /// A bind mount, or a rename that we have yet to hear of, gives one directory several paths.
    paths: HashMap<i32, Vec<PathBuf>>,
}

impl Watcher {
    pub fn new() -> Option<Self> {
        if WATCHERS.load(Relaxed) >= MAX_WATCHERS {
            return None;
        }
        let fd = inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).ok()?;
        WATCHERS.fetch_add(1, Relaxed);
        Some(Self { fd, paths: HashMap::new() })
    }

    /// Watches `dir` in place of `before`. Gives `None` if changes to it might go unheard.
    pub fn watch(&mut self, dir: &OwnedFd, path: &Path, before: Option<i32>) -> Option<i32> {
        let local = rustix::fs::fstatfs(dir).is_ok_and(|found| LOCAL.contains(&(found.f_type as u32)));
        let events = WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::ATTRIB;
        let watch = local.then(|| inotify::add_watch(&self.fd, by_descriptor(dir), events).ok()).flatten();
        if watch != before {
            before.inspect(|&before| self.unwatch(before, path));
            watch.inspect(|&watch| self.paths.entry(watch).or_default().push(path.to_owned()));
        }
        watch
    }

    pub fn unwatch(&mut self, watch: i32, path: &Path) {
        let Some(paths) = self.paths.get_mut(&watch) else { return };
        paths.retain(|other| other != path);
        if paths.is_empty() {
            self.paths.remove(&watch);
            // The kernel has dropped the watch of a directory that is gone.
            let _ = inotify::remove_watch(&self.fd, watch);
        }
    }

    /// What changed since the last call.
    pub fn changes(&mut self) -> BTreeSet<Change> {
        let mut buffer = [MaybeUninit::uninit(); 16 << 10];
        let mut reader = inotify::Reader::new(&self.fd, &mut buffer);
        let mut changes = BTreeSet::new();
        for _ in 0..MAX_EVENTS {
            let event = match reader.next() {
                Ok(event) if !event.events().intersects(ReadFlags::QUEUE_OVERFLOW | ReadFlags::UNMOUNT) => event,
                Err(Errno::AGAIN) => return changes,
                _ => break,
            };
            let (Some(name), Some(dirs)) = (event.file_name(), self.paths.get(&event.wd())) else { continue };
            let paths = dirs.iter().map(|dir| dir.join(OsStr::from_bytes(name.to_bytes())));
            if !event.events().contains(ReadFlags::ATTRIB) {
                changes.extend(paths.map(Change::Entry));
            } else if event.events().contains(ReadFlags::ISDIR) {
                changes.extend(paths.map(Change::Dir));
            }
        }
        changes.insert(Change::Unknown);
        changes
    }
}

impl Drop for Watcher {
    fn drop(&mut self) {
        WATCHERS.fetch_sub(1, Relaxed);
    }
}
