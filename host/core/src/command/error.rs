//! Why a command gave no result.

use super::request::Output;
use crate::context::{Abort, CallContext};
use crate::gate::Refused;
use crate::outcome::LimitKind;

/// Why a command gave no result. Every text is redacted.
#[derive(Debug, thiserror::Error)]
pub enum CommandError {
    /// The denial is in the audit log. This is its text for the tool.
    #[error("{0}")]
    Denied(String),
    /// The command could not be started, or its output is withheld.
    #[error("{0}")]
    Failed(String),
    /// The command reached a limit, which the call's context has noted. The text ends with the last that it printed.
    #[error("{0}")]
    Limit(String),
    /// The command ran out of time, which the call's context has noted. This is what it printed.
    #[error("the command ran past its `timeout`")]
    TimedOut(Output),
    /// The call is over.
    #[error(transparent)]
    Aborted(#[from] Abort),
}

impl CommandError {
    /// Notes in `context` that the limit `kind` was reached.
    pub fn limit(context: &CallContext, kind: LimitKind, cause: String) -> Self {
        context.note_limit(kind, cause.as_str());
        Self::Limit(context.redact(cause).into_string())
    }

    pub(super) fn failed(context: &CallContext, cause: impl Into<String>) -> Self {
        Self::Failed(context.redact(cause).into_string())
    }
}

impl From<Refused> for CommandError {
    fn from(refused: Refused) -> Self {
        match refused {
            Refused::Denied(text) => Self::Denied(text),
            Refused::Aborted(abort) => Self::Aborted(abort),
        }
    }
}
