//! `toolmoat policy explain`: the worst that a hostile caller could do.

use toolmoat_policy::explain::explain;

use super::subject::Subject;
use crate::{Exit, Failure, Global, output};

/// Say what a hostile caller could read, change, run and reach, and how data could leave
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat policy explain
  toolmoat policy explain --markdown > review.md")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Print Markdown, as for a pull request
    #[arg(long)]
    markdown: bool,
    /// The same choice by name
    #[arg(long, value_enum, conflicts_with = "markdown")]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Text,
    Markdown,
    Json,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let explanation = explain(&args.subject.load(global)?);
    match (args.format.or(args.markdown.then_some(Format::Markdown)), global.json) {
        (Some(Format::Json), _) | (None, true) => output::json(&explanation),
        (Some(_), true) => Err(Failure::usage("two formats are asked for; leave out --json or the other")),
        (Some(Format::Markdown), false) => output::bytes(explanation.to_markdown().as_bytes()),
        (Some(Format::Text) | None, false) => output::bytes(explanation.to_text().as_bytes()),
    }
    .map(|()| Exit::Ok)
}
