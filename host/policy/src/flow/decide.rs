//! The two flow rules, and `ask`.

use std::fmt;

use url::Url;

use super::destinations::{self, Message};
use super::user_text::UserText;
use crate::command;
use crate::http::syntax::is_safe;
use crate::label::Labels;
use crate::model::FlowSettings;
use crate::terms::{Handling, Terms};

/// A granted request, or a call of a server's tool or of a function, that is about to leave.
#[derive(Clone, Copy, Debug)]
pub struct Outgoing<'a> {
    /// The terms of its rule or its `calls` entry.
    pub terms: &'a Terms,
    /// Whether it may change something, leaving `read_only` aside: [`acts`] for a request, and true for a call.
    pub acts: bool,
    /// Where a request goes.
    pub url: Option<&'a Url>,
    /// The names and values of the headers that the tool set.
    pub headers: &'a [(&'a str, &'a str)],
    /// The whole body, or a call's arguments as JSON. It is looked at only where [`reads_body`] says so.
    pub body: &'a [u8],
}

/// What the flow rules say to something that the policy grants.
#[must_use]
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Decision {
    /// It passes.
    Allow,
    /// It passes if a person approves.
    Ask(Reason),
    /// It does not pass.
    Deny(Reason),
}

/// Which rule stops something.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    /// The policy marks it `ask`.
    Marked,
    /// It acts, and the conversation is untrusted.
    Acts,
    /// It leaves, and the conversation is untrusted and sensitive.
    Leaves,
}

/// Why something does not simply pass. Its text may quote what the tool sent, so it must be redacted.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Reason {
    /// The rule that applies.
    pub cause: Cause,
    /// Why `destinations` did not let it pass, where there are any.
    pub detail: Option<String>,
}

impl Reason {
    /// The reason for something that the policy marks `ask`.
    pub const MARKED: Self = Self { cause: Cause::Marked, detail: None };
}

impl fmt::Display for Reason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self.cause {
            Cause::Marked => "the policy asks a person to approve this each time",
            Cause::Acts => "this conversation has read untrusted text, so what acts outside the workspace is held",
            Cause::Leaves => "this conversation has read untrusted text and sensitive data, so what leaves is held",
        })?;
        self.detail.iter().try_for_each(|detail| write!(f, ", and {detail}"))
    }
}

/// Whether a request may change something. Some servers take `_method` in the query for the method.
pub fn acts(method: &str, url: &Url) -> bool {
    !is_safe(method) || url.query_pairs().any(|(key, value)| key == "_method" && !is_safe(&value))
}

/// Judges `outgoing` in a conversation that has `labels`. `flow` is the policy's `[flow]`, if it has one.
pub fn decide(flow: Option<&FlowSettings>, labels: Labels, outgoing: Outgoing<'_>, typed: &UserText) -> Decision {
    let Outgoing { terms, acts, url, headers, body } = outgoing;
    let passed = if terms.ask { Decision::Ask(Reason::MARKED) } else { Decision::Allow };
    let (Some(flow), Some((cause, handling))) = (flow, held(flow, labels, terms, acts)) else { return passed };
    let mut reason = Reason { cause, detail: None };
    if !terms.destinations.is_empty() {
        match destinations::check(&terms.destinations, &flow.links, typed, Message { url, headers, body }) {
            Ok(()) => return passed,
            Err(detail) => reason.detail = Some(detail),
        }
    }
    if handling == Handling::Deny { Decision::Deny(reason) } else { Decision::Ask(reason) }
}

/// Whether [`decide`] would look at the body. If not, it may be given an empty one.
pub fn reads_body(flow: Option<&FlowSettings>, labels: Labels, terms: &Terms, acts: bool) -> bool {
    !terms.destinations.is_empty() && held(flow, labels, terms, acts).is_some()
}

/// Judges the start of a command. An unconfined one can send anything anywhere, so it is held like a request that acts.
pub fn decide_command(flow: Option<&FlowSettings>, labels: Labels, rule: &command::Rule) -> Decision {
    let terms = Terms { ask: rule.ask, ..Terms::default() };
    let outgoing = Outgoing { terms: &terms, acts: true, url: None, headers: &[], body: &[] };
    decide(flow.filter(|_| rule.unconfined), labels, outgoing, &UserText::default())
}

/// What happens to a request under `terms` that no destination lets pass.
pub(crate) fn handling(flow: Option<&FlowSettings>, labels: Labels, terms: &Terms, acts: bool) -> Handling {
    let marked = if terms.ask { Handling::Ask } else { Handling::Allow };
    held(flow, labels, terms, acts).map_or(marked, |(_, handling)| handling)
}

/// The flow rule that holds a request, and what is done about it, unless that is to allow it.
fn held(flow: Option<&FlowSettings>, labels: Labels, terms: &Terms, acts: bool) -> Option<(Cause, Handling)> {
    let handling = terms.when_tainted.unwrap_or(flow?.otherwise);
    let cause = if labels.contains(Labels::BOTH) {
        Cause::Leaves
    } else if labels.contains(Labels::UNTRUSTED) && acts && !terms.read_only {
        Cause::Acts
    } else {
        return None;
    };
    (handling != Handling::Allow).then_some((cause, handling))
}
