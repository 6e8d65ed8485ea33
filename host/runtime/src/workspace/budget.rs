//! What one call may use up: open handles and bytes written.

use std::sync::Arc;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;

use super::fault::{Fault, Result};
use super::view::View;

#[derive(Default)]
pub(super) struct Spent {
    handles: AtomicU64,
    bytes: AtomicU64,
    /// Bytes of old contents that are held in order to undo a write.
    pub(super) kept: AtomicU64,
}

impl Spent {
    /// A number that grows whenever the call writes.
    pub(super) fn writes(&self) -> u64 {
        self.bytes.load(Relaxed)
    }
}

/// One of the call's open handles, given back when it is dropped.
pub(super) struct Slot {
    pub(super) view: Arc<View>,
}

impl Drop for Slot {
    fn drop(&mut self) {
        self.view.spent.handles.fetch_sub(1, Relaxed);
    }
}

/// Adds `amount` to `counter` if that keeps it within `most`.
pub(super) fn take(counter: &AtomicU64, amount: u64, most: u64) -> bool {
    counter.fetch_update(Relaxed, Relaxed, |used| used.checked_add(amount).filter(|&total| total <= most)).is_ok()
}

impl View {
    pub(super) fn slot(self: &Arc<Self>) -> Result<Slot> {
        let most = self.scope.limits().handles;
        if !take(&self.spent.handles, 1, most) {
            return Err(self.limit(format!("a call may hold {most} files and directories open (limit `handles`)")));
        }
        Ok(Slot { view: self.clone() })
    }

    pub(super) fn charge_bytes(&self, bytes: u64) -> Result<()> {
        let most = self.scope.limits().write;
        if !take(&self.spent.bytes, bytes, most) {
            return Err(self.limit(format!("a call may write {most} bytes to the workspace (limit `write`)")));
        }
        Ok(())
    }

    pub(super) fn limit(&self, text: String) -> Fault {
        self.scope.spent(text.clone());
        Fault::Limit(text)
    }
}
