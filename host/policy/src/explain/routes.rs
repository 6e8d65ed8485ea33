//! The routes by which data could leave. The caller carries what one tool returns into the arguments of another.

use std::cmp::Reverse;
use std::collections::BTreeMap;

use super::explanation::Route;
use super::powers::places;
use crate::denial::{quote, some_of};
use crate::exits::{Exits, Guard, calls, is_inner, is_open};
use crate::http::{self, syntax::is_safe};
use crate::model::{Policy, ToolConfig};
use crate::workspace::Access;

/// How a table can pass data on.
struct Exit {
    /// The caller can choose who receives it.
    open: bool,
    /// None for a write in the workspace, which the flow rules never hold.
    guard: Option<Guard>,
    /// Goes on from "NAME can".
    how: String,
}

/// Those that nothing closes come first, and among them those that are open.
pub(super) fn all(policy: &Policy) -> Vec<Route> {
    let sources: Vec<_> = policy.tools.iter().filter_map(|entry| Some((entry.name.clone(), source(entry)?))).collect();
    if sources.is_empty() {
        return Vec::new();
    }
    let read = some_of(sources.iter().map(|(name, what)| format!("{name} reads {what}")));
    let route = |entry: &ToolConfig, Exit { open, guard, how }| Route {
        from: sources.iter().map(|(name, _)| name.clone()).collect(),
        to: entry.name.clone(),
        open,
        closed: guard.is_some_and(Guard::closes),
        summary: format!(
            "{read}; {} can {how}. {}",
            entry.name,
            guard.map_or("The flow rules do not hold a change to the workspace.", Guard::describe)
        ),
    };
    let judge = Exits::new(policy);
    let mut routes: Vec<_> =
        policy.tools.iter().flat_map(|entry| exits(entry, &judge).into_iter().map(|exit| route(entry, exit))).collect();
    routes.sort_by_key(|route| (route.closed, !route.open));
    routes
}

/// What an entry can get at that is not public.
fn source(entry: &ToolConfig) -> Option<String> {
    if entry.command_rules().any(|rule| rule.unconfined) {
        return Some("all that the host's user can".to_owned());
    }
    let mut found = places(entry.places(Access::Read));
    found.extend(entry.command_rules().any(|rule| !rule.uses.is_empty()).then(|| "what its commands use".to_owned()));
    found.extend(entry.http_rules().filter(|rule| is_inner(rule)).map(http::Rule::url));
    found.extend(entry.data.state.then(|| "its state".to_owned()));
    found.extend(entry.has_calls().then(|| "what its tools return".to_owned()));
    (!found.is_empty()).then(|| found.join(" and "))
}

fn exits(entry: &ToolConfig, judge: &Exits<'_>) -> Vec<Exit> {
    let mut exits = Vec::new();
    for rule in entry.command_rules().filter(|rule| rule.unconfined) {
        let how = format!("send it anywhere with {}", quote(&rule.to_string()));
        exits.push(Exit { open: true, guard: Some(judge.unconfined(rule.ask)), how });
    }
    let mut requests = BTreeMap::<_, Vec<_>>::new();
    for rule in entry.http_rules().filter(|rule| !rule.methods.is_empty()) {
        requests.entry((Reverse(is_open(rule)), judge.request(rule))).or_default().push(rule);
    }
    for ((Reverse(open), guard), rules) in requests {
        let has_body = rules.iter().flat_map(|rule| &rule.methods).any(|method| !is_safe(method));
        let carrier = if has_body { "a request's body" } else { "a URL" };
        let whom = if open { "any host of the caller's choice under" } else { "whoever can read what arrives at" };
        let how = format!("send it, in {carrier}, to {whom} {}", some_of(rules.into_iter().map(http::Rule::url)));
        exits.push(Exit { open, guard: Some(guard), how });
    }
    let mut called = BTreeMap::<_, Vec<_>>::new();
    for (name, terms) in calls(entry) {
        called
            .entry(judge.call(terms))
            .or_default()
            .push(name.map_or("any tool that `calls` does not name".to_owned(), quote));
    }
    for (guard, names) in called {
        exits.push(Exit {
            open: false,
            guard: Some(guard),
            how: format!("pass it in the arguments of {}", some_of(names)),
        });
    }
    let written = places(entry.places(Access::Write));
    if !written.is_empty() {
        let how = format!("leave it in {}, for whoever publishes or runs that later", some_of(written));
        exits.push(Exit { open: false, guard: None, how });
    }
    exits
}
