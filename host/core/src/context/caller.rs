//! What ties a running call to its caller: cancellation and progress.

use std::any::Any;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

/// The caller's side of one call.
#[derive(Clone, Default)]
pub struct Caller {
    /// Stops the call.
    pub cancel: Option<Cancel>,
    /// Hears of the tool's progress.
    pub on_progress: Option<Arc<dyn Fn(Progress) + Send + Sync>>,
    /// Also stops the call. A call that moved to a reloaded host is cancelled by this when its future is dropped.
    pub(super) dropped: Option<Cancel>,
    /// Passed on to the embedder's own functions.
    pub data: Option<Arc<dyn Any + Send + Sync>>,
}

/// Stops calls from another thread or task. Cancelling one clone cancels them all.
#[derive(Debug, Clone, Default)]
pub struct Cancel(Arc<AtomicBool>);

impl Cancel {
    /// One that is not cancelled yet.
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
