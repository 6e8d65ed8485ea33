//! Compares `[tools.NAME]` entries, and the keys of one that are not lists of rules.

use std::collections::{BTreeSet, HashSet};
use std::sync::Arc;

use super::pair::{Pair, is_beneath};
use super::report::Report;
use super::{commands, http, terms};
use crate::command::Rule;
use crate::data;
use crate::denial::quote;
use crate::limits::Limits;
use crate::model::{CallRule, ToolConfig};
use crate::workspace::{Access, Grant, PathGrant, show};

pub(super) fn all(pair: Pair<'_>, entries: &[Arc<ToolConfig>], report: &mut Report) {
    let mut taken = HashSet::new();
    for new in entries.iter().filter(|entry| entry.only.as_ref().is_none_or(|only| !only.is_empty())) {
        let Some(old) = closest(pair, new, report) else {
            added(pair, new, report);
            continue;
        };
        let mut rates = old.http_rules().map(|rule| rule.rate).chain(old.calls.iter().map(|call| call.rate));
        if !taken.insert(&old.name) && rates.any(|rate| rate.is_some()) {
            let summary = format!("has a rate of its own, where [tools.{}] had one for all", old.name);
            report.unproven(format!("tools.{}.http", new.name), summary, "requests through both entries at once");
        }
    }
}

/// Reports how `new` differs from the old entry that it is most like. A caller never sees an entry's name, so any
/// entry with the same component will do.
fn closest<'a>(pair: Pair<'a>, new: &ToolConfig, report: &mut Report) -> Option<&'a ToolConfig> {
    let others = pair.old.tools.iter().filter(|old| old.name != new.name && old.component == new.component);
    let (start, mut best) = (report.changes.len(), None::<(&ToolConfig, Vec<_>)>);
    for old in pair.old.entry(&new.name).into_iter().chain(others) {
        entry(pair, old, new, report);
        let changes = report.changes.split_off(start);
        let done = changes.is_empty() || !report.spend(100 * changes.len());
        if best.as_ref().is_none_or(|(_, fewest)| changes.len() < fewest.len()) {
            best = Some((old, changes));
        }
        if done {
            break;
        }
    }
    let (old, changes) = best?;
    report.changes.extend(changes);
    Some(old)
}

fn added(pair: Pair<'_>, new: &ToolConfig, report: &mut Report) {
    report.gain(format!("tools.{}", new.name), format!("call {}", new.component), "a call of any of its tools");
    let (paths, commands, http, data, env_vars) = Default::default();
    let server = new.server.as_ref().map(|rule| Rule { words: rule.words.clone(), ..Rule::default() });
    entry(pair, &ToolConfig { paths, commands, http, data, env_vars, server, ..new.clone() }, new, report);
}

fn entry(pair: Pair<'_>, old: &ToolConfig, new: &ToolConfig, report: &mut Report) {
    let ToolConfig {
        name,
        component,
        signed_by,
        only,
        prefix,
        env,
        env_vars,
        limits: own_limits,
        paths,
        commands,
        http,
        data,
        server,
        calls,
        template: _,
    } = new;
    let key = |key: &str| format!("tools.{name}.{key}");
    if *component != old.component {
        let summary = format!("{component} takes the place of {}", old.component);
        report.unproven(key("component"), summary, "any call, which other code answers");
    }
    if let Some(signer) = old.signed_by.as_ref().filter(|signer| signed_by.as_ref() != Some(signer)) {
        report.gain(key("signed_by"), format!("load a component that {signer:?} did not sign"), "any call");
    }
    if *prefix != old.prefix {
        let summary = format!("its tools get other names, with {} in place of {}", quote(prefix), quote(&old.prefix));
        report.unproven(key("prefix"), summary, "a call by a name that meant another tool, or none");
    }
    exposed(&key("only"), old.only.as_deref(), only.as_deref(), report);
    for (variable, _) in env.iter().filter(|variable| old.env.binary_search(variable).is_err()) {
        report.gain(key("env"), format!("read another value in {variable}"), "any call");
    }
    for variable in env_vars.iter().filter(|variable| !old.env_vars.contains(variable)) {
        report.gain(key("env"), format!("read the variable {} in its environment", quote(variable)), "any call");
    }
    for request in data.requests() {
        // State is kept under the table's name, so a table of another name has other state.
        let is_other_state = request == data::Request::State && *name != old.name;
        if is_other_state || data::decide(&old.data, request.clone()).is_err() {
            report.gain(key(request.key()), &request, request.to_string());
        }
    }
    let is_own = |limit: &str| {
        (old.limits.get(limit), own_limits.get(limit)) != (pair.old.limits.get(limit), pair.new.limits.get(limit))
    };
    limits(&key("limits"), &old.limits, own_limits, is_own, report);
    let Grant { read, write } = paths;
    places(pair, &key("read"), Access::Read, &old.paths, read, report);
    places(pair, &key("write"), Access::Write, &old.paths, write, report);
    commands::compare(pair, &key("commands"), old, commands, report);
    http::compare(pair, &key("http"), &old.http, http, report);
    server.iter().for_each(|rule| commands::server(pair, &key("server"), old, rule, report));
    called(pair, &key("calls"), old, new, calls, report);
}

/// A tool that neither list names has the default terms in both.
fn called(pair: Pair<'_>, key: &str, old: &ToolConfig, new: &ToolConfig, calls: &[CallRule], report: &mut Report) {
    let names: BTreeSet<_> = calls.iter().chain(&old.calls).map(|CallRule { name, terms: _, rate: _ }| name).collect();
    if !report.spend(6 * names.len() * names.len()) {
        return;
    }
    for name in names.into_iter().filter(|name| new.only.as_ref().is_none_or(|only| only.contains(name))) {
        let (before, after) =
            ((old.call_terms(name), old.call_brings(name)), (new.call_terms(name), new.call_brings(name)));
        let mut extras = terms::extras(pair, before, after, true);
        let rate = |tool: &ToolConfig| tool.call(name).and_then(|call| call.rate);
        let exceeded = rate(old).filter(|limit| http::most_in(rate(new), limit.per) > u128::from(limit.count));
        extras.extend(exceeded.map(|limit| format!("faster than {limit}")));
        let call = format!("call {}", quote(name));
        extras.into_iter().for_each(|extra| report.gain(key, format!("{call} {extra}"), &call));
    }
}

fn exposed(key: &str, old: Option<&[String]>, new: Option<&[String]>, report: &mut Report) {
    let Some(old) = old else { return };
    let Some(new) = new else {
        return report.gain(key, "call every tool of the component", "a call of a tool that `only` leaves out");
    };
    let old: HashSet<_> = old.iter().collect();
    for tool in new.iter().filter(|tool| !old.contains(tool)) {
        report.gain(key, format!("call {tool}"), format!("call {tool}"));
    }
}

/// Reports each limit that is higher in `new`, among those that are `wanted`.
pub(super) fn limits(table: &str, old: &Limits, new: &Limits, wanted: impl Fn(&str) -> bool, report: &mut Report) {
    for ((name, unit, before), (.., after)) in old.all().zip(new.all()) {
        if after > before && wanted(name) {
            let (low, high) = (unit.show(before), unit.show(after));
            let summary = report.pick(format!("raised from {low} to {high}"), format!("lowered from {high} to {low}"));
            report.add(format!("{table}.{name}"), summary, format!("a call that needs {high}"));
        }
    }
}

fn places(pair: Pair<'_>, key: &str, access: Access, old: &Grant, new: &[PathGrant], report: &mut Report) {
    let old = old.places(access).map(|place| place.path.as_path()).collect();
    for place in new.iter().filter(|place| !is_beneath(&pair.shift.join(&place.path), &old)) {
        let what = format!("{} {}", access.as_str(), quote(&show(&place.path)));
        let is_file = !place.create && place.path.extension().is_some();
        let inside = format!("{} {}", access.as_str(), quote(&show(&place.path.join("example"))));
        report.gain(key, &what, if is_file { what.clone() } else { inside });
    }
}
