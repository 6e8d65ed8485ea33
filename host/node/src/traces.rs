//! The end of the export of spans.

use napi_derive::napi;
use serde_json::Value;

use crate::task::{Listener, blocking};

/// Sends the spans that are still queued.
#[napi]
pub fn flush_traces(listener: Listener) {
    blocking(listener, || {
        toolmoat_cli::traces::flush();
        Ok((Value::Null, None))
    });
}

/// The same on this thread, for when the process is about to exit.
#[napi]
pub fn flush_traces_now() {
    toolmoat_cli::traces::flush();
}
