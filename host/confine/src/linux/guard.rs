//! Hidden and protected entries that change while a command runs.

use std::collections::BTreeSet;
use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, RenameFlags};
use rustix::io::Errno;

use super::Workspace;
use super::index::{Entry, Marked, Role};
use super::landlock::Carving;
use super::view::{Level, View};
use super::workspace::by_descriptor;
use crate::{Ending, Error, SetAside};

/// How deep a command may nest directories that it made unreadable, and still have them searched.
const MAX_UNLOCKS: usize = 1024;

/// What was true of the workspace when a command's rules were made.
pub struct Start {
    pub view: View,
    before: Marked,
    /// The absolute paths of those entries that another command, still running then, may have created. That one can
    /// take its entry away again, and the mount with it, which leaves the name free for this one.
    unsettled: BTreeSet<PathBuf>,
}

impl Start {
    /// `others` are the commands that could write at any time while `before` was gathered.
    pub fn new(workspace: &Workspace, view: View, before: Marked, others: &[Arc<Self>]) -> Arc<Self> {
        let mut unsettled = BTreeSet::new();
        for other in others {
            let new = before.iter().filter(|(path, entry)| other.is_new(workspace, path, entry));
            unsettled.extend(new.map(|(path, _)| workspace.absolute(path)));
        }
        let start = Arc::new(Self { view, before, unsettled });
        if start.writes() {
            workspace.add_writer(&start);
        }
        start
    }

    fn writes(&self) -> bool {
        self.view.places.values().any(|place| place.level == Level::Write)
    }

    /// Whether this command may have created the entry.
    fn is_new(&self, workspace: &Workspace, path: &Path, entry: &Entry) -> bool {
        let known = self.before.get(path).is_some_and(|old| old.role == entry.role || entry.role != Role::Unreadable);
        if known && self.unsettled.is_empty() {
            return false;
        }
        let path = workspace.absolute(path);
        let mut settled = path.ancestors().filter(|dir| !self.unsettled.contains(*dir));
        (!known || self.unsettled.contains(&path))
            && settled.find_map(|dir| self.view.places.get(dir)).is_some_and(|place| place.level == Level::Write)
    }
}

/// Compares the workspace with how it was at a command's start.
pub struct Guard<'a> {
    pub workspace: &'a Workspace,
    pub start: Arc<Start>,
    pub carving: Carving,
    pub active: bool,
}

impl Guard<'_> {
    fn now(&self) -> Result<Marked, Error> {
        if !self.active {
            return Ok(Arc::clone(&self.start.before));
        }
        let refresh = || self.workspace.index().refresh(self.workspace, &|| true);
        refresh().or_else(|error| {
            // A command that may write the root can also take away our right to list it.
            let writable = self.start.view.level(&self.workspace.path) == Level::Write;
            if writable && self.unlock(Path::new("")).unwrap_or(false) { refresh() } else { Err(error) }
        })
    }

    /// The reason to distrust the command: an entry that the rules no longer cover, because another process replaced
    /// or created it, or that there is no telling.
    pub fn breach(&self) -> Option<Ending> {
        let (now, before) = match self.now() {
            Ok(now) => (now, &self.start.before),
            Err(error) => return Some(Ending::Unchecked(error.to_string())),
        };
        if Arc::ptr_eq(&now, before) {
            return None;
        }
        let identity = |path: &Path| before.get(path).map(|entry| entry.identity);
        let mut changed = now.iter().filter(|(path, entry)| identity(path) != Some(entry.identity));
        changed.find(|(path, entry)| self.is_in_reach(path, entry)).map(|(path, _)| Ending::Exposed(path.clone()))
    }

    fn is_in_reach(&self, path: &Path, entry: &Entry) -> bool {
        let absolute = self.workspace.absolute(path);
        let Some(parent) = absolute.parent() else { return false };
        let Start { view, before, .. } = &*self.start;
        let was_covered = before.contains_key(path) && view.places.contains_key(&absolute);
        match view.level(parent) {
            Level::Hidden => false,
            // A new entry of a carved directory has no rule.
            Level::Read => entry.is_hidden() && entry.role != Role::Unreadable && !self.carving.dirs.contains(parent),
            // The kernel drops a mount when another process replaces what it covers. Anything new may be the command's.
            Level::Write => was_covered,
        }
    }

    /// Renames each protected name that has appeared where the command could write.
    pub fn set_aside(&self) -> Vec<SetAside> {
        if !self.start.writes() {
            return Vec::new();
        }
        let mut done: Vec<SetAside> = Vec::new();
        for _ in 0..MAX_UNLOCKS {
            let now = self.now().unwrap_or_else(|_| self.workspace.index().marked());
            let mut unlocked = false;
            for (path, entry) in now.iter().filter(|(path, entry)| self.start.is_new(self.workspace, path, entry)) {
                if entry.role == Role::Unreadable {
                    unlocked |= self.unlock(path).is_ok_and(|changed| changed);
                } else if entry.is_protected() && !done.last().is_some_and(|last| path.starts_with(&last.path)) {
                    done.push(SetAside { path: path.clone(), moved_to: self.rename(path) });
                }
            }
            if !unlocked {
                break;
            }
        }
        done.sort_by(|a, b| a.path.cmp(&b.path));
        done.dedup_by(|a, b| a.path == b.path);
        done
    }

    /// Gives a directory's owner back the rights that the command took. Returns whether any was missing.
    fn unlock(&self, dir: &Path) -> io::Result<bool> {
        // Looking `.` up takes the very right that may be missing.
        let is_root = dir.as_os_str().is_empty();
        let dir = if is_root { self.workspace.root().try_clone_to_owned()? } else { self.workspace.locate(dir)? };
        let mode = Mode::from_raw_mode(rustix::fs::fstat(&dir)?.st_mode);
        let locked = !mode.contains(Mode::RWXU);
        if locked {
            rustix::fs::chmod(by_descriptor(&dir), mode | Mode::RWXU)?;
        }
        Ok(locked)
    }

    fn rename(&self, path: &Path) -> io::Result<PathBuf> {
        let (Some(parent), Some(name)) = (path.parent(), path.file_name()) else { return Err(Errno::INVAL.into()) };
        let short: String = name.to_string_lossy().chars().take(40).collect();
        let aside = OsString::from(format!("refused-{short}-{:08x}", fastrand::u32(..)));
        let dir = self.workspace.locate(parent)?;
        let rename = || match rustix::fs::renameat_with(&dir, name, &dir, &aside, RenameFlags::NOREPLACE) {
            // Some network file systems know no flags.
            Err(Errno::INVAL) => rustix::fs::renameat(&dir, name, &dir, &aside),
            renamed => renamed,
        };
        match rename() {
            Err(Errno::ACCESS) if self.unlock(parent)? => rename()?,
            renamed => renamed?,
        }
        Ok(parent.join(aside))
    }
}
