//! Which of their components' tools a policy's tables expose, and under which names.

use std::collections::HashMap;
use std::sync::Arc;

use toolmoat_core::error::{Error, ErrorKind};
use toolmoat_policy::{Source, ToolConfig};

use crate::manifest::{Definition, Manifest, Need};

/// How many tools, commands or URLs a message or a description lists.
const SHOWN: usize = 100;

/// A tool that can be called.
pub struct Exposed {
    /// With its table's `prefix`.
    pub name: String,
    /// What its author says of it.
    pub definition: Arc<Definition>,
    /// The index of its table.
    pub table: usize,
    /// A tool that lacks a grant it needs is not listed. It can still be called, so that the attempt is logged.
    pub listed: bool,
}

/// The tools of `tables`, each with a name of its own. Those that are listed come first, in the policy's order.
pub fn expose<'a>(tables: impl IntoIterator<Item = (&'a ToolConfig, &'a Manifest)>) -> Result<Vec<Exposed>, Error> {
    let (mut all, mut unlisted, mut owners) = (Vec::new(), Vec::new(), HashMap::new());
    for (table, (config, manifest)) in tables.into_iter().enumerate() {
        for definition in chosen(config, manifest)? {
            let name = format!("{}{}", config.prefix, definition.name);
            if !Definition::is_valid_name(&name) {
                let table = &config.name;
                return Err(error(format!(
                    "the `prefix` of [tools.{table}] makes the name {name:?} too long; shorten it"
                )));
            }
            let listed = definition.needs.iter().all(|need| is_granted(config.as_written(), *need));
            if listed && let Some(other) = owners.insert(name.clone(), config.name.as_str()) {
                return Err(error(format!(
                    "[tools.{other}] and [tools.{}] both have a tool called {name}; give one of them a `prefix`, or \
                     leave the tool out with `only` (`toolmoat add` takes --prefix and --only)",
                    config.name
                )));
            }
            let tool = Exposed { name, definition: definition.clone(), table, listed };
            if listed { all.push(tool) } else { unlisted.push(tool) }
        }
    }
    all.extend(unlisted.into_iter().filter(|tool| owners.insert(tool.name.clone(), "").is_none()));
    Ok(all)
}

fn chosen<'a>(config: &ToolConfig, manifest: &'a Manifest) -> Result<Vec<&'a Arc<Definition>>, Error> {
    let all = &manifest.tools;
    // The command line registers no function, and still loads the policy of a program that does.
    if config.component == Source::Functions && all.is_empty() {
        return Ok(Vec::new());
    }
    let names = || some(&all.iter().map(|tool| tool.name.as_str()).collect::<Vec<_>>(), ", ");
    // A misspelt entry would leave its tool without the `ask` or the `rate` that was meant for it.
    if let Some(absent) = config.calls.iter().find(|call| all.iter().all(|tool| tool.name != call.name)) {
        let (table, absent) = (&config.name, &absent.name);
        return Err(error(format!("`calls` in [tools.{table}] names {absent:?}, but its tools are: {}", names())));
    }
    let Some(only) = &config.only else { return Ok(all.iter().collect()) };
    if let Some(absent) = only.iter().find(|name| all.iter().all(|tool| tool.name != **name)) {
        let (table, names) = (&config.name, names());
        return Err(error(format!(
            "`only` in [tools.{table}] names {absent:?}, but the component's tools are: {names}"
        )));
    }
    Ok(all.iter().filter(|tool| only.contains(&tool.name)).collect())
}

fn is_granted(config: &ToolConfig, need: Need) -> bool {
    match need {
        Need::Read => !config.paths.is_empty(),
        Need::Write => config.paths.can_write(),
        Need::Commands => !config.commands.is_empty(),
        Need::Http => !config.http.is_empty(),
        Need::Background => config.commands.rules.iter().any(|rule| rule.background),
        Need::Unknown => true,
    }
}

/// Joins the first hundred of `items`, and counts the rest.
pub fn some(items: &[impl std::borrow::Borrow<str>], separator: &str) -> String {
    match items.len() {
        0 => "none".to_owned(),
        1..=SHOWN => items.join(separator),
        count => format!("{}{separator}and {} more", items[..SHOWN].join(separator), count - SHOWN),
    }
}

fn error(message: String) -> Error {
    Error::new(ErrorKind::Component, message)
}
