//! What all the commands of one workspace share.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::{Mutex, MutexGuard};

use super::baseline::Baseline;
use super::scanner::{Marked, Scanner};
use super::workspace::Workspace;
use crate::error::Error;
use crate::marks::{Kind, Marks};

/// The hidden and protected entries of one workspace, and the commands that may write there.
///
/// Keep one for each workspace: only commands that share an index are judged together. A clone is the same index.
#[derive(Clone)]
pub struct Index(Arc<State>);

struct State {
    workspace: Workspace,
    scanner: Mutex<Scanner>,
    /// The commands that may write here, until what they created has been quarantined.
    writers: Mutex<Vec<Weak<Baseline>>>,
}

impl Index {
    /// `path` is the real, absolute path of `root`. `marks` is asked about each entry, by its path from the root.
    /// Nothing is read until the first command.
    pub fn new(root: File, path: PathBuf, marks: impl Fn(&Path, Kind) -> Marks + Send + Sync + 'static) -> Self {
        let workspace = Workspace::new(root, path, Box::new(marks));
        Self(Arc::new(State { workspace, scanner: Mutex::new(Scanner::new()), writers: Mutex::default() }))
    }

    pub(super) fn workspace(&self) -> &Workspace {
        &self.0.workspace
    }

    pub(super) fn scanner(&self) -> MutexGuard<'_, Scanner> {
        self.0.scanner.lock()
    }

    /// The marked entries as they are now, and the commands that could write while they were gathered.
    pub(super) fn snapshot(&self, keep_going: &dyn Fn() -> bool) -> Result<(Marked, Vec<Arc<Baseline>>), Error> {
        let mut scanner = self.scanner();
        scanner.watch_if_large(self.workspace());
        let writers = self.0.writers.lock().iter().filter_map(Weak::upgrade).collect();
        Ok((scanner.refresh(self.workspace(), keep_going)?, writers))
    }

    /// Waits for the scanner, so that no command begins to write during a [`Self::snapshot`] that left it out.
    pub(super) fn add_writer(&self, baseline: &Arc<Baseline>) {
        let _scanner = self.scanner();
        let mut writers = self.0.writers.lock();
        writers.retain(|writer| writer.strong_count() > 0);
        writers.push(Arc::downgrade(baseline));
    }
}

impl std::fmt::Debug for Index {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_tuple("Index").field(&self.workspace().path).finish()
    }
}
