//! Compares two policies.

use std::fmt;

use crate::Policy;

/// How a policy differs from an older one.
#[derive(Clone, Debug, Default, serde::Serialize)]
pub struct Diff {
    /// What may be allowed now and was not before.
    pub wider: Vec<Change>,
    /// What was allowed before and is not now.
    pub narrower: Vec<Change>,
}

/// One difference in meaning.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct Change {
    /// The key that changed.
    pub key: String,
    /// What the change does.
    pub summary: String,
    /// A request that shows it.
    pub example: Option<String>,
}

impl fmt::Display for Change {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}: {}", self.key, self.summary)
    }
}

/// What widened and what narrowed. Any difference counts as wider.
pub fn diff(old: &Policy, new: &Policy) -> Diff {
    let change = Change { key: "policy".to_owned(), summary: "differs".to_owned(), example: None };
    Diff { wider: (old != new).then_some(change).into_iter().collect(), narrower: Vec::new() }
}

/// Where `policy` goes beyond `ceiling`.
pub fn exceeds(ceiling: &Policy, policy: &Policy) -> Vec<Change> {
    diff(ceiling, policy).wider
}
