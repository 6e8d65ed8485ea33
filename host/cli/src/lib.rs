//! The toolmoat command line and MCP server.
//!
//! Each subcommand is a module with an `Args` and a `run`, a variant of `Command`, and an arm of `dispatch`.

mod add;
mod approvals;
mod arguments;
mod audit;
mod build;
mod cache;
mod call;
mod compiling;
mod completions;
mod conversation;
mod demo;
mod dev;
mod doctor;
mod exit;
mod fuzz;
mod global;
mod import;
mod init;
mod input;
mod inspect;
mod interrupt;
mod lock;
mod man;
mod new;
mod operator;
mod output;
mod policy;
mod prompt;
mod push;
mod serve;
mod state;
mod store;
mod supply;
mod tools;
pub mod traces;

use std::ffi::OsString;
use std::process::ExitCode;

use clap::{CommandFactory, Parser, Subcommand};

use exit::{Exit, Failure};
use global::Global;

const AFTER_HELP: &str = "\
Examples:
  toolmoat demo
  toolmoat call read_file path=README.md
  toolmoat serve --policy toolmoat.toml

Exit codes:
  0  success
  1  the tool or the check failed
  2  a wrong command line, or a policy, lock file or component that does not load
  3  the call was denied
  4  the call ran out of time, memory or another budget";

/// Run the tools of AI agents with only the capabilities that a policy grants
#[derive(Parser)]
#[command(name = "toolmoat", bin_name = "toolmoat", version, after_help = AFTER_HELP)]
struct Cli {
    #[command(flatten)]
    global: Global,
    #[command(subcommand)]
    command: Command,
}

// A subcommand's summary is the doc comment of its `Args`, and its example is their `after_help`.
#[derive(Subcommand)]
enum Command {
    Demo(demo::Args),
    Tools(tools::Args),
    Call(call::Args),
    Serve(serve::Args),
    Conversation(conversation::Args),
    Approvals(approvals::Args),
    Approve(approvals::Approve),
    Reject(approvals::Reject),
    State(state::Args),
    New(new::Args),
    Dev(dev::Args),
    Build(build::Args),
    Inspect(inspect::Args),
    Add(add::Args),
    Import(import::Args),
    Lock(lock::Args),
    Push(push::Args),
    Fuzz(fuzz::Args),
    Audit(audit::Args),
    Init(init::Args),
    Policy(policy::Args),
    Doctor(doctor::Args),
    Cache(cache::Args),
    Completions(completions::Args),
    Man(man::Args),
}

fn dispatch(command: Command, global: &Global) -> Result<Exit, Failure> {
    match command {
        Command::Demo(args) => demo::run(args, global),
        Command::Tools(args) => tools::run(args, global),
        Command::Call(args) => traces::exporting(|| call::run(args, global)),
        Command::Serve(args) => traces::exporting(|| serve::run(args, global)),
        Command::Conversation(args) => conversation::run(args, global),
        Command::Approvals(args) => approvals::list(&args.store, global),
        Command::Approve(args) => approvals::decide(&args.id, true, &args.store, global),
        Command::Reject(args) => approvals::decide(&args.id, false, &args.store, global),
        Command::State(args) => state::run(args, global),
        Command::New(args) => new::run(args, global),
        Command::Dev(args) => dev::run(args, global),
        Command::Build(args) => build::run(args, global),
        Command::Inspect(args) => inspect::run(args, global),
        Command::Add(args) => add::run(args, global),
        Command::Import(args) => import::run(args, global),
        Command::Lock(args) => lock::run(args, global),
        Command::Push(args) => push::run(args, global),
        Command::Fuzz(args) => fuzz::run(args, global),
        Command::Audit(args) => audit::run(args, global),
        Command::Init(args) => init::run(args, global),
        Command::Policy(args) => policy::run(args, global),
        Command::Doctor(args) => doctor::run(args, global),
        Command::Cache(args) => cache::run(args, global),
        Command::Completions(args) => completions::run(args, Cli::command()),
        Command::Man(args) => man::run(args, Cli::command()),
    }
}

/// Runs the command line. The first of `args` is the program's name, as in [`std::env::args_os`].
pub fn main(args: impl IntoIterator<Item = impl Into<OsString>>) -> ExitCode {
    ExitCode::from(run(args))
}

/// As [`main`], with the exit code as a number, for a caller that is not a Rust `main`.
pub fn run(args: impl IntoIterator<Item = impl Into<OsString>>) -> u8 {
    compiling::announce();
    let exit = match Cli::try_parse_from(args.into_iter().map(Into::<OsString>::into)) {
        Ok(cli) => dispatch(cli.command, &cli.global).unwrap_or_else(|failure| {
            output::error(&failure.message);
            failure.exit
        }),
        Err(error) => {
            // Help and the version arrive here too. If even this cannot be printed, the exit code is all that is left.
            let _ = error.print();
            if error.use_stderr() { Exit::Usage } else { Exit::Ok }
        }
    };
    exit as u8
}
