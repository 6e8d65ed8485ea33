//! The state of the workspace at a command's start, which tells what that command may have created.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::scanner::{Entry, Marked, Role};
use super::view::{Level, View};
use super::workspace::Workspace;

/// What was true of the workspace when a command's rules were made.
pub struct Baseline {
    pub view: View,
    pub before: Marked,
    /// The absolute paths of those entries that another command, still running then, may have created. That one can
    /// take its entry away again, and the mount with it, which leaves the name free for this one.
    contended: BTreeSet<PathBuf>,
}

impl Baseline {
    /// `others` are the commands that could write at any time while `before` was gathered.
    pub fn new(workspace: &Workspace, view: View, before: Marked, others: &[Arc<Self>]) -> Self {
        let mut contended = BTreeSet::new();
        for other in others {
            let new = before.iter().filter(|(path, entry)| other.is_new(workspace, path, entry));
            contended.extend(new.map(|(path, _)| workspace.absolute(path)));
        }
        Self { view, before, contended }
    }

    pub fn writes(&self) -> bool {
        self.view.rules.values().any(|rule| rule.level == Level::Write)
    }

    /// Whether this command may have created the entry.
    pub fn is_new(&self, workspace: &Workspace, path: &Path, entry: &Entry) -> bool {
        let known = self.before.get(path).is_some_and(|old| old.role == entry.role || entry.role != Role::Unreadable);
        if known && self.contended.is_empty() {
            return false;
        }
        let path = workspace.absolute(path);
        let mut uncontended = path.ancestors().filter(|dir| !self.contended.contains(*dir));
        (!known || self.contended.contains(&path))
            && uncontended.find_map(|dir| self.view.rules.get(dir)).is_some_and(|rule| rule.level == Level::Write)
    }
}
