//! The reasons for which the host ends a call early.

use crate::outcome::LimitKind;

/// Ends a call at once. A tool cannot catch it.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Abort {
    /// The call reached a limit.
    #[error("{0}")]
    Limit(OverLimit),
    /// The caller gave up.
    #[error("the call was cancelled")]
    Cancelled,
    /// A record could not be written.
    #[error("the audit log cannot be written, so the call was stopped; the operator has to repair it")]
    AuditFailed,
    /// The conversation's labels or approvals could not be read or stored.
    #[error(
        "the conversation's labels cannot be read or stored, so the call was stopped; the operator has been told why"
    )]
    StoreFailed,
    /// An effect needs a person who cannot answer now. This is the text of its denial.
    #[error("{0}")]
    AwaitsApproval(String),
}

impl Abort {
    /// The call reached the limit `kind`. `message` says so to the model.
    pub fn limit(kind: LimitKind, message: impl Into<String>) -> Self {
        Self::Limit(OverLimit::new(kind, message))
    }
}

/// A limit that was reached.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct OverLimit {
    /// Which one.
    pub kind: LimitKind,
    /// For the model: its value, and what to do instead.
    pub message: String,
}

impl OverLimit {
    /// The limit `kind`, with a message for the model.
    pub fn new(kind: LimitKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }
}
