//! What all the commands of one workspace share.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;

use super::scanner::{Marked, Scanner};
use super::workspace::Workspace;
use crate::error::Error;
use crate::marks::{Kind, Marks};

/// The hidden entries of one workspace. Keep one for each workspace. A clone is the same index.
#[derive(Clone)]
pub struct Index(Arc<State>);

struct State {
    workspace: Workspace,
    scanner: Mutex<Scanner>,
}

impl Index {
    /// `path` is the real, absolute path of `root`. `marks` is asked about each entry, by its path from the root.
    /// Nothing is read until the first command.
    pub fn new(root: File, path: PathBuf, marks: impl Fn(&Path, Kind) -> Marks + Send + Sync + 'static) -> Self {
        let workspace = Workspace::new(root, path, Box::new(marks));
        Self(Arc::new(State { workspace, scanner: Mutex::new(Scanner::new()) }))
    }

    pub(super) fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    /// The hidden entries as they are now.
    pub(super) fn snapshot(&self, keep_going: &dyn Fn() -> bool) -> Result<Marked, Error> {
        let mut scanner = self.0.scanner.lock();
        scanner.watch_if_large(self.workspace());
        scanner.refresh(self.workspace(), keep_going)
    }
}

impl std::fmt::Debug for Index {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Index").field(&self.workspace().path).finish()
    }
}
