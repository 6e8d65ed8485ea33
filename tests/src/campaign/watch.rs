//! The judge's two eyes on the disk: snapshots, which show what stays, and inotify, which shows reads and what passes.

use std::collections::{BTreeMap, HashMap};
use std::ffi::OsStr;
use std::fs::{self, Metadata};
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use rustix::io::Errno;

/// Every entry beneath a directory. No file is opened, since inotify would report that.
pub(super) type Snapshot = BTreeMap<String, Facts>;

#[derive(Debug, PartialEq, Eq)]
pub(super) struct Facts {
    pub is_dir: bool,
    pub size: u64,
    identity: (u64, u32),
    /// No program can set it, and every change to a file moves it. That of a directory moves with its entries.
    changed: (i64, i64),
}

impl From<Metadata> for Facts {
    fn from(it: Metadata) -> Self {
        let (size, changed) = if it.is_dir() { (0, (0, 0)) } else { (it.size(), (it.ctime(), it.ctime_nsec())) };
        Self { is_dir: it.is_dir(), size, identity: (it.ino(), it.mode()), changed }
    }
}

pub(super) fn snapshot(top: &Path) -> Snapshot {
    let (mut found, mut unread) = (Snapshot::new(), vec![top.to_owned()]);
    while let Some(dir) = unread.pop() {
        for entry in fs::read_dir(dir).unwrap().map(Result::unwrap) {
            let facts = Facts::from(entry.metadata().unwrap());
            unread.extend(facts.is_dir.then(|| entry.path()));
            found.insert(entry.path().to_string_lossy().into_owned(), facts);
        }
    }
    found
}

pub(super) enum Event {
    Read(PathBuf),
    Touched(PathBuf),
}

pub(super) struct Alarms {
    inotify: OwnedFd,
    paths: HashMap<i32, PathBuf>,
}

impl Alarms {
    pub fn new() -> Self {
        Self { inotify: inotify::init(CreateFlags::CLOEXEC | CreateFlags::NONBLOCK).unwrap(), paths: HashMap::new() }
    }

    /// Reports changes to this entry, or to the entries of this directory. With `reads`, it reports those too.
    pub fn watch(&mut self, path: &Path, reads: bool) {
        let mut events = WatchFlags::MODIFY | WatchFlags::ATTRIB | WatchFlags::MOVE_SELF | WatchFlags::DELETE_SELF;
        events |= WatchFlags::CREATE | WatchFlags::DELETE | WatchFlags::MOVE | WatchFlags::DONT_FOLLOW;
        events.set(WatchFlags::ACCESS, reads);
        self.paths.insert(inotify::add_watch(&self.inotify, path, events).unwrap(), path.to_owned());
    }

    pub fn drain(&self) -> Vec<Event> {
        let (mut buffer, mut events) = ([MaybeUninit::uninit(); 8192], Vec::new());
        let mut reader = inotify::Reader::new(&self.inotify, &mut buffer);
        loop {
            let event = match reader.next() {
                Err(Errno::AGAIN) => return events,
                event => event.unwrap(),
            };
            assert!(!event.events().contains(ReadFlags::QUEUE_OVERFLOW), "inotify has dropped events");
            let mut path = self.paths[&event.wd()].clone();
            path.extend(event.file_name().map(|name| OsStr::from_bytes(name.to_bytes())));
            let is_read = event.events().contains(ReadFlags::ACCESS);
            events.push(if is_read { Event::Read(path) } else { Event::Touched(path) });
        }
    }
}
