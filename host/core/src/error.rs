//! Why a policy, a host or a tenant could not be made. A call never fails this way: it ends in an `Outcome`.

use std::fmt::Display;

/// Something that did not load. The message names the cause and the next step.
#[derive(Debug, Clone, thiserror::Error)]
#[error("{message}")]
pub struct Error {
    kind: ErrorKind,
    message: String,
    is_store_failure: bool,
}

/// What it was that did not load.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The policy cannot be read, or is not valid.
    Policy,
    /// The policy grants more than its ceiling, or a tenant's more than its host's.
    Ceiling,
    /// A component cannot be read, compiled or described, or its tools clash with another's.
    Component,
    /// A component does not match the lock file, or lacks the signature that the policy asks for.
    Lock,
    /// The workspace cannot be opened.
    Workspace,
    /// A secret has no usable value.
    Secret,
    /// The audit log cannot be opened.
    Audit,
    /// The operating system refused something that the host needs.
    System,
    /// A conversation's name or variables cannot be used, its store failed, or there is no such approval.
    Conversation,
}

impl Error {
    /// An error with this message, made harmless to print.
    #[doc(hidden)]
    pub fn new(kind: ErrorKind, message: impl Display) -> Self {
        Self { kind, message: toolmoat_text::printable(&message.to_string()).into_owned(), is_store_failure: false }
    }

    pub(crate) fn of_store(message: impl Display) -> Self {
        Self { is_store_failure: true, ..Self::new(ErrorKind::Conversation, message) }
    }

    /// Whether the store of conversations failed, so that the same request may succeed later.
    pub fn is_store_failure(&self) -> bool {
        self.is_store_failure
    }

    /// What it was that did not load.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }
}
