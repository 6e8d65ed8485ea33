//! Where the hidden entries of a workspace are, kept current without walking it again.
//!
//! The tree is walked once. After that a directory is read again only if it changed. A small workspace learns that from
//! one `stat` per directory. A large one learns it from inotify, and falls back to `stat` for each directory that
//! cannot be watched.
//!
//! The `notify` crate delivers events from a thread of its own, some time later. A command's rules need every change up
//! to the moment of its start, which only draining the inotify queue on the calling thread gives.

mod entry;
mod watcher;

use std::collections::{BTreeMap, BTreeSet};
use std::ffi::OsStr;
use std::ops::Bound;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use entry::Stamp;
pub use entry::{Entry, Role};
use rustix::io::Errno;
use watcher::{Change, Watcher};

use super::workspace::{Workspace, list};
use crate::error::{During, Error};
use crate::marks::Kind;

/// The most directories in a workspace.
const MAX_DIRS: usize = 1_000_000;
/// A directory whose path from the root has more bytes than this is treated as hidden.
const MAX_PATH: usize = 2048;
/// Up to this many directories and entries, looking is cheaper than holding one of the user's few inotify instances.
const FEW_DIRS: usize = 24;
const FEW_ENTRIES: usize = 2000;

/// The hidden and unreadable entries, by their paths from the root. Nothing inside a hidden directory is listed.
pub type Marked = Arc<BTreeMap<PathBuf, Entry>>;

struct Dir {
    watch: Option<i32>,
}

pub struct Scanner {
    marked: Marked,
    dirs: BTreeMap<PathBuf, Dir>,
    /// Directories without a watch, and how each looked when it was read. `None` has it read again in any case.
    polled: BTreeMap<PathBuf, Option<Stamp>>,
    /// Directories that have yet to be read.
    pending: BTreeSet<PathBuf>,
    watcher: Option<Watcher>,
    largest_listing: usize,
    /// A refresh is under way, or was ended by a panic in the caller's code.
    refreshing: bool,
}

/// The keys of `map` that are `path` or lie beneath it.
pub fn beneath<'a, T>(map: &'a BTreeMap<PathBuf, T>, path: &'a Path) -> impl Iterator<Item = &'a PathBuf> {
    let from = map.range::<Path, _>((Bound::Included(path), Bound::Unbounded));
    from.map(|(key, _)| key).take_while(move |key| key.starts_with(path))
}

impl Scanner {
    pub fn new() -> Self {
        Self {
            marked: Marked::default(),
            dirs: BTreeMap::from([(PathBuf::new(), Dir { watch: None })]),
            polled: BTreeMap::new(),
            pending: BTreeSet::from([PathBuf::new()]),
            watcher: None,
            largest_listing: 0,
            refreshing: false,
        }
    }

    /// Starts to watch a workspace that has proved large.
    pub fn watch_if_large(&mut self, workspace: &Workspace) {
        if self.watcher.is_some() || (self.dirs.len() <= FEW_DIRS && self.largest_listing <= FEW_ENTRIES) {
            return;
        }
        self.watcher = Watcher::new();
        let Some(watcher) = &mut self.watcher else { return };
        // A directory that is still as it was read, now that it has its watch, needs no second reading.
        self.polled.retain(|path, seen| {
            let (Ok(dir), Some(known)) = (workspace.open_dir(path), self.dirs.get_mut(path)) else { return true };
            known.watch = watcher.watch(&dir, path, None);
            known.watch.is_none() || seen.is_none() || Stamp::settled(&dir) != Ok(*seen)
        });
    }

    /// Takes in every change up to now. If nothing marked changed, the result is the same allocation as before.
    pub fn refresh(&mut self, workspace: &Workspace, keep_going: &dyn Fn() -> bool) -> Result<Marked, Error> {
        // A refresh that unwound has lost the changes that it had taken, so nothing that is known can be trusted.
        if self.refreshing {
            *self = Self::new();
        }
        self.refreshing = true;
        let result = self.apply_changes(workspace, keep_going);
        self.refreshing = false;
        result
    }

    fn apply_changes(&mut self, workspace: &Workspace, keep_going: &dyn Fn() -> bool) -> Result<Marked, Error> {
        for change in self.watcher.as_mut().map(Watcher::changes).unwrap_or_default() {
            match change {
                Change::Entry(path) => self.examine(workspace, &path),
                Change::Dir(path) => self.pending.extend(self.dirs.contains_key(&path).then_some(path)),
                Change::Unknown => self.pending.extend(self.dirs.keys().cloned()),
            }
        }
        self.poll(workspace);
        while let Some(path) = self.pending.pop_first() {
            let read = if self.dirs.len() > MAX_DIRS {
                Err(Error::TooLarge { what: "directories", limit: MAX_DIRS })
            } else if keep_going() {
                self.read(workspace, &path)
            } else {
                Err(Error::Interrupted)
            };
            if let Err(error) = read {
                self.pending.insert(path);
                return Err(error);
            }
        }
        Ok(Arc::clone(&self.marked))
    }

    /// Queues the unwatched directories that changed.
    fn poll(&mut self, workspace: &Workspace) {
        for (path, seen) in &self.polled {
            if seen.is_none() || Stamp::at(workspace, path) != *seen {
                self.pending.insert(path.clone());
            }
        }
    }

    /// Takes in one entry that was created, removed or renamed.
    fn examine(&mut self, workspace: &Workspace, path: &Path) {
        let Some(parent) = path.parent() else { return };
        if !self.dirs.contains_key(parent) {
            return;
        }
        self.forget(path);
        match workspace.kind_of(path) {
            Ok(kind) => {
                if let Some(entry) = self.visit(workspace, path, kind) {
                    self.mark(path, Some(entry));
                }
            }
            Err(Errno::NOENT) => {}
            Err(_) => drop(self.pending.insert(parent.to_owned())),
        }
    }

    /// Judges an entry, and queues it if it is a directory that is new to us.
    fn visit(&mut self, workspace: &Workspace, path: &Path, kind: Kind) -> Option<Entry> {
        let entry = Entry::judge(workspace, path, kind);
        if kind == Kind::Dir && entry.is_none() && !self.dirs.contains_key(path) {
            self.dirs.insert(path.to_owned(), Dir { watch: None });
            self.pending.insert(path.to_owned());
        }
        entry
    }

    fn read(&mut self, workspace: &Workspace, path: &Path) -> Result<(), Error> {
        let opened = if path.as_os_str().len() > MAX_PATH { Err(Errno::ACCESS) } else { workspace.open_dir(path) };
        let is_root = path.as_os_str().is_empty();
        match opened.and_then(|dir| self.read_open(workspace, path, &dir)) {
            Ok(()) => {}
            // Its parent has changed too, and tells what took its place.
            Err(Errno::NOENT | Errno::NOTDIR | Errno::LOOP) if !is_root => self.forget_dirs(path),
            Err(Errno::ACCESS | Errno::PERM) if !is_root => self.mark_unreadable(workspace, path),
            Err(errno) => return Err(errno).during(&format!("list {:?} in the workspace", workspace.relative(path))),
        }
        Ok(())
    }

    fn read_open(&mut self, workspace: &Workspace, path: &Path, dir: &OwnedFd) -> rustix::io::Result<()> {
        // The watch and the stamp come first, so that no change falls between them and the listing.
        let stamp = Stamp::settled(dir)?;
        let Some(known) = self.dirs.get_mut(path) else { return Ok(()) };
        known.watch = self.watcher.as_mut().and_then(|watcher| watcher.watch(dir, path, known.watch));
        match known.watch {
            Some(_) => drop(self.polled.remove(path)),
            None => drop(self.polled.insert(path.to_owned(), stamp)),
        }

        let (mut found, mut count, mut child) = (BTreeMap::new(), 0, path.to_owned());
        list(dir, |name, kind| {
            child.push(OsStr::from_bytes(name.to_bytes()));
            found.extend(self.visit(workspace, &child, kind).map(|entry| (child.clone(), entry)));
            child.pop();
            count += 1;
            true
        })?;
        self.largest_listing = self.largest_listing.max(count);

        let children = beneath(&self.marked, path).filter(|key| key.parent() == Some(path));
        // A directory that we may not read is marked when it is read itself, not when its parent is.
        let is_unreadable = |key: &Path| self.marked[key].role == Role::Unreadable && self.dirs.contains_key(key);
        let gone: Vec<PathBuf> =
            children.filter(|key| !found.contains_key(*key) && !is_unreadable(key)).cloned().collect();
        gone.iter().for_each(|key| self.mark(key, None));
        for (key, entry) in found {
            self.mark(&key, Some(entry));
            if self.polled.get(&key).is_some_and(Option::is_none) {
                self.pending.insert(key);
            }
        }
        if self.marked.get(path).is_some_and(|entry| entry.role == Role::Unreadable) {
            self.mark(path, Entry::judge(workspace, path, Kind::Dir));
        }
        Ok(())
    }

    /// Treats a directory that cannot be listed as hidden: a command could still open its files by name.
    fn mark_unreadable(&mut self, workspace: &Workspace, path: &Path) {
        if !self.dirs.contains_key(path) {
            return;
        }
        self.forget_dirs(path);
        self.dirs.insert(path.to_owned(), Dir { watch: None });
        self.polled.insert(path.to_owned(), None);
        self.mark(path, Some(Entry::unreadable(workspace, path)));
    }

    fn mark(&mut self, path: &Path, entry: Option<Entry>) {
        if self.marked.get(path) != entry.as_ref() {
            let marked = Arc::make_mut(&mut self.marked);
            match entry {
                Some(entry) => marked.insert(path.to_owned(), entry),
                None => marked.remove(path),
            };
        }
    }

    fn forget(&mut self, path: &Path) {
        self.forget_dirs(path);
        self.mark(path, None);
    }

    /// Drops all that is known of what `path` holds.
    fn forget_dirs(&mut self, path: &Path) {
        let inside = |key: &&PathBuf| *key != path || self.marked[*key].role == Role::Unreadable;
        for key in beneath(&self.marked, path).filter(inside).cloned().collect::<Vec<_>>() {
            self.mark(&key, None);
        }
        for key in beneath(&self.dirs, path).cloned().collect::<Vec<_>>() {
            self.polled.remove(&key);
            self.pending.remove(&key);
            if let (Some(Dir { watch: Some(watch) }), Some(watcher)) = (self.dirs.remove(&key), &mut self.watcher) {
                watcher.unwatch(watch, &key);
            }
        }
    }
}
