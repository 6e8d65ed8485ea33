//! Works out, without running anything, what would become of each rule on this machine.

use std::path::PathBuf;

use toolmoat_policy::command::Rule;

use super::plan::plan;
use super::table::Table;
use crate::ambient;

/// One command rule, as this machine and workspace stand now.
#[derive(Debug, Clone)]
pub struct RuleCheck {
    /// The `NAME` of its `[tools.NAME]`.
    pub tool: String,
    /// Its leading words.
    pub rule: String,
    /// Its program and the layers that would confine it, or why it cannot run.
    pub verdict: Result<(PathBuf, Vec<&'static str>), String>,
}

pub(super) fn all(table: &Table) -> Vec<RuleCheck> {
    let check = |rule: &Rule| RuleCheck {
        tool: table.config.name.clone(),
        rule: rule.to_string(),
        verdict: verdict(table, rule),
    };
    table.config.command_rules().map(check).collect()
}

fn verdict(table: &Table, rule: &Rule) -> Result<(PathBuf, Vec<&'static str>), String> {
    let program = table.programs.of(rule).map_err(|missing| missing.explain(&rule.words[0]))?;
    if rule.unconfined {
        return Ok((program.to_owned(), Vec::new()));
    }
    let (machine, plan) = (ambient::programs::machine()?, plan(table, &table.config.paths, rule, program));
    let prepared = table.index().and_then(|index| {
        machine.try_workspace(index)?;
        machine.prepare(index, &plan, &|| true)
    });
    prepared.map(|prepared| (program.to_owned(), prepared.layers())).map_err(|error| error.to_string())
}
