//! The worst that a hostile caller could do with each tool, and the routes by which data could leave: [`explain`].

mod explanation;
mod powers;
mod render;
mod routes;

pub use explanation::{Explanation, Powers, Route};
use powers::powers;

use crate::denial::quote;
use crate::model::{FlowSettings, Policy};
use crate::terms::Handling;
use crate::workspace::{Access, Pattern};

/// Describes all that `policy` grants.
pub fn explain(policy: &Policy) -> Explanation {
    let policy = &policy.as_written();
    let texts = |patterns: &[Pattern]| patterns.iter().map(Pattern::to_string).collect();
    let writes = policy.places(Access::Write).next().is_some();
    Explanation {
        workspace: policy.root().display().to_string(),
        hide: texts(&policy.workspace.hide),
        protect: texts(&policy.workspace.protect),
        ask: texts(&policy.workspace.ask),
        vars: policy.vars.clone(),
        flow: policy.flow.as_ref().map(flow).unwrap_or_default(),
        tools: policy.tools.iter().map(|entry| powers(policy, entry, writes)).collect(),
        routes: routes::all(policy),
    }
}

fn flow(FlowSettings { sensitive, untrusted, start, links, otherwise }: &FlowSettings) -> Vec<String> {
    let or = |items: Vec<String>, none: &str| if items.is_empty() { none.to_owned() } else { items.join(", ") };
    let files = |patterns: &Option<Vec<Pattern>>, default: &str| match patterns {
        Some(patterns) => or(patterns.iter().map(|pattern| quote(pattern.as_str())).collect(), "no file"),
        None => default.to_owned(),
    };
    vec![
        format!("sensitive: {}", files(sensitive, "every file")),
        format!("untrusted: {}", files(untrusted, "whatever a tool may write")),
        format!("a conversation starts with {start}"),
        format!("a link may name {}", or(links.iter().map(ToString::to_string).collect(), "no host")),
        format!("a held request {}", if *otherwise == Handling::Deny { "is denied" } else { "waits for a person" }),
    ]
}
