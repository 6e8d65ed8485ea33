//! Notices a hidden entry that another process puts where the kernel's rules let a running command read.

use std::path::Path;
use std::sync::Arc;

use super::floor::Floor;
use super::index::Index;
use super::scanner::{Entry, Marked, Role};
use super::view::{Level, View};
use crate::report::Ending;

/// Compares the workspace with how it was at a command's start.
pub struct Guard {
    pub index: Index,
    pub before: Marked,
    pub view: Arc<View>,
    pub floor: Arc<Floor>,
}

impl Guard {
    /// The reason to distrust the command: a hidden entry that its rules do not keep from it, or that there is no telling.
    pub fn breach(&self) -> Option<Ending> {
        let now = match self.index.snapshot(&|| true) {
            Ok(now) => now,
            Err(error) => return Some(Ending::Unchecked(error.to_string())),
        };
        if Arc::ptr_eq(&now, &self.before) {
            return None;
        }
        // The kernel drops a mask when another process replaces what it covers.
        let identity = |path: &Path| self.before.get(path).map(|entry| entry.identity);
        let mut changed = now.iter().filter(|(path, entry)| identity(path) != Some(entry.identity));
        changed.find(|(path, entry)| self.is_in_reach(path, entry)).map(|(path, _)| Ending::Exposed(path.clone()))
    }

    fn is_in_reach(&self, path: &Path, entry: &Entry) -> bool {
        let workspace = self.index.workspace();
        let is_open =
            |dir| self.view.level(&workspace.absolute(dir)) != Level::Hidden && self.floor.covers(workspace, dir);
        entry.role == Role::Hidden && path.parent().is_some_and(is_open)
    }
}
