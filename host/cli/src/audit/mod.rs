//! `toolmoat audit`: checks and reads the audit log. Everything in a log is untrusted text.

mod select;
mod suggest;
mod summary;
mod tail;
mod verify;

use std::path::PathBuf;

use crate::{Exit, Failure, Global, output};

/// The characters of one value that a line of output shows.
const MAX_SHOWN: usize = 200;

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

#[derive(clap::Args)]
struct LogFile {
    /// The log, which is read with its rotated files [default: the policy's]
    file: Option<PathBuf>,
}

impl LogFile {
    fn path(self, global: &Global) -> Result<PathBuf, Failure> {
        let named = match (self.file, global.policy_file()) {
            (Some(file), _) => Some(file),
            (None, Some(policy)) => toolmoat_core::policy::parse_file(policy)?.0.audit.path,
            (None, None) => None,
        };
        // The default does not depend on any grant, so it is found even where the embedded policy refuses to load.
        named.map_or_else(|| Ok(toolmoat_core::policy::default_audit_path()?), Ok)
    }
}

/// A value from the log, harmless and on one line, and cut if it is long.
fn shown(text: &str) -> String {
    let cut = text.char_indices().nth(MAX_SHOWN).map(|(end, _)| format!("{}…", &text[..end]));
    output::cell(&toolmoat_redact::printable(cut.as_deref().unwrap_or(text)))
}

/// `1 record`, `2 records`.
fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

fn warn_of_unreadable(lines: u64) {
    if lines > 0 {
        output::warning(format!("skipped {} with no record; run `toolmoat audit verify`", counted(lines, "line")));
    }
}
