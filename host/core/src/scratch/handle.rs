//! [`Scratch`] and [`Handle`]: what a tool does in its scratch directory, and what the gate hears of it.

use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::time::SystemTime;

use parking_lot::Mutex;
use rustix::fs::{AtFlags, statat};
use rustix::io::Errno;
use toolmoat_policy::data::{self, Permit, Request, SCRATCH, SCRATCH_ASIDE};
use toolmoat_policy::{Capability, Denial, DenialKind, ToolConfig, format_size};

use super::tree::{Id, Metadata, ROOT, Tree, TreeError};
use crate::ambient;
use crate::gate::{Action, Gate};
use crate::outcome::LimitKind;
use crate::workspace::{FsError, Intent, MAX_READ, Result, Workspace};

/// Where a tool under `config` finds its scratch directory. It never stands in front of a part of `workspace`.
fn path_of(config: &ToolConfig, workspace: &Workspace) -> &'static str {
    if workspace.root_paths().iter().any(|root| root == SCRATCH) && !config.paths.is_empty() {
        return SCRATCH_ASIDE;
    }
    data::scratch_path(&config.paths, statat(workspace.root(), "tmp", AtFlags::SYMLINK_NOFOLLOW).is_ok())
}

/// One call's scratch directory.
pub struct Scratch {
    gate: Arc<Gate>,
    permit: Permit,
    path: &'static str,
    tree: Mutex<Tree>,
    /// Its first entry has passed the gate.
    is_used: AtomicBool,
}

impl Scratch {
    /// An empty directory, if the table of `gate` grants one.
    pub fn new(gate: &Arc<Gate>, workspace: &Workspace) -> Option<Arc<Self>> {
        // Asked in this order, a call with no grant does not pay for the words of a denial.
        let permit = gate.config().data.scratch.then(|| data::decide(&gate.config().data, Request::Scratch))?.ok()?;
        let (path, tree) = (path_of(gate.config(), workspace), Mutex::new(Tree::new(*gate.context().limits())));
        Some(Arc::new(Self { gate: gate.clone(), permit, path, tree, is_used: AtomicBool::new(false) }))
    }

    /// The path by which the tool knows it.
    pub fn path(&self) -> &'static str {
        self.path
    }

    /// The directory itself.
    pub fn root(self: &Arc<Self>) -> Handle {
        self.handle(ROOT)
    }

    fn handle(self: &Arc<Self>, id: Id) -> Handle {
        self.tree.lock().open(id);
        Handle { scratch: self.clone(), id }
    }

    /// Runs `act`, which works on `path`, and takes its failure to the gate.
    fn with_tree<T>(&self, path: &str, act: impl FnOnce(&mut Tree) -> Result<T, TreeError>) -> Result<T> {
        let (context, limits) = (self.gate.context(), self.gate.context().limits());
        context.check()?;
        let result = act(&mut self.tree.lock());
        let over = |message: String| {
            context.note_limit(LimitKind::Scratch, &message);
            FsError::Limit(message)
        };
        result.map_err(|error| match error {
            TreeError::Os(errno) => errno.into(),
            TreeError::Outside => self.deny(DenialKind::NotGranted, path, "leads out of the scratch directory"),
            TreeError::TooLarge => over(format!(
                "the scratch directory may hold {} (limit `scratch_size`)",
                format_size(limits.scratch_size)
            )),
            TreeError::TooMany => over(format!(
                "the scratch directory may hold {} files and directories (limit `scratch_entries`)",
                limits.scratch_entries
            )),
        })
    }

    fn deny(&self, kind: DenialKind, path: &str, why: &str) -> FsError {
        self.gate.deny(Denial::new(Capability::Scratch, kind, path, format!("{path:?} {why}"))).into()
    }

    /// Nothing in it outlasts the call, so one record covers all that the call does there.
    fn pass_first_use(&self) -> Result<()> {
        if !self.is_used.swap(true, Relaxed) {
            self.gate.pass(Action::Keep(&self.permit, self.path))?;
        }
        Ok(())
    }
}

/// An open file or directory of a [`Scratch`]. A path is taken from this directory.
pub struct Handle {
    scratch: Arc<Scratch>,
    id: Id,
}

impl Handle {
    /// Opens the entry at `path`, or makes a file there. `writes` says that the tool means to change it.
    pub fn open(&self, path: &str, intent: Intent, only_dir: bool, writes: bool) -> Result<Self> {
        if intent.create {
            self.scratch.pass_first_use()?;
        }
        let id = self.scratch.with_tree(path, |tree| {
            let place = tree.find(self.id, path)?;
            let Some(id) = place.id else {
                let makes_file = intent.create && !only_dir && !place.wants_dir;
                return if makes_file { tree.create(&place, false) } else { Err(Errno::NOENT.into()) };
            };
            match tree.metadata(id)?.is_dir {
                _ if intent.exclusive => Err(Errno::EXIST.into()),
                false if only_dir => Err(Errno::NOTDIR.into()),
                true if intent.create || (writes && !only_dir) => Err(Errno::ISDIR.into()),
                _ if intent.truncate => tree.resize(id, 0).map(|_| id),
                _ => Ok(id),
            }
        })?;
        Ok(self.scratch.handle(id))
    }

    /// Its metadata now.
    pub fn metadata(&self) -> Result<Metadata> {
        self.scratch.with_tree("", |tree| tree.metadata(self.id))
    }

    /// Opens whatever is at `path`.
    pub fn find(&self, path: &str) -> Result<Self> {
        self.open(path, Intent { create: false, exclusive: false, truncate: false, read: true }, false, false)
    }

    /// The entry whose name comes next after `after`. The first comes after the empty name.
    pub fn next_entry(&self, after: &str) -> Result<Option<(String, Metadata)>> {
        self.scratch.with_tree("", |tree| tree.next_entry(self.id, after))
    }

    /// Makes a directory.
    pub fn create_directory(&self, path: &str) -> Result<()> {
        self.scratch.pass_first_use()?;
        self.scratch.with_tree(path, |tree| tree.create(&tree.find(self.id, path)?, true).map(drop))
    }

    /// Removes a file, or an empty directory.
    pub fn remove(&self, path: &str, is_dir: bool) -> Result<()> {
        self.scratch.with_tree(path, |tree| tree.remove(&tree.find(self.id, path)?, is_dir))
    }

    /// Moves the entry at `path` to `new_path` from `new_dir`.
    pub fn rename(&self, path: &str, new_dir: &Self, new_path: &str) -> Result<()> {
        let to = self.scratch.with_tree(new_path, |tree| tree.find(new_dir.id, new_path))?;
        self.scratch.with_tree(path, |tree| tree.rename(&tree.find(self.id, path)?, &to))
    }

    /// Denies a symbolic or a hard link at or to `path`.
    pub fn refuse_link(&self, path: &str) -> FsError {
        self.scratch.deny(
            DenialKind::UnsafeLink,
            path,
            "is in the scratch directory, which takes no link; copy the file",
        )
    }

    /// Up to `most` bytes, and whether the file ends after them.
    pub fn read(&self, most: usize, offset: u64) -> Result<(Vec<u8>, bool)> {
        self.scratch.with_tree("", |tree| {
            let rest = tree.contents(self.id)?.get(offset.try_into().unwrap_or(usize::MAX)..).unwrap_or_default();
            let length = rest.len().min(most).min(MAX_READ);
            Ok((rest[..length].to_vec(), length == rest.len()))
        })
    }

    /// Writes at `offset`, or else at the end. A hole that this leaves counts as written.
    pub fn write(&self, bytes: &[u8], offset: Option<u64>) -> Result<()> {
        self.scratch.with_tree("", |tree| {
            let size = tree.contents(self.id)?.len() as u64;
            let start = offset.unwrap_or(size);
            if !bytes.is_empty() {
                let contents = tree.resize(self.id, size.max(start.saturating_add(bytes.len() as u64)))?;
                contents[start as usize..][..bytes.len()].copy_from_slice(bytes);
            }
            Ok(())
        })
    }

    /// Cuts or extends the file.
    pub fn set_size(&self, size: u64) -> Result<()> {
        self.scratch.with_tree("", |tree| tree.resize(self.id, size).map(drop))
    }

    /// Sets the one time that an entry has to `time`, or else to now.
    pub fn set_modified(&self, time: Option<SystemTime>) -> Result<()> {
        self.scratch.with_tree("", |tree| tree.set_modified(self.id, time.unwrap_or_else(ambient::now)))
    }
}

impl Clone for Handle {
    fn clone(&self) -> Self {
        self.scratch.handle(self.id)
    }
}

impl Drop for Handle {
    fn drop(&mut self) {
        self.scratch.tree.lock().close(self.id);
    }
}
