//! What `check` takes and what it returns.

use std::fmt;
use std::path::PathBuf;

/// The `id` of each kind of warning.
pub const IDS: &[&str] = &[
    "interpreter",
    "unconfined",
    "home",
    "any-host",
    "shared-host",
    "exposed-secret",
    "literal-credential",
    "unchecked-address",
    "writable-programs",
    "unprotected",
    "credential-file",
    "tracked-by-git",
    "open-route",
    "laundering",
    "no-effect",
    "unexpanded",
];

/// What the caller found out about the machine and the workspace.
pub struct Facts<'a> {
    /// The operator's home directory, after links.
    pub home: Option<PathBuf>,
    /// Absolute directories from which programs are run outside the sandbox.
    pub program_dirs: Vec<PathBuf>,
    /// Files that seem to hold credentials, from the root.
    pub credential_files: Vec<PathBuf>,
    /// The files that git tracks, from the root.
    pub tracked: Vec<PathBuf>,
    /// Whether a text holds what looks like a credential.
    pub is_credential: &'a dyn Fn(&str) -> bool,
}

/// One risky grant.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Warning {
    /// One of [`IDS`].
    pub id: &'static str,
    /// The key to look at.
    pub key: String,
    /// What can go wrong.
    pub message: String,
    /// What to change.
    pub fix: String,
}

impl fmt::Display for Warning {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "[{}] {}: {}\n  fix: {}", self.id, self.key, self.message, self.fix)
    }
}

#[derive(Default)]
pub(super) struct Warnings(pub(super) Vec<Warning>);

impl Warnings {
    pub(super) fn add(
        &mut self,
        id: &'static str,
        key: impl Into<String>,
        message: impl Into<String>,
        fix: impl Into<String>,
    ) {
        debug_assert!(IDS.contains(&id));
        self.0.push(Warning { id, key: key.into(), message: message.into(), fix: fix.into() });
    }
}
