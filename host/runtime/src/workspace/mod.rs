//! The workspace capability: one directory, narrowed by `read`, `write`, `hide` and `protect` to a *view*.
//!
//! A tool gains all of `wasi:filesystem` and `toolmoat:tool/workspace` over its view. Three things bound it:
//!
//! - Every entry is reached beneath the root's handle by a path with no link in it (`beneath`), so a verdict on that
//!   path is a verdict on that entry. Links are followed by `resolve`, which judges each step.
//! - Every change takes its turn (`turn`), gets a permit and is logged before it happens (`view`).
//! - A directory that a guest holds is only a path, so moving it cannot carry a grant somewhere else (`bind`).

mod aliases;
mod beneath;
mod bind;
mod budget;
mod change;
mod draft;
mod fault;
mod file;
mod list;
mod markers;
mod open;
mod path;
mod rename;
mod replace;
mod resolve;
mod symlink;
mod text;
mod turn;
mod view;

use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub(crate) use bind::{Room, link};
use cap_std::fs::Dir;
pub(crate) use fault::Fault;
use rustix::fs::OFlags;
use rustix::io::Errno;
use toolmoat_policy::workspace::{Grant, Rules, Settings};

use crate::call::Scope;
use crate::host::Guarded;
use crate::{Error, ErrorKind, ambient};

/// One tenant's workspace: the root, opened once, and the rules that hold for all of its tools.
pub(crate) struct Shared {
    root: Dir,
    real_path: PathBuf,
    /// How an absolute path may start: the real root, and the configured one if that differs.
    spellings: Vec<String>,
    rules: Arc<Rules>,
}

impl Shared {
    pub(crate) fn open(configured: &Path, settings: &Settings, guarded: &Guarded) -> Result<Self, Error> {
        let unusable = |cause: &dyn std::fmt::Display| {
            let message = format!("{configured:?} cannot be the workspace: {cause}; set `root` under [workspace]");
            Error::new(ErrorKind::Workspace, message)
        };
        let real_path = ambient::real_path(configured);
        let root = ambient::open_dir(&real_path).map_err(|cause| unusable(&cause))?;
        if let Some(own) = guarded.hidden.iter().find(|own| real_path.starts_with(own)) {
            return Err(unusable(&format!("{own:?} holds the host's own files")));
        }
        let mut spellings: Vec<_> =
            [&real_path, configured].into_iter().filter_map(|root| root.to_str().map(path::tidy_root)).collect();
        spellings.dedup();
        let settings = Settings { root: Some(real_path.clone()), ..settings.clone() };
        let rules = Arc::new(aliases::rules(&root, &settings, guarded));
        Ok(Self { root, real_path, spellings, rules })
    }

    pub(crate) fn root(&self) -> &Dir {
        &self.root
    }

    pub(crate) fn real_path(&self) -> &Path {
        &self.real_path
    }

    pub(crate) fn rules(&self) -> &Arc<Rules> {
        &self.rules
    }

    /// Opens the directory that `typed` reaches under `grant`, and gives its real path from the root, which is empty
    /// for the root itself. A denial is logged.
    pub(crate) fn cwd(&self, scope: &Scope, grant: &Grant, typed: &str) -> Result<(OwnedFd, String), Fault> {
        let sight = view::Sight { scope, shared: self, grant };
        let opened = sight.open(path::Name::typed(typed), resolve::Last::Follow, true)?;
        Ok((opened.fd, opened.path))
    }

    /// Creates each absent directory on `path`, which holds plain names from the root, and follows no link.
    pub(crate) fn make_dirs(&self, path: &Path) -> Result<(), Errno> {
        beneath::make_dirs(&self.root, path.to_str().ok_or(Errno::ILSEQ)?)
    }

    fn open_entry(&self, path: &str, flags: OFlags) -> Result<OwnedFd, Errno> {
        beneath::open(&self.root, path, flags)
    }

    fn open_dir(&self, path: &str) -> Result<OwnedFd, Errno> {
        self.open_entry(path, beneath::LIST)
    }

    fn entry<'a>(&'a self, path: &'a str) -> Result<beneath::Entry<'a>, Errno> {
        beneath::Entry::new(&self.root, path)
    }
}
