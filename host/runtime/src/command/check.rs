//! Works out, without running anything, what would become of each rule on this machine.

use std::path::PathBuf;

use toolmoat_confine::Error;
use toolmoat_policy::Entry;
use toolmoat_policy::command::Rule;

use super::{Broker, Shared, request};
use crate::ambient;

/// One command rule, as this machine and workspace stand now.
pub struct RuleCheck {
    /// The `NAME` of its `[tools.NAME]`.
    pub tool: String,
    /// Its leading words.
    pub rule: String,
    /// Its program and the layers that would confine it, or why it cannot run.
    pub verdict: Result<(PathBuf, Vec<&'static str>), String>,
}

impl Shared {
    pub(crate) fn check(&self, entry: &Entry) -> Vec<RuleCheck> {
        let Some(broker) = &self.0 else { return Vec::new() };
        let check = |rule: &Rule| RuleCheck {
            tool: entry.name.clone(),
            rule: rule.to_string(),
            verdict: verdict(broker, entry, rule),
        };
        entry.commands.rules.iter().map(check).collect()
    }
}

fn verdict(broker: &Broker, entry: &Entry, rule: &Rule) -> Result<(PathBuf, Vec<&'static str>), String> {
    let program = broker.programs.of(rule).map_err(|missing| missing.explain(&rule.words[0]))?;
    if rule.unconfined {
        return Ok((program.to_owned(), Vec::new()));
    }
    let (machine, command) = (ambient::programs::machine()?, request::command(broker, entry, rule, program));
    match broker.indexed().and_then(|indexed| machine.prepare(indexed, &command, &|| true)) {
        Ok(prepared) => Ok((program.to_owned(), prepared.layers())),
        Err(Error::NeedsNamespaces { dir, entry }) => {
            Err(format!("it needs namespaces: it may write to {dir:?}, which holds {entry:?}"))
        }
        Err(error) => Err(error.to_string()),
    }
}
