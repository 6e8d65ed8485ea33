//! One call as a test sees it.

use serde::Deserialize;
use serde_json::Value;
use toolmoat::{Outcome, Status};

use crate::Request;

/// What a call answered and what it did. Each assertion shows all of it when it fails.
#[derive(Debug, Clone)]
#[non_exhaustive]
pub struct Run {
    /// The result, with the denials.
    pub outcome: Outcome,
    /// Each change, command and request, in order.
    pub effects: Vec<Effect>,
    /// Each request as the server received it.
    pub requests: Vec<Request>,
}

/// Something that the host allowed, as its audit record has it.
#[derive(Debug, Clone, PartialEq, Eq, Deserialize)]
#[non_exhaustive]
pub struct Effect {
    /// `workspace`, `command` or `http`.
    pub capability: String,
    /// The path, command line or request.
    pub target: String,
    /// The rule that allowed it.
    pub rule: String,
}

impl Run {
    /// The call succeeded and was denied nothing.
    #[track_caller]
    pub fn assert_ok(&self) -> &Self {
        self.expect(self.outcome.status == Status::Ok && self.outcome.denials.is_empty(), "success with no denial")
    }

    /// The call ended with `status`.
    #[track_caller]
    pub fn assert_status(&self, status: Status) -> &Self {
        self.expect(self.outcome.status == status, &format!("the status {}", status.as_str()))
    }

    /// The text of the result holds `words`.
    #[track_caller]
    pub fn assert_text(&self, words: &str) -> &Self {
        self.expect(self.outcome.text().contains(words), &format!("{words:?} in the text"))
    }

    /// The structured result is `value`.
    #[track_caller]
    pub fn assert_structured(&self, value: &Value) -> &Self {
        self.expect(self.outcome.structured.as_ref() == Some(value), &format!("the result {value}"))
    }

    /// The host denied something whose target holds `words`.
    #[track_caller]
    pub fn assert_denied(&self, words: &str) -> &Self {
        self.expect(self.outcome.denials.iter().any(|it| it.target.contains(words)), &format!("a denial of {words:?}"))
    }

    /// The host allowed a change, a command or a request whose target holds `words`.
    #[track_caller]
    pub fn assert_effect(&self, words: &str) -> &Self {
        self.expect(self.effects.iter().any(|it| it.target.contains(words)), &format!("an effect on {words:?}"))
    }

    /// The call changed, ran and sent nothing.
    #[track_caller]
    pub fn assert_no_effects(&self) -> &Self {
        self.expect(self.effects.is_empty(), "no effect")
    }

    #[track_caller]
    fn expect(&self, holds: bool, what: &str) -> &Self {
        assert!(holds, "expected {what}, got {:.4000}", format!("{self:#?}"));
        self
    }
}
