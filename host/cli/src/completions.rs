//! `toolmoat completions`: a completion script for a shell.

use clap_complete::Shell;

use crate::{Exit, Failure, output};

/// Print a completion script for a shell
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat completions bash > ~/.local/share/bash-completion/completions/toolmoat
  toolmoat completions fish > ~/.config/fish/completions/toolmoat.fish")]
pub struct Args {
    /// The shell that will read the script
    shell: Shell,
}

pub fn run(args: Args, mut grammar: clap::Command) -> Result<Exit, Failure> {
    let mut script = Vec::new();
    clap_complete::generate(args.shell, &mut grammar, "toolmoat", &mut script);
    output::bytes(&script)?;
    Ok(Exit::Ok)
}
