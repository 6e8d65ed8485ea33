//! Compares two `commands` lists.
//!
//! Which rule applies to a command line depends only on the longest rule's words that it starts with, and on whether
//! more follows. So each rule's words, alone and with one more argument, stand for all command lines.

use std::collections::{BTreeMap, BTreeSet};
use std::path::PathBuf;

use super::http;
use super::pair::{Pair, is_beneath};
use super::report::Report;
use crate::command::{Grant, Level, Reach, Rule, join};
use crate::denial::quote;
use crate::model::ToolConfig;
use crate::workspace::show;

pub(super) fn compare(pair: Pair<'_>, key: &str, old: &ToolConfig, new: &Grant, report: &mut Report) {
    let Grant { rules } = new;
    let all = || rules.iter().chain(&old.commands.rules);
    let words: BTreeSet<_> = all().flat_map(|rule| &rule.words).collect();
    let other = (1..).map(|dashes| format!("{}anything", "-".repeat(dashes + 1))).find(|word| !words.contains(word));
    // For each old rule that has a `rate` on some request: the first new rule that takes its command lines.
    let mut heirs = BTreeMap::new();
    for leading in all().map(|rule| &rule.words).collect::<BTreeSet<_>>() {
        for argv in [leading.clone(), leading.iter().cloned().chain(other.clone()).collect()] {
            if !report.spend(2 * (rules.len() + old.commands.rules.len())) {
                return;
            }
            let Some(after) = new.rule_for(&argv) else { continue };
            let example = format!("run {}", join(&argv));
            let before = old.commands.rule_for(&argv);
            requests(pair, key, before.unwrap_or(&Rule::default()), after, report);
            if let Some(before) = before.filter(|rule| rule.http.rules.iter().any(|rule| rule.rate.is_some()))
                && !after.http.is_empty()
                && *heirs.entry(before).or_insert(&after.http) != &after.http
            {
                report.unproven(key, format!("several rules now have a rate each, where `{before}` had one"), &example);
            }
            let gains = match before {
                Some(before) => extras(pair, old, before, after).into_iter().map(|extra| format!(" {extra}")).collect(),
                None => vec![in_full(pair, old, after)],
            };
            for gain in gains {
                report.gain(key, format!("run `{after}`{gain}"), &example);
            }
        }
    }
}

/// Compares the commands that start two servers.
pub(super) fn server(pair: Pair<'_>, key: &str, old: &ToolConfig, after: &Rule, report: &mut Report) {
    let Some(before) = &old.server else { return };
    if before.words != after.words {
        report.unproven(key, format!("`{after}` takes the place of `{before}`"), "any call, which other code answers");
    }
    for extra in extras(pair, old, before, after) {
        report.gain(key, format!("run `{after}` {extra}"), "any call");
    }
}

/// An unconfined command had the whole network, but under `[flow]` it was held where a request may not be.
fn requests(pair: Pair<'_>, key: &str, before: &Rule, after: &Rule, report: &mut Report) {
    if !before.unconfined || pair.old.flow.is_some() {
        http::compare(pair, &format!("{key}.http"), &before.http, &after.http, report);
    }
}

/// All that a rule allows which has no counterpart.
fn in_full(pair: Pair<'_>, old: &ToolConfig, rule: &Rule) -> String {
    let arguments = (!rule.exact).then(|| "with any arguments".to_owned());
    let all: Vec<_> = arguments.into_iter().chain(extras(pair, old, &Rule::default(), rule)).collect();
    if all.is_empty() { String::new() } else { format!(" {}", all.join(", ")) }
}

/// What a command gets under `after` and not under `before`, which is a rule of `old`.
fn extras(pair: Pair<'_>, old: &ToolConfig, before: &Rule, after: &Rule) -> Vec<String> {
    // The first two have already chosen the rule, `Reach` reads `write`, and `requests` compares `http`.
    let Rule {
        words: _,
        exact: _,
        subprocesses,
        uses,
        write: _,
        env,
        timeout,
        unconfined,
        // An empty file tells no more than a refusal.
        hidden_is_empty: _,
        ask,
        http: _,
        keep_home,
        background,
    } = after;
    let changed = env.iter().filter(|variable| before.env.binary_search(variable).is_err());
    let mut extras: Vec<_> = changed.map(|(name, _)| format!("with another value in {name}")).collect();
    if let Some(timeout) = timeout.filter(|_| *timeout > before.timeout) {
        extras.push(format!("for {}", humantime::format_duration(timeout)));
    }
    extras.extend((before.ask && !ask).then(|| "without approval".to_owned()));
    extras.extend((*background && !before.background).then(|| "as a job".to_owned()));
    if before.unconfined {
        return extras;
    }
    if *unconfined {
        extras.push("unconfined, with all the access of the host's user".to_owned());
    }
    if *subprocesses && !before.subprocesses {
        extras.push("with any subprocess".to_owned());
    }
    extras.extend((*keep_home && !before.keep_home).then(|| "with a home that is kept".to_owned()));
    let used = before.uses.iter().map(PathBuf::as_path).collect();
    extras.extend(uses.iter().filter(|path| !is_beneath(path, &used)).map(|path| format!("reading {path:?}")));
    let granted =
        |level| Reach::new(&old.paths, before).grants().filter(move |it| it.1 >= level).map(|it| it.0).collect();
    let (writable, unlocked) = (granted(Level::Write), granted(Level::Unlock));
    for (path, level) in Reach::new(&old.paths, after).rule_grants() {
        if !is_beneath(&pair.shift.join(path), if level == Level::Unlock { &unlocked } else { &writable }) {
            extras.push(format!("writing {}", quote(&show(path))));
        }
    }
    extras
}
