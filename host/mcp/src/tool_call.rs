//! The answer to one `tools/call` request: start or resume its call, and carry each of its steps to the client.

use std::sync::Arc;
use std::time::Duration;

use rmcp::model::{CallToolRequestParams, CallToolResponse, InputRequest, InputRequiredResult, ServerRequest};
use rmcp::service::RequestContext;
use rmcp::{ErrorData, RoleServer};
use serde_json::{Value, json};
use tokio_util::sync::CancellationToken;
use toolmoat::{Cancel, Host};

use crate::budget::Charge;
use crate::calls::{self, RequestName, Session};
use crate::elicitation::{self, APPROVE};
use crate::event_loop::EventLoop;
use crate::holder::Holder;
use crate::parked::ParkedCall;
use crate::running::{Options, Question, RunningCall, Step};
use crate::server::Server;
use crate::{client, convert};

/// How often a call that is held back looks whether the replies before it have been read.
const BACKLOG_POLL: Duration = Duration::from_millis(10);

type Context = RequestContext<RoleServer>;

/// What the stdio transport attaches to a call, whose entry it holds until the reply is queued.
#[derive(Clone)]
pub struct StdioCall {
    pub cancel: CancellationToken,
    /// Set if no other call is in flight, so that this one may run on the thread that read it.
    pub event_loop: Option<Arc<EventLoop>>,
    pub charge: Arc<Charge>,
}

pub async fn answer(
    server: &Arc<Server>,
    request: CallToolRequestParams,
    context: &Context,
) -> Result<CallToolResponse, ErrorData> {
    let entry;
    let conversation = client::conversation(context);
    let (cancelled, event_loop, charge) = match context.extensions.get::<StdioCall>() {
        Some(call) => (&call.cancel, call.event_loop.clone(), Some(call.charge.clone())),
        None => {
            let session = client::http_head(context).and_then(|head| calls::session(&head.headers));
            let session = session.map(|id| Session { conversation: conversation.clone(), id });
            let name = session.map(|session| RequestName { session, request: context.id.clone() });
            entry = server.calls.begin_in(conversation.clone(), name)?;
            (&entry.cancel, None, client::http_head(context).and_then(|head| head.extensions.get().cloned()))
        }
    };
    let (tool, arguments) = (request.name.into_owned(), Value::Object(request.arguments.unwrap_or_default()));
    let (call, to_repeat) = if let Some(handle) = &request.request_state {
        let ParkedCall { call, question, .. } =
            server.parked.resume(handle, conversation.as_deref(), &tool, &arguments)?;
        if let Some(result) = request.input_responses.as_ref().and_then(|results| results.get(APPROVE)) {
            _ = question.answer.send(elicitation::answer(result));
        }
        (call, Some(arguments))
    } else {
        if server.budget.is_backed_up() {
            return Err(ErrorData::internal_error("limit: too many replies are still unread; try again shortly", None));
        }
        let (progress, elicitation) = (context.meta.get_progress_token().is_some(), client::shows_forms(context));
        let to_repeat = (elicitation && !client::has_handshake(context)).then(|| arguments.clone());
        let holder = client::holder(context).cloned();
        let host = holder.as_ref().map_or_else(|| server.catalog.load().host.clone(), |holder| holder.host.clone());
        let traceparents = client::traceparents(context);
        let (options, server) = (Options { progress, elicitation, event_loop, charge, traceparents }, server.clone());
        let current = move |cancel: &Cancel| host_after_waiting(&server, holder.as_deref(), cancel);
        (RunningCall::new(host, tool, arguments, options, current), to_repeat)
    };
    let cancel = call.cancel.clone();
    let forward_cancellation = async {
        context.ct.run_until_cancelled(cancelled.cancelled()).await;
        cancel.cancel();
        std::future::pending().await
    };
    tokio::select! {
        biased;
        never = forward_cancellation => never,
        response = follow(server, call, to_repeat, context) => response,
    }
}

/// Holds a call whose turn has come until there is room for its reply, and gives the host that is in force by then.
fn host_after_waiting(server: &Server, holder: Option<&Holder>, cancel: &Cancel) -> Host {
    while server.budget.is_backed_up() && !cancel.is_cancelled() {
        std::thread::sleep(BACKLOG_POLL);
    }
    let Some(holder) = holder else { return server.catalog.load().host.clone() };
    holder.current_host(server).unwrap_or_else(|error| {
        // The new policy has no place for this conversation, and the call must not run under the old one.
        server.warn(&error);
        cancel.cancel();
        holder.host.clone()
    })
}

/// Each step is written before the next is taken, so that no progress report can follow the reply.
///
/// `to_repeat` holds the call's arguments if the client answers a question by repeating the call.
async fn follow(
    server: &Arc<Server>,
    mut call: RunningCall,
    mut to_repeat: Option<Value>,
    context: &Context,
) -> Result<CallToolResponse, ErrorData> {
    loop {
        match call.next().await {
            Step::Progress(progress) => {
                if let Some(token) = context.meta.get_progress_token() {
                    let report = convert::progress(&token, progress);
                    context.ct.run_until_cancelled(context.peer.notify_progress(report)).await;
                }
            }
            Step::Question(question) if question.over.is_cancelled() => {}
            Step::Question(question) => match to_repeat.take() {
                Some(arguments) => {
                    let conversation = client::conversation(context);
                    return park(server, ParkedCall { conversation, call, arguments, question });
                }
                None => drop(context.ct.run_until_cancelled(ask(question, context)).await),
            },
            Step::Ended(outcome) => return server.finish_call(&call, (*outcome)?).map(Into::into),
        }
    }
}

/// Sends the form as a request of the server's own. If the client fails it, the command line is left to approve.
async fn ask(question: Question, context: &Context) {
    let request = ServerRequest::ElicitRequest(elicitation::form(question.prompt));
    if let Ok(result) = client::request(context, request, &question.over).await {
        _ = question.answer.send(elicitation::answer(&json!(result)));
    }
}

/// Gives the form as the request's result, and keeps the call until the client repeats it.
fn park(server: &Arc<Server>, mut parked: ParkedCall) -> Result<CallToolResponse, ErrorData> {
    let begun =
        client::random_id().and_then(|handle| Ok((handle, server.calls.begin_in(parked.conversation.clone(), None)?)));
    let (handle, entry) = begun.inspect_err(|_| parked.call.cancel.cancel())?;
    let form = InputRequest::Elicitation(elicitation::form(std::mem::take(&mut parked.question.prompt)));
    let result = InputRequiredResult::new(Some([(APPROVE.to_owned(), form)].into()), Some(handle.clone()));
    let (server, over) = (server.clone(), parked.question.over.clone());
    server.parked.insert(handle.clone(), parked);
    tokio::spawn(async move {
        // A server that is closing takes no request, so the call could not be repeated.
        server.closing.run_until_cancelled(entry.cancel.run_until_cancelled(over.cancelled())).await;
        if let Some(parked) = server.parked.remove(&handle) {
            abandon(&server, parked).await;
        }
        drop(entry);
    });
    Ok(result.into())
}

/// Ends a call that no request waits for.
async fn abandon(server: &Server, ParkedCall { mut call, question, .. }: ParkedCall) {
    if !question.over.is_cancelled() {
        call.cancel.cancel();
    }
    loop {
        if let Step::Ended(outcome) = call.next().await {
            return drop(outcome.map(|outcome| server.finish_call(&call, outcome)));
        }
    }
}
