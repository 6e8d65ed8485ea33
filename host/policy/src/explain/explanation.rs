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
    /// The patterns of the paths whose change waits for a person.
    pub ask: Vec<String>,
    /// The variables of a conversation.
    pub vars: Vec<String>,
    /// What `[flow]` says, a line for each key. It is empty if the policy has no such table.
    pub flow: Vec<String>,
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
    /// A server's tools or the functions, and how the flow rules treat each.
    pub calls: Vec<String>,
    /// Its scratch directory, its state, and the variables that it can read.
    pub data: Vec<String>,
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
    /// Whether the flow rules or an approval stop a conversation that has read all it can.
    pub closed: bool,
    /// The route in one sentence, and in another what closes it or why nothing does.
    pub summary: String,
}
