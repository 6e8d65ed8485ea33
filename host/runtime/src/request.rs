//! A call as the embedder describes it.

use serde_json::Value;
use toolmoat_core::context::{Caller, Cancel, Progress};

/// A call with options, for [`Host::run`](crate::Host::run).
pub struct Call {
    pub(crate) tool: String,
    pub(crate) arguments: Value,
    pub(crate) caller: Caller,
}

impl Call {
    /// `arguments` is a JSON object, or `null` for none.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { tool: tool.into(), arguments, caller: Caller::default() }
    }

    /// Hears of the tool's progress, at most 100 times a second. It runs on the call's thread, and should not block.
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.caller.on_progress = Some(Box::new(listener));
        self
    }

    /// Lets `cancel` stop this call.
    #[must_use]
    pub fn cancel_with(mut self, cancel: &Cancel) -> Self {
        self.caller.cancel = Some(cancel.clone());
        self
    }
}
