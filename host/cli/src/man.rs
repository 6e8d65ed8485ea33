//! `toolmoat man`: the manual pages, made from the same text as `--help`.

use std::path::PathBuf;

use crate::{Exit, Failure, output};

/// Print the manual page
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat man | man -l -
  toolmoat man --dir ~/.local/share/man/man1")]
pub struct Args {
    /// Write a page for toolmoat and for each subcommand into this directory, which must exist
    #[arg(long, value_name = "DIR")]
    dir: Option<PathBuf>,
}

pub fn run(args: Args, grammar: clap::Command) -> Result<Exit, Failure> {
    let grammar = grammar.disable_help_subcommand(true);
    if let Some(dir) = args.dir {
        clap_mangen::generate_to(grammar, &dir)
            .map_err(|error| Failure::usage(format!("cannot write the pages into {dir:?}: {error}")))?;
    } else {
        let mut page = Vec::new();
        clap_mangen::Man::new(grammar).render(&mut page)?;
        output::bytes(&page)?;
    }
    Ok(Exit::Ok)
}
