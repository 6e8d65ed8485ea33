//! [`Indexes`]: one index of hidden entries for each workspace, whichever tables and tenants use it.

use std::collections::VecDeque;
use std::fs::File;
use std::io;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Weak};

use parking_lot::Mutex;
use toolmoat_confine::{Index, Kind, Marks};
use toolmoat_policy::workspace::Rules;

use super::git;
use crate::workspace::Workspace;

/// Indexes that are kept when no tenant holds them any more. Each has its root open, and may have an inotify instance.
const MAX_IDLE: usize = 16;

#[derive(Default)]
pub(super) struct Indexes(Mutex<Known>);

#[derive(Default)]
struct Known {
    all: Vec<(Key, Weak<Index>)>,
    /// The most recently asked for come last.
    recent: VecDeque<Arc<Index>>,
}

#[derive(PartialEq)]
struct Key {
    /// The root's device and inode, which tell it from a directory that took its name.
    root: (u64, u64),
    path: PathBuf,
    rules: Arc<Rules>,
}

impl Indexes {
    /// The index of `workspace`. Nothing is read until a command is prepared.
    pub(super) fn of(&self, workspace: &Workspace) -> io::Result<Arc<Index>> {
        let root = workspace.root().metadata()?;
        let (path, rules) = (workspace.real_path().to_owned(), workspace.rules().clone());
        let key = Key { root: (root.dev(), root.ino()), path, rules };

        let known = &mut *self.0.lock();
        known.all.retain(|(_, index)| index.strong_count() > 0);
        let index = match known.all.iter().filter(|(other, _)| *other == key).find_map(|(_, index)| index.upgrade()) {
            Some(index) => index,
            None => {
                let index = Arc::new(new_index(workspace.root().try_clone()?, &key));
                known.all.push((key, Arc::downgrade(&index)));
                index
            }
        };
        known.recent.retain(|other| !Arc::ptr_eq(other, &index));
        known.recent.push_back(index.clone());
        if known.recent.len() > MAX_IDLE {
            known.recent.pop_front();
        }
        Ok(index)
    }
}

fn new_index(root: File, key: &Key) -> Index {
    let (rules, dir) = (key.rules.clone(), key.path.clone());
    let marks = move |path: &Path, kind| {
        // A link can stand in for a directory.
        let hidden = rules.is_hidden(path, kind != Kind::File);
        Marks { hidden, keeps_metadata: hidden && kind == Kind::File && git::may_be_tracked(&dir, path) }
    };
    Index::new(root, key.path.clone(), marks)
}
