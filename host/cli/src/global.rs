//! The options that every subcommand takes, and how the policy is found.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use toolmoat::{Error, Host};
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_policy::check::{self, Warning};

use crate::output;

/// The policy that is read from the current directory when none is named.
pub const POLICY_FILE: &str = "toolmoat.toml";

#[derive(clap::Args)]
#[command(next_help_heading = "Global options")]
pub struct Global {
    /// The policy file [default: ./toolmoat.toml, or else read-only file tools on the current directory]
    #[arg(long, global = true, value_name = "FILE")]
    pub policy: Option<PathBuf>,
    /// Print data as JSON
    #[arg(long, global = true)]
    pub json: bool,
}

impl Global {
    /// The file given by `--policy`, or else `./toolmoat.toml`. `None` stands for the embedded default.
    ///
    /// A `./toolmoat.toml` that is there but cannot be read, such as a dangling link, still counts: the load must
    /// fail, because the default may grant more than that file does.
    pub fn policy_file(&self) -> Option<&Path> {
        let local = Path::new(POLICY_FILE);
        let absent = || local.symlink_metadata().is_err_and(|error| error.kind() == ErrorKind::NotFound);
        self.policy.as_deref().or_else(|| (!absent()).then_some(local))
    }

    /// The policy that [`policy_file`](Self::policy_file) finds.
    pub fn load_policy(&self) -> Result<LoadedPolicy, Error> {
        load(self.policy_file())
    }

    /// A host under that policy.
    pub fn host(&self) -> Result<Host, Error> {
        Host::new(self.load_policy()?.into())
    }
}

/// The policy in `file`, or else the embedded default on the current directory.
pub fn load(file: Option<&Path>) -> Result<LoadedPolicy, Error> {
    let policy = file.map_or_else(|| LoadedPolicy::read_only("."), LoadedPolicy::from_file)?;
    for Warning { key, message, fix, .. } in check::unexpanded(&policy.rules) {
        output::warning(format!("{key}: {message}; {fix}"));
    }
    Ok(policy)
}
