//! What rmcp asks of a server. It owns the life cycle of every protocol revision; this lists and calls the tools.

use std::pin::pin;
use std::sync::Arc;
use std::time::Instant;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, InitializeRequestParams, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};
use serde_json::Value;
use tokio::sync::mpsc;
use toolmoat::{Call, Cancel, Host, Outcome};

use crate::calls::{self, RequestName};
use crate::convert;
use crate::event_loop::EventLoop;
use crate::server::Server;

/// Progress reports that wait for a slow client. Later ones are dropped, so that a call never waits for its client.
const PROGRESS_QUEUE: usize = 128;
/// Open `subscriptions/listen` requests.
const MAX_LISTENERS: usize = 1024;

const INSTRUCTIONS: &str = "These tools run under a policy that the operator set and that no call can change. \
Paths are relative to the workspace root. A result that starts with `denied` will be denied again: read what it \
offers instead, or ask the user. `[REDACTED:kind]` stands for a credential that was withheld.";

/// What the stdio transport attaches to a call, whose entry it holds until the reply is queued.
#[derive(Clone)]
pub struct StdioCall {
    pub cancel: Cancel,
    /// Set if no other call is in flight, so that this one may run on the thread that read it.
    pub event_loop: Option<Arc<EventLoop>>,
}

#[derive(Clone)]
pub struct Handler(pub Arc<Server>);

impl ServerHandler for Handler {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().enable_tool_list_changed().build())
            .with_server_info(Implementation::new("toolmoat", env!("CARGO_PKG_VERSION")))
            .with_instructions(INSTRUCTIONS)
    }

    async fn initialize(
        &self,
        request: InitializeRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<InitializeResult, ErrorData> {
        let mut result = self.negotiate_initialize(&request)?;
        if http_head(&context).is_some() {
            // Revisions with a handshake hear of changes on a session's own stream, and no session is kept.
            result.capabilities = ServerCapabilities::builder().enable_tools().build();
        }
        Ok(result)
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        _context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if request.and_then(|request| request.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("the list has one page; ask without a cursor", None));
        }
        Ok(ListToolsResult::with_all_items(self.0.catalog.load().list()))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.0.catalog.load().find(name)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (server, began) = (&self.0, Instant::now());
        let entry;
        let (cancel, event_loop) = match context.extensions.get::<StdioCall>() {
            Some(call) => (&call.cancel, call.event_loop.as_deref()),
            None => {
                let session = http_head(&context).and_then(|head| calls::session(&head.headers));
                entry =
                    server.calls.begin(session.map(|session| RequestName { session, request: context.id.clone() }))?;
                (&entry.cancel, None)
            }
        };

        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let mut call = Call::new(request.name.as_ref(), arguments).cancel_with(cancel);
        let (reporter, mut reports) = mpsc::channel(PROGRESS_QUEUE);
        if let Some(token) = context.meta.get_progress_token() {
            call = call.on_progress(move |progress| drop(reporter.try_send(convert::progress(&token, progress))));
        }

        let host = server.catalog.load().host.clone();
        // A report is written before the next step, so that none can follow the reply.
        let send = |report| context.ct.run_until_cancelled(context.peer.notify_progress(report));
        let mut running = pin!(run(&host, call, event_loop));
        let outcome = loop {
            tokio::select! {
                biased;
                outcome = &mut running => break outcome,
                Some(report) = reports.recv() => drop(send(report).await),
                () = context.ct.cancelled() => {
                    cancel.cancel();
                    break running.await;
                }
            }
        };
        let result = server.finish_call(&host, &request.name, began, outcome?);
        while let Ok(report) = reports.try_recv() {
            send(report).await;
        }
        result.map(Into::into)
    }

    fn accepted_subscription_filter(&self, requested: &SubscriptionFilter) -> Option<SubscriptionFilter> {
        // rmcp narrows this to the capabilities above.
        Some(requested.clone())
    }

    async fn listen(&self, context: SubscriptionContext) -> Result<(), ErrorData> {
        let mut reloaded = self.0.reloaded.subscribe();
        if self.0.reloaded.receiver_count() > MAX_LISTENERS {
            let message = format!("limit: {MAX_LISTENERS} subscriptions are open; close one first");
            return Err(ErrorData::internal_error(message, None));
        }
        loop {
            tokio::select! {
                // This fails where the client did not ask for these, and then there is nothing to tell it.
                Ok(()) = reloaded.changed() => drop(context.sink().notify_tool_list_changed().await),
                () = context.cancelled() => return Ok(()),
                () = self.0.closing.cancelled() => return Ok(()),
            }
        }
    }
}

async fn run(host: &Host, call: Call, event_loop: Option<&EventLoop>) -> Result<Outcome, ErrorData> {
    let Some(event_loop) = event_loop else { return Ok(host.run(call).await) };
    let host = host.clone();
    let outcome = event_loop.run_blocking(move || host.run_blocking(call)).await;
    outcome.ok_or_else(|| ErrorData::internal_error("toolmoat failed inside; its stderr has the details", None))
}

/// The head of the HTTP request that carried a message. `None` on stdio.
fn http_head(context: &RequestContext<RoleServer>) -> Option<&http::request::Parts> {
    context.extensions.get()
}
