//! Assertions that many tests make.

use std::io::Write;
use std::time::{Duration, Instant};

use serde_json::Value;
use toolmoat::{DenialKind, FailureKind, LimitKind, Outcome, Status};

/// Assertions on an outcome. Each shows the whole outcome when it fails.
pub trait Checks {
    /// The call ended with `status`.
    fn is(&self, status: Status) -> &Self;
    /// The call was denied, and one of its denials is of this kind.
    fn denied(&self, kind: DenialKind) -> &Self;
    /// The call reached this limit.
    fn limited(&self, kind: LimitKind) -> &Self;
    /// The call failed in this way.
    fn failed(&self, kind: FailureKind) -> &Self;
    /// Its text holds `words`.
    fn says(&self, words: &str) -> &Self;
    /// No part of it holds `needle`.
    fn lacks(&self, needle: &str) -> &Self;
    /// The structured result of a call that succeeded.
    fn data(&self) -> &Value;
}

impl Checks for Outcome {
    #[track_caller]
    fn is(&self, status: Status) -> &Self {
        assert_eq!(self.status, status, "{:.2000}", format!("{self:?}"));
        self
    }

    #[track_caller]
    fn denied(&self, kind: DenialKind) -> &Self {
        let found = self.is(Status::Denied).denials.iter().any(|denial| denial.kind == kind);
        assert!(found, "expected {kind:?} in {:.2000}", format!("{self:?}"));
        self
    }

    #[track_caller]
    fn limited(&self, kind: LimitKind) -> &Self {
        assert_eq!(self.is(Status::Limit).limit, Some(kind), "{:.2000}", format!("{self:?}"));
        self
    }

    #[track_caller]
    fn failed(&self, kind: FailureKind) -> &Self {
        assert_eq!(self.is(kind.status()).failure, Some(kind), "{:.2000}", format!("{self:?}"));
        self
    }

    #[track_caller]
    fn says(&self, words: &str) -> &Self {
        assert!(self.text().contains(words), "expected {words:?} in {:.2000}", format!("{self:?}"));
        self
    }

    #[track_caller]
    fn lacks(&self, needle: &str) -> &Self {
        let whole = format!("{self:?}");
        assert!(!whole.contains(needle) && !self.text().contains(needle), "found {needle:?} in {whole:.2000}");
        self
    }

    #[track_caller]
    fn data(&self) -> &Value {
        self.is(Status::Ok).structured.as_ref().expect("a structured result")
    }
}

/// A string with the shape of an AWS access key.
pub fn aws_key() -> String {
    ["AKIA", "T4MB7XQ2", "L6ZC3VRN"].concat()
}

/// Waits up to twenty seconds for something that another thread or process does.
pub fn eventually(mut condition: impl FnMut() -> bool) -> bool {
    let started = Instant::now();
    while !condition() {
        if started.elapsed() > Duration::from_secs(20) {
            return false;
        }
        std::thread::sleep(Duration::from_millis(10));
    }
    true
}

/// Fails the test if `TOOLMOAT_REQUIRE_LAYERS`, which `tests/run` sets, says that this machine has `layer`.
pub fn allow_missing_layer(layer: &str, reason: &str) {
    let required = std::env::var("TOOLMOAT_REQUIRE_LAYERS").unwrap_or_default();
    assert!(!required.split(',').any(|name| name == layer), "TOOLMOAT_REQUIRE_LAYERS names {layer}, but: {reason}");
}

/// Says that this test cannot run here. `tests/run` counts the line, and reports the test as skipped, not passed.
pub fn skip(reason: &str) {
    let test = std::thread::current().name().unwrap_or("a test").to_owned();
    // Straight to the descriptor, which the test harness does not capture.
    std::io::stderr().write_all(format!("\nSKIPPED {test}: {reason}\n").as_bytes()).unwrap();
}
