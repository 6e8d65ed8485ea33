//! `toolmoat policy`: the commands with which a person reviews a policy. None of them runs a tool or reads a secret.

pub mod check;
mod diff;
mod explain;
mod subject;
pub mod survey;
mod test;
mod tool_schemas;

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
