//! Which policy a subcommand is about.

use std::path::{Path, PathBuf};

use toolmoat_core::policy::LoadedPolicy;
use toolmoat_policy::Policy;

use crate::{Failure, Global, output};

/// The policy that a subcommand is about.
#[derive(clap::Args)]
pub(super) struct Subject {
    /// The policy file, in place of --policy
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
}

impl Subject {
    pub(super) fn file<'a>(&'a self, global: &'a Global) -> Option<&'a Path> {
        self.file.as_deref().or_else(|| global.policy_file())
    }

    /// Loads it as the host would, ceilings included.
    pub(super) fn load(&self, global: &Global) -> Result<Policy, Failure> {
        Ok(Policy::clone(&self.load_whole(global)?.rules))
    }

    /// As [`load`](Self::load), with its file and its digest.
    pub(super) fn load_whole(&self, global: &Global) -> Result<LoadedPolicy, Failure> {
        if self.file.is_some() && global.policy.is_some() {
            return Err(Failure::usage("two policies are named; give FILE or --policy, not both"));
        }
        Ok(match self.file(global) {
            Some(file) => LoadedPolicy::from_file(file)?,
            None => {
                output::note("there is no toolmoat.toml here, so this is about the default policy");
                LoadedPolicy::read_only(".")?
            }
        })
    }
}
