//! [`Workspace`]: the root directory, opened once, and the rules that hold for every tool in it.

use std::fs::File;
use std::os::fd::OwnedFd;
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::sync::atomic::AtomicBool;

use rustix::fs::OFlags;
use rustix::io::Errno;
use toolmoat_policy::flow::FileLabels;
use toolmoat_policy::workspace::{Rules, Settings};
use toolmoat_policy::{HostPaths, Policy};
use toolmoat_redact::Redactor;

use super::env_files::{EnvFiles, Tree};
use super::{aliases, beneath, path};
use crate::ambient;
use crate::error::{Error, ErrorKind};

/// One tenant's workspace.
pub struct Workspace {
    root: File,
    /// The device and inode of `root`.
    id: (u64, u64),
    real_path: PathBuf,
    root_paths: Vec<String>,
    pub(super) rules: Arc<Rules>,
    /// Another process has held a lock on the root for longer than any change takes.
    pub(super) root_is_held: AtomicBool,
    labels: Option<FileLabels>,
    env_files: EnvFiles,
}

impl Workspace {
    /// Opens the directory `configured`. No grant will reach `host_paths`, should they lie inside it.
    pub fn open(configured: &Path, settings: &Settings, host_paths: &HostPaths) -> Result<Self, Error> {
        let unusable = |cause: &dyn std::fmt::Display| {
            let message = format!("{configured:?} cannot be the workspace: {cause}; set `root` under [workspace]");
            Error::new(ErrorKind::Workspace, message)
        };
        let real_path = ambient::real_path(configured);
        let root = ambient::open_dir(&real_path).map_err(|cause| unusable(&cause))?;
        if let Some(own) = host_paths.hidden.iter().find(|own| real_path.starts_with(own)) {
            return Err(unusable(&format!("{own:?} holds the host's own files")));
        }
        let mut root_paths: Vec<_> =
            [&real_path, configured].into_iter().filter_map(|root| root.to_str().map(path::tidy_root)).collect();
        root_paths.dedup();
        let settings = Settings { root: Some(real_path.clone()), ..settings.clone() };
        let rules = Arc::new(aliases::rules(&root, &settings, host_paths));
        let id = root.metadata().map(|held| (held.dev(), held.ino())).map_err(|cause| unusable(&cause))?;
        Ok(Self {
            id,
            root,
            real_path,
            root_paths,
            rules,
            labels: None,
            env_files: EnvFiles::default(),
            root_is_held: false.into(),
        })
    }

    /// Checks that the directory which is held open is still the one at its path.
    pub fn check_in_place(&self) -> Result<(), Error> {
        if ambient::file_id(&self.real_path).is_ok_and(|id| id == self.id) {
            return Ok(());
        }
        let message = format!("the workspace {:?} was moved, deleted or replaced; reload the policy", self.real_path);
        Err(Error::new(ErrorKind::Workspace, message))
    }

    /// Adds the labels that `policy` gives to files.
    #[must_use]
    pub fn with_labels(self, policy: &Policy) -> Self {
        let labels = FileLabels::new(policy).map(|labels| aliases::labels(&self.root, &self.real_path, labels));
        Self { labels, ..self }
    }

    /// A redactor whose declared secrets are the credentials in the hidden dotenv files, if there are any.
    pub fn env_secrets(&self) -> Option<Redactor> {
        self.env_files.redactor(Tree { root: &self.root, real_path: &self.real_path, rules: &self.rules })
    }

    /// The labels that reading here brings, if the policy has `[flow]`.
    pub fn labels(&self) -> Option<&FileLabels> {
        self.labels.as_ref()
    }

    /// The directory at the real path `dir`, under this workspace's rules.
    pub(crate) fn elsewhere(&self, dir: &Path) -> std::io::Result<Self> {
        let root_paths = dir.to_str().map(path::tidy_root).into_iter().collect();
        Ok(Self {
            root: ambient::open_dir(dir)?,
            id: ambient::file_id(dir)?,
            real_path: dir.to_owned(),
            root_paths,
            rules: self.rules.clone(),
            labels: None,
            env_files: EnvFiles::default(),
            root_is_held: false.into(),
        })
    }

    pub(crate) fn root(&self) -> &File {
        &self.root
    }

    /// The root's absolute path, after links.
    pub fn real_path(&self) -> &Path {
        &self.real_path
    }

    /// How an absolute path into the workspace may start: the real root, and the configured one if that differs.
    pub fn root_paths(&self) -> &[String] {
        &self.root_paths
    }

    /// What is hidden and what is protected here.
    pub fn rules(&self) -> &Arc<Rules> {
        &self.rules
    }

    pub(super) fn open_entry(&self, path: &str, flags: OFlags) -> Result<OwnedFd, Errno> {
        beneath::open(&self.root, path, flags)
    }

    pub(super) fn open_dir(&self, path: &str) -> Result<OwnedFd, Errno> {
        self.open_entry(path, beneath::LIST)
    }

    pub(super) fn entry<'a>(&'a self, path: &'a str) -> Result<beneath::Entry<'a>, Errno> {
        beneath::Entry::new(&self.root, path)
    }
}
