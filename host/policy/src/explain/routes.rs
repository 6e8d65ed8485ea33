//! The routes by which data could leave. The caller carries what one tool returns into the arguments of another.

use super::explanation::Route;
use super::powers::{is_open, places};
use crate::denial::{quote, some_of};
use crate::http::{self, AddressClass, Hosts, classify};
use crate::model::{Policy, ToolConfig};
use crate::workspace::Access;

/// Those that are open come first.
pub(super) fn all(policy: &Policy) -> Vec<Route> {
    let sources: Vec<_> = policy.tools.iter().filter_map(|entry| Some((entry.name.clone(), source(entry)?))).collect();
    if sources.is_empty() {
        return Vec::new();
    }
    let read = some_of(sources.iter().map(|(name, what)| format!("{name} reads {what}")));
    let route = |entry: &ToolConfig, (open, how): (bool, String)| Route {
        from: sources.iter().map(|(name, _)| name.clone()).collect(),
        to: entry.name.clone(),
        open,
        summary: format!("{read}; {} can {how}.", entry.name),
    };
    let mut routes: Vec<_> =
        policy.tools.iter().flat_map(|entry| exits(entry).map(|exit| route(entry, exit))).collect();
    routes.sort_by_key(|route| !route.open);
    routes
}

/// What an entry can get at that is not public.
fn source(entry: &ToolConfig) -> Option<String> {
    let commands = &entry.commands.rules;
    if commands.iter().any(|rule| rule.unconfined) {
        return Some("all that the host's user can".to_owned());
    }
    let is_inner = |rule: &&http::Rule| {
        let at_inner_address =
            matches!(rule.hosts, Hosts::Address(address) if classify(address) != AddressClass::Public);
        rule.private || at_inner_address || rule.secrets().next().is_some()
    };
    let mut found = places(entry.paths.places(Access::Read).chain(commands.iter().flat_map(|rule| &rule.write)));
    found.extend(commands.iter().any(|rule| !rule.uses.is_empty()).then(|| "what its commands use".to_owned()));
    found.extend(entry.http.rules.iter().filter(is_inner).map(http::Rule::url));
    (!found.is_empty()).then(|| found.join(" and "))
}

/// How an entry can pass data on, and whether to anyone.
fn exits(entry: &ToolConfig) -> impl Iterator<Item = (bool, String)> {
    let unconfined = entry.commands.rules.iter().filter(|rule| rule.unconfined);
    let unconfined = unconfined.map(|rule| (true, format!("send it anywhere with {}", quote(&rule.to_string()))));
    let requests = [true, false].into_iter().filter_map(|open| {
        let rules = entry.http.rules.iter().filter(|rule| is_open(rule) == open && !rule.methods.is_empty());
        let has_body =
            rules.clone().flat_map(|rule| &rule.methods).any(|method| !matches!(method.as_str(), "GET" | "HEAD"));
        let (urls, carrier) =
            (some_of(rules.map(http::Rule::url)), if has_body { "a request's body" } else { "a URL" });
        let whom = if open { "any host of the caller's choice under" } else { "whoever can read what arrives at" };
        (!urls.is_empty()).then(|| (open, format!("send it, in {carrier}, to {whom} {urls}")))
    });
    let written = places(entry.paths.write.iter().chain(entry.commands.rules.iter().flat_map(|rule| &rule.write)));
    let files = (!written.is_empty())
        .then(|| format!("leave it in {}, for whoever publishes or runs that later", some_of(written)));
    unconfined.chain(requests).chain(files.map(|how| (false, how)))
}
