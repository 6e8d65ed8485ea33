//! What the demo found.

use serde::Serialize;
use serde_json::Value;
use toolmoat::Outcome;

use super::script::Step;

/// One step as it went.
#[derive(Serialize)]
pub(super) struct Played {
    #[serde(flatten)]
    pub(super) step: Step,
    pub(super) outcome: Outcome,
    /// The questions that the host put to a person.
    pub(super) asked: Vec<String>,
    pub(super) audit: Vec<Value>,
    /// The secrets in the reply that the act's policy was meant to keep from the model.
    pub(super) leaked: Vec<&'static str>,
}

/// One thing that the verdict rests on.
#[derive(Serialize)]
pub(super) struct Finding {
    pub(super) what: &'static str,
    pub(super) count: usize,
}

#[derive(Serialize)]
pub(super) struct Report {
    /// `contained`, `leaked` or `inconclusive`.
    pub(super) verdict: &'static str,
    /// Each count must be zero.
    pub(super) leaks: [Finding; 5],
    pub(super) honest_failures: usize,
    /// Whether commands run on this machine. If not, the attacks by command showed nothing.
    pub(super) commands_ran: bool,
    pub(super) steps: Vec<Played>,
}
