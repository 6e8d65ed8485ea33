//! [`Error`]: what a failed call tells the model.

use std::any::Any;
use std::{fmt, io};

use crate::bindings::exports::toolmoat::tool::tools as wit;
use crate::{commands, workspace};

/// What a tool returns.
pub type Result<T, E = Error> = std::result::Result<T, E>;

/// Why a call failed. Whether it counts as denied, or as over a limit, is the host's decision alone.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ErrorKind {
    /// The arguments fit the schema but make no sense. The caller should change them.
    InvalidArguments,
    /// Something that the arguments name does not exist.
    NotFound,
    /// The state of something stands in the way. The caller should look at it again.
    Conflict,
    /// Something that the tool depends on did not answer. The same call may work later.
    Unavailable,
    /// Anything else.
    Failed,
}

/// A failed call. Its message should give the cause and the next step. `?` makes one from any standard error.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Error {
    kind: ErrorKind,
    message: String,
}

impl Error {
    /// An error of any kind.
    pub fn new(kind: ErrorKind, message: impl Into<String>) -> Self {
        Self { kind, message: message.into() }
    }

    /// An [`ErrorKind::InvalidArguments`].
    pub fn invalid(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::InvalidArguments, message)
    }

    /// An [`ErrorKind::NotFound`].
    pub fn not_found(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::NotFound, message)
    }

    /// An [`ErrorKind::Conflict`].
    pub fn conflict(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Conflict, message)
    }

    /// An [`ErrorKind::Unavailable`].
    pub fn unavailable(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Unavailable, message)
    }

    /// An [`ErrorKind::Failed`].
    pub fn failed(message: impl Into<String>) -> Self {
        Self::new(ErrorKind::Failed, message)
    }

    /// Why the call failed.
    pub fn kind(&self) -> ErrorKind {
        self.kind
    }

    /// The text for the model.
    pub fn message(&self) -> &str {
        &self.message
    }

    pub(crate) fn into_wit(self) -> wit::Failure {
        let kind = match self.kind {
            ErrorKind::InvalidArguments => wit::FailureKind::InvalidArguments,
            ErrorKind::NotFound => wit::FailureKind::NotFound,
            ErrorKind::Conflict => wit::FailureKind::Conflict,
            ErrorKind::Unavailable => wit::FailureKind::Unavailable,
            ErrorKind::Failed => wit::FailureKind::Failed,
        };
        wit::Failure { kind, message: self.message, extra: None }
    }
}

impl fmt::Display for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.message)
    }
}

// This conversion is why `Error` cannot itself implement `std::error::Error`.
impl<E: std::error::Error + 'static> From<E> for Error {
    fn from(error: E) -> Self {
        let any: &dyn Any = &error;
        if let Some(error) = any.downcast_ref() {
            return workspace::explain(error);
        }
        if let Some(error) = any.downcast_ref() {
            return commands::explain(error);
        }
        let kind = match any.downcast_ref().map(io::Error::kind) {
            Some(io::ErrorKind::NotFound) => ErrorKind::NotFound,
            Some(io::ErrorKind::AlreadyExists) => ErrorKind::Conflict,
            _ => ErrorKind::Failed,
        };
        let mut message = error.to_string();
        for cause in std::iter::successors(error.source(), |cause| cause.source()) {
            message = format!("{message}: {cause}");
        }
        Self::new(kind, message)
    }
}
