//! [`Table`]: what all the commands of one `[tools.NAME]` table share.

use std::sync::{Arc, OnceLock};

use toolmoat_confine::{Error, Index};
use toolmoat_policy::{HostPaths, ToolConfig};

use super::git::Git;
use super::indexes::Indexes;
use super::programs::Programs;
use crate::egress::Egress;
use crate::workspace::Workspace;

pub(super) struct Table {
    pub(super) config: Arc<ToolConfig>,
    pub(super) workspace: Arc<Workspace>,
    pub(super) host_paths: Arc<HostPaths>,
    pub(super) egress: Arc<Egress>,
    pub(super) programs: Programs,
    indexes: Arc<Indexes>,
    /// Fetched for the first command.
    index: OnceLock<Arc<Index>>,
    git: OnceLock<Git>,
}

impl Table {
    pub(super) fn new(
        indexes: Arc<Indexes>,
        workspace: Arc<Workspace>,
        config: Arc<ToolConfig>,
        host_paths: Arc<HostPaths>,
        egress: Arc<Egress>,
    ) -> Self {
        let programs = Programs::find(config.command_rules(), workspace.real_path());
        Self { config, workspace, host_paths, egress, programs, indexes, index: OnceLock::new(), git: OnceLock::new() }
    }

    pub(super) fn git(&self) -> &Git {
        self.git.get_or_init(|| Git::find(&self.workspace))
    }

    pub(super) fn index(&self) -> Result<&Index, Error> {
        if let Some(index) = self.index.get() {
            return Ok(index);
        }
        let index = self.indexes.of(&self.workspace);
        let index = index.map_err(|source| Error::Os { action: "open the workspace".into(), source })?;
        Ok(self.index.get_or_init(|| index))
    }
}
