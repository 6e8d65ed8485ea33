//! `toolmoat audit`: checks and reads the audit log. Everything in a log is untrusted text.

mod display;
mod log_file;
mod select;
mod suggest;
mod summary;
mod tail;
mod verify;

use crate::{Exit, Failure, Global};

/// Verify, sum up or follow the audit log
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat audit verify
  toolmoat audit summary --since 24h
  toolmoat audit tail --follow --event denied
  toolmoat audit suggest")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
}

#[derive(clap::Subcommand)]
enum Command {
    Verify(verify::Args),
    Summary(summary::Args),
    Tail(tail::Args),
    Suggest(suggest::Args),
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    match args.command {
        Command::Verify(args) => verify::run(args, global),
        Command::Summary(args) => summary::run(args, global),
        Command::Tail(args) => tail::run(args, global),
        Command::Suggest(args) => suggest::run(args, global),
    }
}
