//! Gathers the changes of one comparison, and bounds its work.

use std::collections::HashSet;
use std::fmt::{self, Display};

/// One difference in meaning.
#[derive(Clone, Debug, PartialEq, Eq, Hash, serde::Serialize)]
pub struct Change {
    /// The key that changed, such as `tools.files.write`.
    pub key: String,
    /// What the change does.
    pub summary: String,
    /// A request on which the two policies differ, or may differ.
    pub example: String,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {} (for example: {})", self.key, self.summary, self.example)
    }
}

/// The most pairs of rules, paths or pattern pieces that one comparison looks at. Past it, the answer is "wider".
pub const MAX_STEPS: usize = 100_000_000;

/// Why two policies are compared.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Purpose {
    Wider,
    /// The policies are swapped, so each gain is told as a loss.
    Narrower,
    /// The old policy is a ceiling.
    Ceiling,
}

pub(super) struct Report {
    pub(super) purpose: Purpose,
    pub(super) changes: Vec<Change>,
    steps: usize,
}

impl Report {
    pub(super) fn new(purpose: Purpose) -> Self {
        Self { purpose, changes: Vec::new(), steps: 0 }
    }

    /// The wording that suits the direction of this comparison.
    pub(super) fn pick<T>(&self, wider: T, narrower: T) -> T {
        if self.purpose == Purpose::Narrower { narrower } else { wider }
    }

    pub(super) fn add(&mut self, key: impl Into<String>, summary: String, example: impl Into<String>) {
        self.changes.push(Change { key: key.into(), summary, example: example.into() });
    }

    /// Something that only the new policy lets a tool do. `what` starts with a verb.
    pub(super) fn gain(&mut self, key: impl Into<String>, what: impl Display, example: impl Into<String>) {
        self.add(key, format!("can {} {what}", self.pick("now", "no longer")), example);
    }

    /// A change that cannot be proved to be no wider. It is never listed as narrower.
    pub(super) fn unproven(&mut self, key: impl Into<String>, summary: String, example: impl Into<String>) {
        if self.purpose != Purpose::Narrower {
            self.add(key, summary, example);
        }
    }

    /// Counts work that is about to be done. Once this is false the work may be skipped, as the result is "wider".
    #[must_use]
    pub(super) fn spend(&mut self, steps: usize) -> bool {
        self.steps = self.steps.saturating_add(steps);
        self.steps <= MAX_STEPS
    }

    pub(super) fn finish(mut self) -> Vec<Change> {
        if self.steps > MAX_STEPS {
            let summary = "the policies have too many rules to compare in full; use fewer, broader ones".to_owned();
            self.unproven("policy", summary, "any request");
        }
        let mut seen = HashSet::new();
        self.changes.retain(|change| seen.insert((change.key.clone(), change.summary.clone())));
        self.changes
    }
}
