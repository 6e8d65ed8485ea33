//! `toolmoat conversation`, and the options with which `call` and `serve` name a conversation.

use std::collections::HashSet;

use toolmoat::{Conversation, ConversationInfo};
use toolmoat_core::conversation::Desk;

use crate::output::{self, BOLD, cell};
use crate::store::Store;
use crate::{Exit, Failure, Global};

#[derive(clap::Args)]
pub struct Options {
    /// The conversation that calls belong to; its labels are stored, and outlast this process
    #[arg(long, value_name = "NAME", default_value = "default")]
    conversation: String,
    /// Set one of the policy's conversation variables, which is then fixed for that conversation; may be repeated
    #[arg(long, value_name = "KEY=VALUE", value_parser = parse_variable)]
    var: Vec<(String, String)>,
}

impl Options {
    pub fn conversation(&self) -> Result<Conversation, Failure> {
        let mut keys = HashSet::new();
        if let Some((key, _)) = self.var.iter().find(|(key, _)| !keys.insert(key)) {
            return Err(Failure::usage(format!("`--var` sets {key:?} twice; give each variable once")));
        }
        Ok(self.var.iter().fold(Conversation::new(&self.conversation), |all, (key, value)| all.var(key, value)))
    }
}

fn parse_variable(text: &str) -> Result<(String, String), &'static str> {
    let (key, value) = text.split_once('=').ok_or("give KEY=VALUE, such as customer=ada")?;
    Ok((key.to_owned(), value.to_owned()))
}

/// List the policy's conversations, show what one has read, or end one
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat conversation list
  toolmoat conversation show default --json
  toolmoat conversation end ticket-4821")]
pub struct Args {
    #[command(subcommand)]
    command: Command,
    #[command(flatten)]
    store: Store,
}

#[derive(clap::Subcommand)]
enum Command {
    /// List the stored conversations and their labels
    #[command(after_help = "Example:\n  toolmoat conversation list")]
    List,
    /// Show a conversation's variables, its labels, and what raised each
    #[command(after_help = "Example:\n  toolmoat conversation show default")]
    Show(Named),
    /// Forget a conversation's labels and variables; do this only when the model's context is gone too
    #[command(after_help = "Example:\n  toolmoat conversation end default")]
    End(Named),
}

#[derive(clap::Args)]
struct Named {
    /// The conversation's name
    name: String,
    /// The tenant that it belongs to, if a program that embeds the host made it for one
    #[arg(long, value_name = "ID")]
    tenant: Option<String>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let desk = match args.store.shared_desk()? {
        Some(shared) => shared,
        None => Desk::of(&global.load_policy()?),
    };
    let absent = |name: &str| {
        Failure::failed(format!("this policy has no stored conversation {name:?}; see `toolmoat conversation list`"))
    };
    match args.command {
        Command::List => match desk.list()? {
            stored if global.json => output::json(&stored)?,
            stored if stored.is_empty() => output::note("this policy has no stored conversation"),
            stored => stored.iter().try_for_each(|it| output::line(heading(it)))?,
        },
        Command::Show(Named { name, tenant }) => {
            let stored = desk.show(tenant.as_deref(), &name)?.ok_or_else(|| absent(&name))?;
            if global.json { output::json(&stored) } else { show(&stored) }?;
        }
        Command::End(Named { name, tenant }) => {
            desk.end(tenant.as_deref(), &name)?.then_some(()).ok_or_else(|| absent(&name))?;
            output::note(format!("ended {name:?}; the next call under that name begins a new conversation"));
        }
    }
    Ok(Exit::Ok)
}

fn heading(conversation: &ConversationInfo) -> String {
    let tenant = conversation.tenant.as_ref().map(|tenant| format!("{tenant}/")).unwrap_or_default();
    let labels =
        if conversation.labels.is_empty() { "no labels".into() } else { cell(&conversation.labels.join(", ")) };
    format!("{}  {labels}", output::paint(BOLD, cell(&(tenant + &conversation.name))))
}

fn show(conversation: &ConversationInfo) -> Result<(), Failure> {
    output::line(heading(conversation))?;
    for (key, value) in &conversation.vars {
        output::line(format!("  {} = {}", cell(key), cell(value)))?;
    }
    conversation
        .reads
        .iter()
        .try_for_each(|read| output::line(format!("  {}: {}", cell(&read.label), cell(&read.target))))
}
