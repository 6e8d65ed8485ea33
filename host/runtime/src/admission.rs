//! Bounds how many calls run and how many wait, and shares both among tenants.
//!
//! A tenant can start a call only if it uses fewer slots than remain free, and the queue works the same way. One busy
//! tenant thus takes half of the slots and two take a third each, which leaves room for a newcomer.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::oneshot;
use toolmoat_core::context::Abort;
use toolmoat_core::outcome::LimitKind;

/// `None` is the host itself, which may take every slot.
pub(crate) type TenantId = Option<Arc<str>>;

pub(crate) struct Admission(Mutex<Queue>);

struct Queue {
    running: Slots,
    waiting: Slots,
    queue: VecDeque<(TenantId, oneshot::Sender<Slot>)>,
}

struct Slots {
    free: usize,
    held: HashMap<Arc<str>, usize>,
}

/// Permission for one call to run. Dropping it frees the slot.
pub(crate) struct Slot {
    pub(crate) admission: Arc<Admission>,
    pub(crate) tenant: TenantId,
}

pub(crate) enum Admitted {
    Now(Slot),
    Later(oneshot::Receiver<Slot>),
}

impl Admission {
    pub(crate) fn new(running: usize, waiting: usize) -> Arc<Self> {
        let slots = |free| Slots { free, held: HashMap::new() };
        Arc::new(Self(Mutex::new(Queue { running: slots(running), waiting: slots(waiting), queue: VecDeque::new() })))
    }

    pub(crate) fn enter(self: &Arc<Self>, tenant: &TenantId) -> Result<Admitted, Abort> {
        let mut state = self.0.lock();
        if state.running.take(tenant) {
            return Ok(Admitted::Now(Slot { admission: self.clone(), tenant: tenant.clone() }));
        }
        if !state.waiting.take(tenant) {
            state.drop_cancelled();
            if !state.waiting.take(tenant) {
                return Err(Abort::limit(LimitKind::Busy, "too many calls are running and waiting; try again shortly"));
            }
        }
        let (sender, receiver) = oneshot::channel();
        state.queue.push_back((tenant.clone(), sender));
        Ok(Admitted::Later(receiver))
    }
}

impl Queue {
    fn drop_cancelled(&mut self) {
        self.queue.retain(|(tenant, sender)| {
            let left = sender.is_closed();
            if left {
                self.waiting.give_back(tenant);
            }
            !left
        });
    }

    /// Moves the first waiting call that may run to a running slot.
    fn next(&mut self) -> Option<(TenantId, oneshot::Sender<Slot>)> {
        let index = self.queue.iter().position(|(tenant, _)| self.running.take(tenant))?;
        self.queue.remove(index).inspect(|(tenant, _)| self.waiting.give_back(tenant))
    }
}

impl Slots {
    fn take(&mut self, tenant: &TenantId) -> bool {
        let held = tenant.as_ref().and_then(|id| self.held.get(id)).copied().unwrap_or(0);
        if held >= self.free {
            return false;
        }
        self.free -= 1;
        if let Some(id) = tenant {
            self.held.insert(id.clone(), held + 1);
        }
        true
    }

    fn give_back(&mut self, tenant: &TenantId) {
        self.free += 1;
        if let Some(id) = tenant
            && let Some(held @ 2..) = self.held.remove(id)
        {
            self.held.insert(id.clone(), held - 1);
        }
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        let mut state = self.admission.0.lock();
        state.running.give_back(&self.tenant);
        // Without this, handing a slot to each of many cancelled calls would recurse as deep as the queue.
        state.drop_cancelled();
        let admitted: Vec<_> = std::iter::from_fn(|| state.next()).collect();
        drop(state);
        for (tenant, sender) in admitted {
            _ = sender.send(Slot { admission: self.admission.clone(), tenant });
        }
    }
}
