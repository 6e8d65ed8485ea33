//! Hidden and protected entries that change while a command runs.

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
use crate::{Error, SetAside};

/// How deep a command may nest directories that it made unreadable, and still have them searched.
const MAX_UNLOCKS: usize = 1024;

/// What was true of the workspace when a command's rules were made.
pub struct Guard<'a> {
    pub workspace: &'a Workspace,
    pub view: View,
    pub carving: Carving,
    pub before: Marked,
    pub active: bool,
}

impl Guard<'_> {
    fn now(&self) -> Result<Marked, Error> {
        if self.active { self.workspace.index().refresh(self.workspace, &|| true) } else { Ok(Arc::clone(&self.before)) }
    }

    /// An entry that the rules no longer cover, because another process replaced or created it.
    pub fn exposed(&self) -> Result<Option<PathBuf>, Error> {
        let now = self.now()?;
        if Arc::ptr_eq(&now, &self.before) {
            return Ok(None);
        }
        let identity = |path: &Path| self.before.get(path).map(|entry| entry.identity);
        let mut changed = now.iter().filter(|(path, entry)| identity(path) != Some(entry.identity));
        Ok(changed.find(|(path, entry)| self.is_in_reach(path, entry)).map(|(path, _)| path.clone()))
    }

    fn is_in_reach(&self, path: &Path, entry: &Entry) -> bool {
        let absolute = self.workspace.absolute(path);
        let Some(parent) = absolute.parent() else { return false };
        let was_covered = self.before.contains_key(path) && self.view.places.contains_key(&absolute);
        match self.view.level(parent) {
            Level::Hidden => false,
            // A new entry of a carved directory has no rule.
            Level::Read => entry.is_hidden() && entry.role != Role::Unreadable && !self.carving.dirs.contains(parent),
            // The kernel drops a mount when another process replaces what it covers. Anything new may be the command's.
            Level::Write => was_covered,
        }
    }

    /// Renames each protected name that has appeared where the command could write.
    pub fn set_aside(&self) -> Vec<SetAside> {
        if self.view.places.values().all(|place| place.level != Level::Write) {
            return Vec::new();
        }
        let mut done: Vec<SetAside> = Vec::new();
        for _ in 0..MAX_UNLOCKS {
            let now = self.now().unwrap_or_else(|_| self.workspace.index().marked());
            let mut unlocked = false;
            for (path, entry) in now.iter().filter(|(path, entry)| self.is_new(path, entry)) {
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

    fn is_new(&self, path: &Path, entry: &Entry) -> bool {
        let known = self.before.get(path).is_some_and(|old| old.role == entry.role || entry.role != Role::Unreadable);
        !known && self.view.level(&self.workspace.absolute(path)) == Level::Write
    }

    /// Gives a directory's owner back the rights that the command took. Returns whether any was missing.
    fn unlock(&self, dir: &Path) -> io::Result<bool> {
        let dir = self.workspace.locate(dir)?;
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
