//! Finds a call a slot among the running calls, and a thread.

use std::sync::Arc;

use serde_json::Value;
use tokio::sync::oneshot;
use toolmoat_core::context::{Abort, CallContext, POLL_INTERVAL};
use toolmoat_core::conversation::Approver;
use toolmoat_core::gate::Gate;
use toolmoat_core::outcome::Outcome;
use toolmoat_core::reply;

use crate::admission::{Admitted, Slot};
use crate::conversation::Session;
use crate::instance::Instance;
use crate::request::{Call, ChooseSession};
use crate::running::Running;
use crate::trace::CallSpan;
use crate::{call, worker_pool};

/// Runs a call on one of the host's threads.
pub(crate) async fn run(session: &Session, call: Call) -> Outcome {
    let job = Job::new(session, call);
    let (service, gate) = (job.instance.service.clone(), job.gate.clone());
    let _cancel_on_drop = CancelOnDrop(gate.context().clone());
    let (reply, outcome) = oneshot::channel();
    match service.admission.enter(&job.instance.tenant) {
        Ok(Admitted::Now(slot)) => job.hand_off(Ok(slot), false, reply),
        Err(abort) => job.hand_off(Err(abort), false, reply),
        // In a task of its own, so that a call which is dropped while it waits is still logged.
        Ok(Admitted::Later(slot)) => drop(service.background.spawn(async move {
            let slot = wait(job.gate.context(), slot).await;
            job.hand_off(slot, true, reply);
        })),
    }
    outcome.await.unwrap_or_else(|_| reply::conclude(&gate, Err(call::host_failed()), Value::Null, ""))
}

/// Runs a call on this thread.
pub(crate) fn run_blocking(session: &Session, call: Call) -> Outcome {
    let job = Job::new(session, call);
    let admitted = job.instance.service.admission.enter(&job.instance.tenant);
    let waited = matches!(admitted, Ok(Admitted::Later(_)));
    let slot = admitted.and_then(|admitted| match admitted {
        Admitted::Now(slot) => Ok(slot),
        Admitted::Later(slot) => job.gate.context().block_on(slot)?.map_err(|_| Abort::Cancelled),
    });
    job.run(slot, waited).0
}

/// A call that has not started.
struct Job {
    instance: Arc<Instance>,
    gate: Arc<Gate>,
    tool: String,
    arguments: Value,
    approver: Option<Arc<dyn Approver>>,
    after_waiting: Option<ChooseSession>,
    span: Option<CallSpan>,
}

impl Job {
    fn new(session: &Session, Call { tool, arguments, caller, approver, after_waiting, origin }: Call) -> Self {
        let gate = session.gate(&tool, caller, approver.clone());
        let span = CallSpan::start(origin);
        Self { instance: session.instance.clone(), gate, tool, arguments, approver, after_waiting, span }
    }

    /// Gives the slot back beside the outcome.
    fn run(mut self, slot: Result<Slot, Abort>, waited: bool) -> (Outcome, Result<Arc<Running>, Abort>) {
        let current = self.after_waiting.filter(|_| waited && slot.is_ok()).map(|choose| choose());
        if let Some(session) = current.filter(|session| !Arc::ptr_eq(&session.instance, &self.instance)) {
            self.gate = session.gate(&self.tool, self.gate.context().caller_of_successor(), self.approver);
            self.instance = session.instance.clone();
        }
        let slot = slot.map(|slot| Running::new(slot, self.gate.context()));
        self.span.iter().for_each(|span| span.watch(&self.gate));
        let outcome = call::run(&self.instance, &self.gate, &slot, &self.tool, self.arguments);
        if let Some(span) = self.span {
            span.end(&self.gate, self.instance.catalog.route(&self.tool).map(|route| route.tool.name()), &outcome);
        }
        (outcome, slot)
    }

    fn hand_off(self, slot: Result<Slot, Abort>, waited: bool, reply: oneshot::Sender<Outcome>) {
        let (background, admitted) = (self.instance.service.background, slot.is_ok());
        let work = move || self.run(slot, waited);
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
