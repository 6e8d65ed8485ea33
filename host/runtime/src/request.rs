//! A call as the embedder describes it.

use std::any::Any;
use std::sync::Arc;

use serde_json::Value;
use toolmoat_core::context::{Caller, Cancel, Progress};
use toolmoat_core::conversation::Approver;

use crate::conversation::Session;
use crate::trace::{self, Origin};

pub(crate) type ChooseSession = Box<dyn FnOnce() -> Arc<Session> + Send + Sync>;

/// A call with options, for [`Host::run`](crate::Host::run).
pub struct Call {
    pub(crate) tool: String,
    pub(crate) arguments: Value,
    pub(crate) caller: Caller,
    pub(crate) after_waiting: Option<ChooseSession>,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) origin: Origin,
}

impl Call {
    /// `arguments` is a JSON object, or `null` for none.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self {
            tool: tool.into(),
            arguments,
            caller: Caller::default(),
            approver: None,
            after_waiting: None,
            origin: Origin::default(),
        }
    }

    /// Hears of the tool's progress, at most 100 times a second. It runs on the call's thread, and should not block.
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.caller.on_progress = Some(Arc::new(listener));
        self
    }

    /// Has `approver` ask a person about this call's held effects, in place of the host's approver.
    #[must_use]
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.approver = Some(Arc::new(approver));
        self
    }

    /// Gives a [`Function`](crate::Function) something of the caller's, such as a transaction. No other tool sees it.
    #[must_use]
    pub fn data(mut self, data: Arc<dyn Any + Send + Sync>) -> Self {
        self.caller.data = Some(data);
        self
    }

    /// Makes the call's OpenTelemetry span a child of the one that this W3C `traceparent` names, instead of the current
    /// span. A malformed value is ignored.
    #[must_use]
    pub fn traceparent(mut self, value: &str) -> Self {
        self.origin.parent = trace::parse_traceparent(value).or(self.origin.parent);
        self
    }

    /// Names the call's span as the conventions for an MCP server do.
    #[doc(hidden)]
    #[must_use]
    pub fn over_mcp(mut self) -> Self {
        self.origin.is_mcp = true;
        self
    }

    /// Lets `cancel` stop this call.
    #[must_use]
    pub fn cancel_with(mut self, cancel: &Cancel) -> Self {
        self.caller.cancel = Some(cancel.clone());
        self
    }
}
