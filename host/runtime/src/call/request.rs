//! A call as the embedder describes it.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use serde_json::Value;

pub(super) type Listener = Box<dyn Fn(Progress) + Send + Sync>;

/// A call with options, for [`Host::run`](crate::Host::run).
pub struct Call {
    pub(crate) tool: String,
    pub(crate) arguments: Value,
    pub(super) listener: Option<Listener>,
    pub(super) cancel: Option<Cancel>,
}

impl Call {
    /// `arguments` is a JSON object, or `null` for none.
    pub fn new(tool: impl Into<String>, arguments: Value) -> Self {
        Self { tool: tool.into(), arguments, listener: None, cancel: None }
    }

    /// Hears of the tool's progress, at most 100 times a second. It runs on the call's thread, and should not block.
    #[must_use]
    pub fn on_progress(mut self, listener: impl Fn(Progress) + Send + Sync + 'static) -> Self {
        self.listener = Some(Box::new(listener));
        self
    }

    /// Lets `cancel` stop this call.
    #[must_use]
    pub fn cancel_with(mut self, cancel: &Cancel) -> Self {
        self.cancel = Some(cancel.clone());
        self
    }
}

/// Stops calls from another thread or task. Its clones are the same switch.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// A switch that has not been thrown.
    pub fn new() -> Self {
        Self::default()
    }

    /// Ends each call that was given this, with the status `error`. What the calls already changed stays changed.
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }

    /// Whether [`cancel`](Self::cancel) has been called.
    pub fn is_cancelled(&self) -> bool {
        self.0.load(Ordering::Relaxed)
    }
}

/// How far a call has come.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub struct Progress {
    /// Grows from each report to the next.
    pub done: f64,
    /// What `done` will be at the end, if the tool knows.
    pub total: Option<f64>,
    /// Redacted.
    pub message: Option<String>,
}
