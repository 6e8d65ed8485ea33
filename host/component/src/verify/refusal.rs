//! The error of a component that is not the one that was pinned or signed.

use toolmoat_core::error::{Error, ErrorKind};

pub(super) fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Lock, message)
}
