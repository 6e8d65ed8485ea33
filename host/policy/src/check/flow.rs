//! Warnings about routes that the flow rules leave open, and about paths that launder a label.

use super::warning::Warnings;
use crate::denial::{quote, some_of};
use crate::exits::{Exits, Guard, calls, is_inner, is_open};
use crate::flow::FileLabels;
use crate::http::{self, syntax::is_safe};
use crate::label::Label;
use crate::model::{Policy, ToolConfig};
use crate::terms::Terms;
use crate::variable::Template;
use crate::workspace::{Access, PathGrant, Pattern, before_variables, show};

pub(super) fn check(policy: &Policy, warnings: &mut Warnings) {
    let exits = Exits::new(policy);
    let reads_more = |tool: &ToolConfig| tool.has_calls() || tool.places(Access::Read).next().is_some();
    let has_data = policy.tools.iter().any(|tool| reads_more(tool));
    let inner: Vec<_> = policy.tools.iter().flat_map(|tool| tool.http_rules()).filter(|rule| is_inner(rule)).collect();
    for tool in &policy.tools {
        // Sending a server what it returned itself leaks nothing.
        let has_data_for = |rule: &&http::Rule| has_data || inner.iter().any(|source| source.hosts != rule.hosts);
        let rules = tool.http_rules().filter(|rule| !rule.methods.is_empty()).filter(has_data_for);
        let requests = rules.map(|rule| (exits.request(rule), rule)).filter(|(guard, rule)| is_risky(*guard, rule));
        let key = if tool.http.is_empty() { "commands" } else { "http" };
        open_routes(tool, key, requests.map(|(guard, rule)| (guard, quote(&rule.url()))), warnings);
        let calls = calls(tool).into_iter().map(|(name, terms)| (exits.call(terms), name, terms));
        let calls = calls.filter(|(guard, _, terms)| is_risky_call(*guard, terms));
        open_routes(
            tool,
            "calls",
            calls.map(|(guard, name, _)| (guard, name.map_or("its tools".to_owned(), quote))),
            warnings,
        );
        if policy.flow.is_none()
            && tool
                .http_rules()
                .map(|rule| &rule.terms)
                .chain(tool.calls.iter().map(|call| &call.terms))
                .any(needs_flow)
        {
            let message = "`labels`, `when_tainted` and `destinations` do nothing in a policy with no [flow]";
            warnings.add(
                "no-effect",
                format!("tools.{}", tool.name),
                message,
                "add a [flow] table, which may be empty",
            );
        }
    }
    laundering(policy, &exits, warnings);
}

/// `when_tainted = "allow"` is the operator's word that a rule is safe. It is doubted only where the caller picks the
/// host, or can post to any path under the rule.
fn is_risky(guard: Guard, rule: &http::Rule) -> bool {
    let posts = !rule.terms.read_only && rule.methods.iter().any(|method| !is_safe(method));
    match guard {
        // An open rule gets the warning `any-host` or `shared-host` instead.
        Guard::NoFlow => !is_open(rule),
        Guard::Allowed => is_open(rule) || (posts && rule.path.iter().all(|segment| Template::of(segment).is_none())),
        _ => !guard.closes(),
    }
}

fn is_risky_call(guard: Guard, terms: &Terms) -> bool {
    if guard == Guard::Allowed { !terms.read_only } else { !guard.closes() }
}

fn needs_flow(terms: &Terms) -> bool {
    terms.labels.is_some() || terms.when_tainted.is_some() || !terms.destinations.is_empty()
}

fn open_routes(tool: &ToolConfig, key: &str, found: impl Iterator<Item = (Guard, String)>, warnings: &mut Warnings) {
    let mut found: Vec<_> = found.collect();
    found.sort();
    found.dedup();
    for group in found.chunk_by(|a, b| a.0 == b.0) {
        let (guard, names) = (group[0].0, some_of(group.iter().map(|(_, name)| name.clone())));
        let fix = match guard {
            Guard::NoFlow => "add a [flow] table, so that sending is held once untrusted text has been read",
            Guard::Unlabelled => {
                "list the files under `sensitive` and `untrusted`, or give the conversation `start` labels"
            }
            Guard::AnyDestination => r#"name whom it may reach, as in "*@example.com""#,
            _ => "remove `when_tainted`, and list `destinations` or narrow the `url` with a variable",
        };
        let message = format!("a fooled model can send what it has read to {names}. {}", guard.describe());
        warnings.add("open-route", format!("tools.{}.{key}", tool.name), message.trim_end_matches('.'), fix);
    }
}

/// What one conversation writes, another reads with only the labels of its path.
fn laundering(policy: &Policy, exits: &Exits<'_>, warnings: &mut Warnings) {
    let (Some(flow), Some(files)) = (&policy.flow, FileLabels::new(policy)) else { return };
    for label in exits.reachable.without(flow.start).iter() {
        let keeps = |grant: &&PathGrant| {
            files.of(&grant.path.join("any name"), false).contains(label)
                || (!grant.create && files.of(&grant.path, false).contains(label))
        };
        let mut unlabelled: Vec<_> =
            policy.places(Access::Write).filter(|grant| !keeps(grant)).map(|it| &it.path).collect();
        unlabelled.sort();
        unlabelled.dedup();
        let Some(first) = unlabelled.first() else { continue };
        let what = if label == Label::Untrusted { "untrusted text" } else { "sensitive data" };
        let paths = some_of(unlabelled.iter().map(|path| quote(&show(path))));
        let message = format!("a conversation can copy {what} to {paths}, where another reads it without the label");
        let fixed = before_variables(first);
        let pattern = if fixed.as_os_str().is_empty() { "*".to_owned() } else { Pattern::exactly(&fixed) };
        let fix = format!("add each to `{label}` under [flow], as in {}, or narrow `write`", quote(&pattern));
        warnings.add("laundering", format!("flow.{label}"), message, fix);
    }
}
