//! Hidden and protected entries that change while a command runs.

use std::ffi::OsString;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use rustix::fs::{Mode, RenameFlags};
use rustix::io::Errno;

use super::baseline::Baseline;
use super::index::Index;
use super::ruleset::SiblingRules;
use super::scanner::{Entry, Marked, Role};
use super::view::Level;
use super::workspace::by_descriptor;
use crate::error::Error;
use crate::report::{Ending, Quarantined};

/// How deep a command may nest directories that it made unreadable, and still have them searched.
const MAX_LOCKED_DEPTH: usize = 1024;

/// Compares the workspace with how it was at a command's start.
pub struct Guard {
    index: Index,
    pub baseline: Arc<Baseline>,
    siblings: SiblingRules,
    /// False for a self-test, which has no workspace to scan.
    pub scans: bool,
    /// The command has started, and what it created has not been quarantined yet.
    pub needs_quarantine: bool,
}

impl Drop for Guard {
    fn drop(&mut self) {
        // Scanning calls the caller's `marks`, and a second panic there would abort the host.
        if self.needs_quarantine && !std::thread::panicking() {
            self.quarantine();
        }
    }
}

impl Guard {
    pub fn new(index: &Index, baseline: Baseline, siblings: SiblingRules) -> Self {
        let baseline = Arc::new(baseline);
        if baseline.writes() {
            index.add_writer(&baseline);
        }
        Self { index: index.clone(), baseline, siblings, scans: true, needs_quarantine: false }
    }

    fn now(&self) -> Result<Marked, Error> {
        if !self.scans {
            return Ok(Arc::clone(&self.baseline.before));
        }
        let refresh = || self.index.scanner().refresh(self.index.workspace(), &|| true);
        refresh().or_else(|error| {
            // A command that may write the root can also take away our right to list it.
            let writable = self.baseline.view.level(&self.index.workspace().path) == Level::Write;
            if writable && self.restore_owner_access(Path::new("")).unwrap_or(false) { refresh() } else { Err(error) }
        })
    }

    /// The reason to distrust the command: an entry that the rules no longer cover, because another process replaced
    /// or created it, or that there is no telling.
    pub fn breach(&self) -> Option<Ending> {
        let (now, before) = match self.now() {
            Ok(now) => (now, &self.baseline.before),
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
        let absolute = self.index.workspace().absolute(path);
        let Some(parent) = absolute.parent() else { return false };
        let Baseline { view, before, .. } = &*self.baseline;
        let was_covered = before.contains_key(path) && view.rules.contains_key(&absolute);
        match view.level(parent) {
            Level::Hidden => false,
            // A new entry of a directory with sibling rules has no rule.
            Level::Read => entry.is_hidden() && entry.role != Role::Unreadable && !self.siblings.dirs.contains(parent),
            // The kernel drops a mount when another process replaces what it covers. Anything new may be the command's.
            Level::Write => was_covered,
        }
    }

    /// Renames each protected name that has appeared where the command could write.
    pub fn quarantine(&mut self) -> Vec<Quarantined> {
        self.needs_quarantine = false;
        if !self.baseline.writes() {
            return Vec::new();
        }
        let mut done: Vec<Quarantined> = Vec::new();
        for _ in 0..MAX_LOCKED_DEPTH {
            let now = self.now().unwrap_or_else(|_| self.index.scanner().marked());
            let mut unlocked = false;
            for (path, entry) in
                now.iter().filter(|(path, entry)| self.baseline.is_new(self.index.workspace(), path, entry))
            {
                if entry.role == Role::Unreadable {
                    unlocked |= self.restore_owner_access(path).is_ok_and(|changed| changed);
                } else if entry.is_protected() && !done.last().is_some_and(|last| path.starts_with(&last.path)) {
                    done.push(Quarantined { path: path.clone(), moved_to: self.rename(path) });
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
    fn restore_owner_access(&self, dir: &Path) -> io::Result<bool> {
        // Looking `.` up takes the very right that may be missing.
        let is_root = dir.as_os_str().is_empty();
        let dir = if is_root {
            self.index.workspace().root().try_clone_to_owned()?
        } else {
            self.index.workspace().locate(dir)?
        };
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
        let dir = self.index.workspace().locate(parent)?;
        let rename = || match rustix::fs::renameat_with(&dir, name, &dir, &aside, RenameFlags::NOREPLACE) {
            // Some network file systems know no flags.
            Err(Errno::INVAL) => rustix::fs::renameat(&dir, name, &dir, &aside),
            renamed => renamed,
        };
        match rename() {
            Err(Errno::ACCESS) if self.restore_owner_access(parent)? => rename()?,
            renamed => renamed?,
        }
        Ok(parent.join(aside))
    }
}
