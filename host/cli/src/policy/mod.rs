//! `toolmoat policy`: the commands with which a person reviews a policy. None of them runs a tool or reads a secret.

mod check;
mod diff;
mod explain;
pub mod survey;
mod test;

use std::path::{Path, PathBuf};

use toolmoat_core::policy::LoadedPolicy;
use toolmoat_policy::Policy;

use crate::{Exit, Failure, Global, output};

/// Check, explain, test and compare policies
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat policy explain
  toolmoat policy check --strict
  toolmoat policy diff old.toml toolmoat.toml")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Check(check::Args),
    Explain(explain::Args),
    Test(test::Args),
    Diff(diff::Args),
    /// Print the JSON Schema of the policy file, for editors
    #[command(after_help = "Example:\n  toolmoat policy schema > toolmoat.schema.json")]
    Schema,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    match args.command {
        Command::Check(args) => check::run(args, global),
        Command::Explain(args) => explain::run(args, global),
        Command::Test(args) => test::run(args, global),
        Command::Diff(args) => diff::run(args, global),
        Command::Schema => output::bytes(toolmoat_policy::SCHEMA.as_bytes()).map(|()| Exit::Ok),
    }
}

/// The policy that a subcommand is about.
#[derive(clap::Args)]
struct Subject {
    /// The policy file, in place of --policy
    #[arg(value_name = "FILE")]
    file: Option<PathBuf>,
}

impl Subject {
    fn file<'a>(&'a self, global: &'a Global) -> Option<&'a Path> {
        self.file.as_deref().or_else(|| global.policy_file())
    }

    /// Loads it as the host would, ceilings included.
    fn load(&self, global: &Global) -> Result<Policy, Failure> {
        if self.file.is_some() && global.policy.is_some() {
            return Err(Failure::usage("two policies are named; give FILE or --policy, not both"));
        }
        let policy = match self.file(global) {
            Some(file) => LoadedPolicy::from_file(file)?,
            None => {
                output::note("there is no toolmoat.toml here, so this is about the default policy");
                LoadedPolicy::read_only(".")?
            }
        };
        Ok(Policy::clone(&policy.rules))
    }
}

/// "1 test", "2 tests".
fn counted(count: usize, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}
