//! What one call may use up in the workspace: open handles, bytes written, and memory for undoing writes.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::error::{FsError, Result};
use crate::context::CallContext;
use crate::outcome::LimitKind;

/// Bytes of old contents that one call keeps in order to undo writes.
const MAX_KEPT: u64 = 32 << 20;

pub(super) struct Budget {
    context: Arc<CallContext>,
    handles: Arc<AtomicU64>,
    written: AtomicU64,
    kept: AtomicU64,
}

/// One of the call's open handles, given back when it is dropped.
pub struct HandleSlot(Arc<AtomicU64>);

impl Drop for HandleSlot {
    fn drop(&mut self) {
        self.0.fetch_sub(1, Relaxed);
    }
}

impl Budget {
    pub(super) fn new(context: Arc<CallContext>) -> Self {
        Self { context, handles: Arc::default(), written: AtomicU64::new(0), kept: AtomicU64::new(0) }
    }

    pub(super) fn handle(&self) -> Result<HandleSlot> {
        let most = self.context.limits().handles;
        if !take(&self.handles, 1, most) {
            let message = format!("a call may hold {most} files and directories open (limit `handles`)");
            return Err(self.exceeded(LimitKind::Handles, message));
        }
        Ok(HandleSlot(self.handles.clone()))
    }

    pub(super) fn charge_write(&self, bytes: u64) -> Result<()> {
        let most = self.context.limits().write;
        if !take(&self.written, bytes, most) {
            let message = format!("a call may write {most} bytes to the workspace (limit `write`)");
            return Err(self.exceeded(LimitKind::Write, message));
        }
        Ok(())
    }

    pub(super) fn written(&self) -> u64 {
        self.written.load(Relaxed)
    }

    /// Whether there is room to keep `bytes` of a file's old contents.
    pub(super) fn keep(&self, bytes: u64) -> bool {
        take(&self.kept, bytes, MAX_KEPT)
    }

    pub(super) fn exceeded(&self, kind: LimitKind, message: String) -> FsError {
        self.context.note_limit(kind, message.clone());
        FsError::Limit(message)
    }
}

/// Adds `amount` to `counter` if that keeps it within `most`.
fn take(counter: &AtomicU64, amount: u64, most: u64) -> bool {
    counter.fetch_update(Relaxed, Relaxed, |used| used.checked_add(amount).filter(|&total| total <= most)).is_ok()
}
