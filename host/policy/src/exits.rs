//! The ways by which data could leave the machine, and whether the flow rules close each. `explain` and `check` ask.
//!
//! Everything here takes a policy as it was written, so that a rule with a variable counts.

use crate::flow::{FileLabels, handling};
use crate::http::syntax::is_safe;
use crate::http::{self, AddressClass, Hosts, classify};
use crate::label::Labels;
use crate::model::{Policy, ToolConfig};
use crate::terms::{Handling, Terms};
use crate::{known, workspace};

/// What stands in the way of a conversation that has read all it can, from the weakest to the strongest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Guard {
    /// The policy has no `[flow]`.
    NoFlow,
    /// Nothing that can be read brings the labels that would hold it.
    Unlabelled,
    /// Its `destinations` list everyone.
    AnyDestination,
    /// Its rule says `when_tainted = "allow"`.
    Allowed,
    /// It reaches its `destinations`, and is otherwise held.
    Destinations,
    /// A person decides.
    Asked,
    /// It is denied.
    Denied,
}

impl Guard {
    pub(crate) fn closes(self) -> bool {
        self >= Self::Destinations
    }

    /// A sentence about the route that this guards.
    pub(crate) fn describe(self) -> &'static str {
        match self {
            Self::NoFlow => "Nothing holds it back, since the policy has no [flow].",
            Self::Unlabelled => "The flow rules leave it open, since no read brings the labels that would hold it.",
            Self::AnyDestination => "The flow rules leave it open, since `destinations` lists everyone.",
            Self::Allowed => r#"The flow rules leave it open, as `when_tainted = "allow"` says."#,
            Self::Destinations => "The flow rules close it, except to the listed destinations.",
            Self::Asked => "It is closed unless a person approves.",
            Self::Denied => "The flow rules close it.",
        }
    }
}

/// Judges the exits of one policy.
pub(crate) struct Exits<'a> {
    policy: &'a Policy,
    /// Every label that a conversation can come to have.
    pub(crate) reachable: Labels,
}

impl<'a> Exits<'a> {
    pub(crate) fn new(policy: &'a Policy) -> Self {
        let files = FileLabels::new(policy);
        let start = policy.flow.as_ref().map(|flow| flow.start).unwrap_or_default();
        let reachable = policy.tools.iter().map(|tool| brings(tool, files.as_ref())).fold(start, Labels::union);
        Self { policy, reachable }
    }

    pub(crate) fn request(&self, rule: &http::Rule) -> Guard {
        self.guard(&rule.terms, !rule.methods.iter().any(|method| is_safe(method)))
    }

    pub(crate) fn call(&self, terms: &Terms) -> Guard {
        self.guard(terms, true)
    }

    pub(crate) fn unconfined(&self, ask: bool) -> Guard {
        self.call(&Terms { ask, ..Terms::default() })
    }

    fn guard(&self, terms: &Terms, acts: bool) -> Guard {
        let flow = self.policy.flow.as_ref();
        let is_anyone = |pattern: &String| pattern.trim_start_matches("https://").chars().all(|c| "*@./".contains(c));
        match handling(flow, self.reachable, terms, acts) {
            Handling::Allow if flow.is_none() => Guard::NoFlow,
            Handling::Allow if terms.when_tainted == Some(Handling::Allow) => Guard::Allowed,
            Handling::Allow => Guard::Unlabelled,
            Handling::Deny if terms.destinations.is_empty() => Guard::Denied,
            _ if terms.ask || terms.destinations.is_empty() => Guard::Asked,
            _ if terms.destinations.iter().flat_map(|listed| &listed.patterns).any(is_anyone) => Guard::AnyDestination,
            _ => Guard::Destinations,
        }
    }
}

/// All the labels that the tools of one table can bring.
fn brings(tool: &ToolConfig, files: Option<&FileLabels>) -> Labels {
    let of_files = files.into_iter().flat_map(|files| {
        let paths = tool
            .places(workspace::Access::Read)
            .map(move |grant| files.of_tree(&workspace::before_variables(&grant.path)));
        paths.chain(tool.command_rules().map(|rule| files.of_command(tool, rule)))
    });
    let of_calls = calls(tool).into_iter().map(|(_, terms)| terms.labels.unwrap_or(Labels::BOTH));
    // State brings the labels of its writers, which are those that the other grants bring.
    of_files.chain(tool.http_rules().map(http::Rule::brings)).chain(of_calls).fold(Labels::NONE, Labels::union)
}

/// The tools of a server or the functions of a table, with their terms. None stands for those that are not named.
pub(crate) fn calls(tool: &ToolConfig) -> Vec<(Option<&str>, &Terms)> {
    match &tool.only {
        _ if !tool.has_calls() => Vec::new(),
        Some(only) => only.iter().map(|name| (Some(name.as_str()), tool.call_terms(name))).collect(),
        None => tool
            .calls
            .iter()
            .map(|call| (Some(call.name.as_str()), &call.terms))
            .chain([(None, Terms::DEFAULT)])
            .collect(),
    }
}

/// Whether a stranger can be at the other end.
pub(crate) fn is_open(rule: &http::Rule) -> bool {
    match &rule.hosts {
        Hosts::Any => true,
        Hosts::Subdomains(parent) => known::is_shared(parent),
        Hosts::Name(_) | Hosts::Address(_) => false,
    }
}

/// Whether its responses are not public.
pub(crate) fn is_inner(rule: &http::Rule) -> bool {
    let at_inner_address = matches!(rule.hosts, Hosts::Address(address) if classify(address) != AddressClass::Public);
    rule.private || at_inner_address || rule.brings().contains(Labels::SENSITIVE) || rule.secrets().next().is_some()
}
