//! What a person is asked, and who asks them.

use std::fmt;
use std::pin::Pin;

use serde::{Deserialize, Serialize};

/// An effect that waits for a person. The host wrote every word, and each text is redacted and harmless to print.
///
/// It displays as a whole prompt.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ApprovalRequest {
    /// Names it in the audit log and to `toolmoat approve`.
    pub id: String,
    /// The conversation's name.
    pub conversation: String,
    /// The tenant's id.
    pub tenant: Option<String>,
    /// The tool that was called.
    pub tool: String,
    /// The `call_id` of that call.
    pub call_id: String,
    /// `http`, `command`, `workspace` or `call`.
    pub capability: String,
    /// The method and the normalised URL, the command line, the path or the tool, on one line.
    pub target: String,
    /// The rest of the effect: the headers and the body, the `argv` and the input, the diff or the arguments.
    pub detail: String,
    /// Why it is held.
    pub reason: String,
    /// The reads that raised the conversation's labels.
    pub reads: Vec<Raised>,
    /// When it can no longer be approved or used, in seconds since 1970.
    pub expires: u64,
}

/// A label of a conversation, and the read that raised it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct Raised {
    /// `untrusted` or `sensitive`.
    pub label: String,
    /// The path, request, command or tool, redacted.
    pub target: String,
}

impl fmt::Display for ApprovalRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "The tool {} waits for your approval of: {}", self.tool, self.target)?;
        // The margin keeps a body from posing as the host's own words.
        self.detail.lines().try_for_each(|line| writeln!(f, "  | {line}"))?;
        write!(f, "Why: {}", self.reason)?;
        self.reads.iter().try_for_each(|read| write!(f, "\nRead earlier, and {}: {}", read.label, read.target))?;
        write!(f, "\nConversation: {}", self.conversation)?;
        self.tenant.iter().try_for_each(|tenant| write!(f, ", of the tenant {tenant}"))
    }
}

/// What came of asking.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Answer {
    /// The effect happens, once.
    Approve,
    /// The effect is denied.
    Reject,
    /// Nobody can answer now. The request is stored and the call ends as denied. Once the request has been approved by
    /// its id, the same effect passes once.
    Later,
}

impl From<bool> for Answer {
    fn from(approved: bool) -> Self {
        if approved { Self::Approve } else { Self::Reject }
    }
}

/// Asks a person. A closure that takes an [`ApprovalRequest`] and returns a future of an [`Answer`] is an approver.
pub trait Approver: Send + Sync + 'static {
    /// Runs on a thread of its own, so both this function and its future may block. The future is dropped if the call
    /// ends or the request expires first. A panic counts as a rejection.
    fn approve(&self, request: ApprovalRequest) -> Pin<Box<dyn Future<Output = Answer> + Send>>;

    /// The `channel` of its `approval` records in the audit log.
    fn channel(&self) -> &str {
        "embedder"
    }
}

impl<F, A> Approver for F
where
    F: Fn(ApprovalRequest) -> A + Send + Sync + 'static,
    A: Future<Output = Answer> + Send + 'static,
{
    fn approve(&self, request: ApprovalRequest) -> Pin<Box<dyn Future<Output = Answer> + Send>> {
        Box::pin(self(request))
    }
}
