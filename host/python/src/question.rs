//! Something that a running call needs from the Python code that waits for it.

use std::sync::{Mutex, PoisonError};

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use toolmoat::{ApprovalRequest, FunctionContext};

use crate::context::Context;

#[pyclass(frozen, module = "toolmoat._native")]
pub struct Question {
    /// JSON.
    #[pyo3(get)]
    text: String,
    /// A call to a function has one, and a request for approval does not.
    context: Option<FunctionContext>,
    reply: Mutex<Option<oneshot::Sender<Value>>>,
}

impl Question {
    /// The question, and where its answer arrives. The receiver fails if Python drops the question.
    pub fn new(content: &Value, context: Option<FunctionContext>) -> (Self, oneshot::Receiver<Value>) {
        let (reply, answer) = oneshot::channel();
        (Self { text: content.to_string(), context, reply: Mutex::new(Some(reply)) }, answer)
    }
}

#[pymethods]
impl Question {
    #[getter]
    fn context(&self) -> Option<Context> {
        self.context.clone().map(Context)
    }

    /// Takes JSON. An answer after the first, or after the call has ended, is ignored.
    fn answer(&self, py: Python<'_>, text: &str) -> PyResult<()> {
        let value = text.parse().map_err(|error| PyValueError::new_err(format!("not JSON: {error}")))?;
        let reply = self.reply.lock().unwrap_or_else(PoisonError::into_inner).take();
        py.detach(|| drop(reply.map(|reply| reply.send(value))));
        Ok(())
    }
}

/// The fields of Python's `ApprovalRequest`.
pub fn approval_fields(request: &ApprovalRequest) -> Value {
    json!({
        "id": request.id,
        "conversation": request.conversation,
        "tenant": request.tenant,
        "tool": request.tool,
        "call_id": request.call_id,
        "capability": request.capability,
        "target": request.target,
        "detail": request.detail,
        "reason": request.reason,
        "reads": request.reads,
        "expires": request.expires,
        "prompt": request.to_string(),
    })
}
