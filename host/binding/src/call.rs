//! A call whose approver, functions and listener are in another language.

use std::sync::Arc;

use serde::Deserialize;
use serde_json::{Value, json};
use tokio::sync::oneshot;
use toolmoat::{Answer, ApprovalRequest, Call, FunctionContext, Progress};

use crate::describe;
use crate::question::Question;

/// The way from the host's threads to the code that waits for a call. Neither method may wait for that code.
pub trait Caller: Send + Sync + 'static {
    /// Hands over a call to a function, or a request for approval.
    fn ask(&self, question: Question);

    /// Hands over a report of progress.
    fn report(&self, progress: Progress);
}

/// What the caller wants of one call.
#[derive(Deserialize)]
pub struct CallOptions {
    /// It listens for progress.
    pub progress: bool,
    /// It has an approver, which answers `true`, `false`, or `null` for later.
    pub approver: bool,
    /// The span that the call belongs to.
    pub traceparent: Option<String>,
}

/// A call with `arguments` as a model wrote them.
pub fn call(tool: String, arguments: &str, options: CallOptions, caller: Arc<dyn Caller>) -> Call {
    let mut call = Call::new(tool, parse_arguments(arguments)).data(Arc::new(caller.clone()));
    if let Some(parent) = options.traceparent {
        call = call.traceparent(&parent);
    }
    if options.progress {
        let caller = caller.clone();
        call = call.on_progress(move |progress| caller.report(progress));
    }
    if options.approver {
        call = call.approver(move |request: ApprovalRequest| {
            let answer = ask(&*caller, &describe::approval(&request), None);
            async move {
                match answer.await {
                    Ok(Value::Bool(true)) => Answer::Approve,
                    Ok(Value::Null) => Answer::Later,
                    _ => Answer::Reject,
                }
            }
        });
    }
    call
}

/// Text that is not JSON becomes a string. That fails the tool's schema, which is an outcome and is logged.
pub(crate) fn parse_arguments(text: &str) -> Value {
    if text.trim().is_empty() { json!({}) } else { text.parse().unwrap_or_else(|_| text.into()) }
}

/// The receiver fails if the caller drops the question.
pub(crate) fn ask(caller: &dyn Caller, content: &Value, context: Option<FunctionContext>) -> oneshot::Receiver<Value> {
    let (reply, answer) = oneshot::channel();
    caller.ask(Question::new(content, context, move |value| _ = reply.send(value)));
    answer
}
