//! `toolmoat state`: what tools keep between calls.

use toolmoat_core::conversation::Desk;

use crate::store::Store;
use crate::{Exit, Failure, Global, output};

/// Clear what a tool keeps between calls
#[derive(clap::Args)]
#[command(after_help = "Example:\n  toolmoat state clear notes")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    store: Store,
}

#[derive(clap::Subcommand)]
enum Command {
    /// Forget the values in a table's state, and with them the labels that it carries
    #[command(after_help = "Example:\n  toolmoat state clear notes --tenant acme")]
    Clear {
        /// The name of its table under `tools`
        table: String,
        /// The tenant that it belongs to, if it was kept for one
        #[arg(long, value_name = "ID")]
        tenant: Option<String>,
    },
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let desk = match args.store.shared_desk()? {
        Some(shared) => shared,
        None => Desk::of(&global.load_policy()?),
    };
    let Command::Clear { table, tenant } = args.command;
    if !desk.clear_state(tenant.as_deref(), &table)? {
        return Err(Failure::failed(format!("no state is stored for {table:?}; check the table's name, and --tenant")));
    }
    output::note(format!("cleared the state of {table:?}"));
    Ok(Exit::Ok)
}
