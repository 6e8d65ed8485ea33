//! The arguments of `toolmoat dev`.

use std::path::PathBuf;

use super::wants::Reach;
use crate::conversation;

/// Rebuild a tool project after each change, and call a tool or serve them all over MCP
///
/// The workspace is a throwaway copy of the project, and no lock file is used. The grant is what the component
/// wants, but it reaches the network and runs commands only with --allow, or under the
/// component's table in the policy that --policy names.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat dev count_words path=README.md
  toolmoat dev tools/weather forecast city=Oslo --allow http --once
  toolmoat dev tools/weather --policy toolmoat.toml")]
pub struct Args {
    /// The project's directory if it is not this one, then a tool and its arguments as for `call`. With no tool, serve
    /// MCP on stdio
    #[arg(value_name = "[DIR] [TOOL [ARGUMENTS]]")]
    pub(super) words: Vec<String>,
    /// Build and call once, and exit as `call` does. With no tool, list the tools
    #[arg(long)]
    pub(super) once: bool,
    /// Also grant this part of what the component wants, which really reaches this machine and the network
    #[arg(long, value_enum, value_delimiter = ',', value_name = "PART")]
    pub(super) allow: Vec<Reach>,
    /// Copy this directory as the workspace, in place of the project
    #[arg(long, value_name = "DIR")]
    pub(super) files: Option<PathBuf>,
    /// Use the packages that are in .venv or node_modules already
    #[arg(long)]
    pub(super) no_install: bool,
    #[command(flatten)]
    pub(super) conversation: conversation::Options,
}
