//! The call that is running: its limits, its caller and its redactor. Every tool may use this, whatever its grant.

use std::time::Duration;

use crate::bindings::toolmoat::tool::context as wit;
pub use crate::bindings::toolmoat::tool::context::{Level, Secret, find_secrets, limit, log, progress, redact};

/// How many bytes a result may hold before the host cuts it.
pub fn output_limit() -> usize {
    limit("output").and_then(|bytes| bytes.try_into().ok()).unwrap_or(usize::MAX)
}

/// How long until the host ends this call.
pub fn time_left() -> Duration {
    Duration::from_millis(wit::time_left())
}
