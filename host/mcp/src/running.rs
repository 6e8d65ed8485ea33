//! A call that has been given to the host, as a series of steps: progress, questions for a person, and the outcome.
//!
//! It borrows nothing from the request that began it, since under revision 2026-07-28 a later request may finish it.

use std::sync::Arc;
use std::time::Instant;

use futures::FutureExt;
use futures::future::BoxFuture;
use rmcp::ErrorData;
use serde_json::Value;
use tokio::sync::{mpsc, oneshot};
use tokio_util::sync::CancellationToken;
use toolmoat::{Answer, ApprovalRequest, Approver, Call, Cancel, Host, Outcome, Progress};

use crate::budget::Charge;
use crate::event_loop::EventLoop;

/// Steps that wait for a slow client. Later progress reports are dropped, so that a call never waits for its client.
const MAX_STEPS: usize = 128;

pub enum Step {
    Progress(Progress),
    Question(Question),
    Ended(Box<Result<Outcome, ErrorData>>),
}

/// An approval that the call waits for. Dropping it leaves the approval to the command line.
pub struct Question {
    pub prompt: String,
    pub answer: oneshot::Sender<Answer>,
    /// Cancelled once the call waits no longer: it has its answer, the approval expired, or the call ended.
    pub over: CancellationToken,
}

/// What the client can take part in, and what its transport gave.
pub struct Options {
    pub progress: bool,
    pub elicitation: bool,
    /// Set if the call may run on this loop's own thread.
    pub event_loop: Option<Arc<EventLoop>>,
    /// That of its request, held until the call ends.
    pub charge: Option<Arc<Charge>>,
    /// The trace contexts that the request named. The last one that is well-formed counts.
    pub traceparents: Vec<String>,
}

pub struct RunningCall {
    pub host: Host,
    pub tool: String,
    pub began: Instant,
    pub cancel: Cancel,
    outcome: BoxFuture<'static, Result<Outcome, ErrorData>>,
    /// An outcome that waits for the steps before it.
    ended: Option<Result<Outcome, ErrorData>>,
    steps: mpsc::Receiver<Step>,
    _charge: Option<Arc<Charge>>,
}

impl RunningCall {
    /// The call starts with the first [`next`](Self::next). If it has to wait for its turn, `current` then gives its host.
    pub fn new(
        host: Host,
        tool: String,
        arguments: Value,
        options: Options,
        current: impl FnOnce(&Cancel) -> Host + Send + Sync + 'static,
    ) -> Self {
        let (cancel, (sender, steps)) = (Cancel::new(), mpsc::channel(MAX_STEPS));
        let its_cancel = cancel.clone();
        let mut call =
            Call::new(tool.as_str(), arguments).cancel_with(&cancel).after_waiting(move || current(&its_cancel));
        call = options.traceparents.iter().fold(call.over_mcp(), |call, parent| call.traceparent(parent));
        if options.elicitation {
            call = call.approver(AskClient(sender.clone()));
        }
        if options.progress {
            call = call.on_progress(move |progress| drop(sender.try_send(Step::Progress(progress))));
        }
        let outcome = run(host.clone(), call, options.event_loop).boxed();
        Self { host, tool, began: Instant::now(), cancel, outcome, ended: None, steps, _charge: options.charge }
    }

    /// The next step. It must not be called again after [`Step::Ended`].
    pub async fn next(&mut self) -> Step {
        let outcome = match self.ended.take() {
            Some(outcome) => outcome,
            None => tokio::select! {
                biased;
                outcome = &mut self.outcome => outcome,
                Some(step) = self.steps.recv() => return step,
            },
        };
        let Ok(step) = self.steps.try_recv() else { return Step::Ended(Box::new(outcome)) };
        self.ended = Some(outcome);
        step
    }
}

async fn run(host: Host, call: Call, event_loop: Option<Arc<EventLoop>>) -> Result<Outcome, ErrorData> {
    let Some(event_loop) = event_loop else { return Ok(host.run(call).await) };
    let outcome = event_loop.run_blocking(move || host.run_blocking(call)).await;
    outcome.ok_or_else(|| ErrorData::internal_error("toolmoat failed inside; its stderr has the details", None))
}

struct AskClient(mpsc::Sender<Step>);

impl Approver for AskClient {
    fn approve(&self, request: ApprovalRequest) -> BoxFuture<'static, Answer> {
        let (steps, over, (answer, answered)) = (self.0.clone(), CancellationToken::new(), oneshot::channel());
        Box::pin(async move {
            let _over_on_drop = over.clone().drop_guard();
            _ = steps.send(Step::Question(Question { prompt: request.to_string(), answer, over })).await;
            answered.await.unwrap_or(Answer::Later)
        })
    }

    fn channel(&self) -> &str {
        "elicitation"
    }
}
