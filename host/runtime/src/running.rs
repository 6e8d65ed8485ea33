//! [`Running`]: the slot of a call, which it gives up while a person is asked and then queues for again.

use std::sync::Arc;

use parking_lot::Mutex;
use toolmoat_core::context::{Abort, CallContext, POLL_INTERVAL, RunningSlot};

use crate::admission::{Admission, Admitted, Slot, TenantId};

/// Permission for one call to run. Dropping it frees the slot.
pub(crate) struct Running {
    admission: Arc<Admission>,
    tenant: TenantId,
    slot: Mutex<Option<Slot>>,
}

impl Running {
    pub(crate) fn new(slot: Slot, context: &CallContext) -> Arc<Self> {
        let (admission, tenant) = (slot.admission.clone(), slot.tenant.clone());
        let running = Arc::new(Self { admission, tenant, slot: Mutex::new(Some(slot)) });
        context.runs_in(Arc::<Self>::downgrade(&running));
        running
    }
}

impl RunningSlot for Running {
    fn release(&self) {
        let slot = self.slot.lock().take();
        drop(slot);
    }

    /// A full queue does not turn the call away, since a person has just approved it. Its `timeout` bounds the wait.
    fn reacquire(&self, context: &CallContext) -> Result<(), Abort> {
        if self.slot.lock().is_some() {
            return Ok(());
        }
        let slot = loop {
            context.check()?;
            match self.admission.enter(&self.tenant) {
                Ok(Admitted::Now(slot)) => break slot,
                Ok(Admitted::Later(slot)) => break context.block_on(slot)?.map_err(|_| Abort::Cancelled)?,
                Err(_) => std::thread::sleep(POLL_INTERVAL),
            }
        };
        // Another request of the call may have begun to ask meanwhile, and will queue again when it is answered.
        let mut held = self.slot.lock();
        if !context.clock().is_stopped() {
            held.get_or_insert(slot);
        }
        Ok(())
    }
}
