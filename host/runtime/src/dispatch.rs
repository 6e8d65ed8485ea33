//! Finds a call a slot among the running calls, and a thread.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::oneshot;
use toolmoat_core::context::{Abort, CallContext, POLL_INTERVAL};
use toolmoat_core::gate::Gate;
use toolmoat_core::outcome::Outcome;
use toolmoat_core::reply;

use crate::admission::{Admitted, Slot};
use crate::conversation::Session;
use crate::instance::Instance;
use crate::request::Call;
use crate::running::Running;
use crate::{call, worker_pool};

/// Runs a call on one of the host's threads.
pub(crate) async fn run(session: &Session, call: Call) -> Outcome {
    let (instance, gate) = (session.instance.clone(), session.gate(&call.tool, call.caller, call.approver));
    let _cancel_on_drop = CancelOnDrop(gate.context().clone());
    let (reply, outcome) = oneshot::channel();
    let (service, admitted) = (instance.service.clone(), instance.service.admission.enter(&instance.tenant));
    let job = Job { instance, gate: gate.clone(), tool: call.tool, arguments: call.arguments };
    match admitted {
        Ok(Admitted::Now(slot)) => job.hand_off(Ok(slot), reply),
        Err(abort) => job.hand_off(Err(abort), reply),
        // In a task of its own, so that a call which is dropped while it waits is still logged.
        Ok(Admitted::Later(slot)) => drop(service.background.spawn(async move {
            let slot = wait(job.gate.context(), slot).await;
            job.hand_off(slot, reply);
        })),
    }
    outcome.await.unwrap_or_else(|_| reply::conclude(&gate, Err(call::host_failed()), Value::Null, ""))
}

/// Runs a call on this thread.
pub(crate) fn run_blocking(session: &Session, call: Call) -> Outcome {
    let (instance, gate) = (&session.instance, session.gate(&call.tool, call.caller, call.approver));
    let slot = instance.service.admission.enter(&instance.tenant).and_then(|admitted| match admitted {
        Admitted::Now(slot) => Ok(slot),
        Admitted::Later(slot) => gate.context().block_on(slot)?.map_err(|_| Abort::Cancelled),
    });
    call::run(instance, &gate, &slot.map(|slot| Running::new(slot, gate.context())), &call.tool, call.arguments)
}

/// A call on its way to another thread.
struct Job {
    instance: Arc<Instance>,
    gate: Arc<Gate>,
    tool: String,
    arguments: Value,
}

impl Job {
    fn hand_off(self, slot: Result<Slot, Abort>, reply: oneshot::Sender<Outcome>) {
        let (background, admitted) = (self.instance.service.background, slot.is_ok());
        let slot = slot.map(|slot| Running::new(slot, self.gate.context()));
        let work = move || (call::run(&self.instance, &self.gate, &slot, &self.tool, self.arguments), slot);
        let deliver = move |(outcome, slot)| {
            drop(slot);
            _ = reply.send(outcome);
        };
        if admitted {
            worker_pool::run(background, work, deliver);
        } else {
            // Nothing bounds how many are turned away, so they queue for the runtime's threads.
            background.spawn_blocking(move || deliver(work()));
        }
    }
}

/// Cancels a call whose future is dropped.
struct CancelOnDrop(Arc<CallContext>);

impl Drop for CancelOnDrop {
    fn drop(&mut self) {
        self.0.abandon();
    }
}

async fn wait(context: &CallContext, mut slot: oneshot::Receiver<Slot>) -> Result<Slot, Abort> {
    loop {
        context.check()?;
        if let Ok(slot) = tokio::time::timeout(4 * POLL_INTERVAL, &mut slot).await {
            return slot.map_err(|_| Abort::Cancelled);
        }
    }
}
