//! Which log a subcommand is about.

use std::path::PathBuf;

use crate::{Failure, Global};

#[derive(clap::Args)]
pub(super) struct LogFile {
    /// The log, which is read with its rotated files [default: the policy's]
    file: Option<PathBuf>,
}

impl LogFile {
    pub(super) fn path(self, global: &Global) -> Result<PathBuf, Failure> {
        let named = match (self.file, global.policy_file()) {
            (Some(file), _) => Some(file),
            (None, Some(policy)) => toolmoat_core::policy::parse_file(policy)?.0.audit.path,
            (None, None) => None,
        };
        // The default does not depend on any grant, so it is found even where the embedded policy refuses to load.
        named.map_or_else(|| Ok(toolmoat_core::policy::default_audit_path()?), Ok)
    }
}
