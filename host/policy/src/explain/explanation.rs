//! What `explain` returns.

use serde::Serialize;

/// A policy in plain words. It names secrets and variables, and holds no value of either.
#[derive(Clone, Debug, Serialize)]
pub struct Explanation {
    /// The workspace root.
    pub workspace: String,
    /// The policy's own `hide` patterns.
    pub hide: Vec<String>,
    /// The policy's own `protect` patterns.
    pub protect: Vec<String>,
    /// Each `[tools.NAME]`.
    pub tools: Vec<Powers>,
    /// The ways in which data could leave, other than in a reply to the caller.
    pub routes: Vec<Route>,
}

/// What a hostile caller could do through one `[tools.NAME]`.
#[derive(Clone, Debug, Serialize)]
pub struct Powers {
    /// The `NAME`.
    pub name: String,
    /// Where its code comes from.
    pub component: String,
    /// The worst of it, in one sentence.
    pub worst: String,
    /// The files that it can read.
    pub reads: Vec<String>,
    /// The files that it can change or delete.
    pub changes: Vec<String>,
    /// The commands that it can run.
    pub runs: Vec<String>,
    /// The requests that it can send.
    pub reaches: Vec<String>,
    /// Whose credentials it acts with.
    pub credentials: Vec<String>,
    /// What one call may spend.
    pub limits: String,
}

/// One way out, and the data that can take it.
#[derive(Clone, Debug, Serialize)]
pub struct Route {
    /// The entries that can get at data.
    pub from: Vec<String>,
    /// The entry that can pass it on.
    pub to: String,
    /// Whether the caller can choose who receives it.
    pub open: bool,
    /// The route in one sentence.
    pub summary: String,
}
