//! [`Floor`]: which files of the workspace Landlock lets a command read without the broker.

use std::collections::HashSet;
use std::path::{Path, PathBuf};

use rustix::fs::{AtFlags, Stat};

use super::workspace::Workspace;

/// A rule belongs to an inode, and holds for whatever is beneath that inode at the time of an open.
#[derive(Debug, Clone, Default)]
pub struct Floor {
    /// A rule covers the root.
    pub everywhere: bool,
    inodes: HashSet<(u64, u64)>,
}

impl Floor {
    pub fn add(&mut self, ruled: &Stat) {
        self.inodes.insert((ruled.st_dev, ruled.st_ino));
    }

    /// Whether a rule lets the command read at `path`, which holds plain names from the root.
    pub fn covers(&self, workspace: &Workspace, path: &Path) -> bool {
        if self.everywhere {
            return true;
        }
        let mut reached = PathBuf::new();
        for name in path {
            reached.push(name);
            let Ok(found) = rustix::fs::statat(workspace.root(), &reached, AtFlags::SYMLINK_NOFOLLOW) else { break };
            if self.inodes.contains(&(found.st_dev, found.st_ino)) {
                return true;
            }
        }
        false
    }
}
