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
use toolmoat::Call;

use super::calls::Name;
use super::{Server, convert, http};

/// Progress reports that wait for a slow client. Later ones are dropped, so that a call never waits for its client.
const PROGRESS_QUEUE: usize = 128;
/// Open `subscriptions/listen` requests.
const MAX_LISTENERS: usize = 1024;

const INSTRUCTIONS: &str = "These tools run under a policy that the operator set and that no call can change. \
Paths are relative to the workspace root. A result that starts with `denied` will be denied again: read what it \
offers instead, or ask the user. `[REDACTED:kind]` stands for a credential that was withheld.";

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
        if is_over_http(&context) {
            // Revisions with a handshake hear of changes on a session's own stream, and no session is kept.
            result.capabilities = ServerCapabilities::builder().enable_tools().build();
        }
        Ok(result)
    }

    async fn list_tools(
        &self,
        request: Option<PaginatedRequestParams>,
        context: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        if request.and_then(|request| request.cursor).is_some_and(|cursor| !cursor.is_empty()) {
            return Err(ErrorData::invalid_params("the list has one page; ask without a cursor", None));
        }
        if !is_over_http(&context) {
            // `stdio::list` fills it in.
            return Ok(ListToolsResult::default());
        }
        Ok(ListToolsResult::with_all_items(self.0.host.load().tools().iter().map(convert::tool).collect()))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.0.host.load().tools().iter().find(|tool| tool.name() == name).map(convert::tool)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let (server, began) = (&self.0, Instant::now());
        let session = context.extensions.get::<::http::request::Parts>().and_then(|head| http::session(&head.headers));
        let ticket = server.calls.begin(session.map(|session| Name { session, request: context.id.clone() }))?;

        let arguments = Value::Object(request.arguments.unwrap_or_default());
        let mut call = Call::new(request.name.as_ref(), arguments).cancel_with(&ticket.cancel);
        let (reporter, mut reports) = mpsc::channel(PROGRESS_QUEUE);
        if let Some(token) = context.meta.get_progress_token() {
            call = call.on_progress(move |progress| drop(reporter.try_send(convert::progress(&token, progress))));
        }

        let host = server.host.load_full();
        let relay = async {
            while let Some(report) = reports.recv().await {
                _ = context.peer.notify_progress(report).await;
            }
        };
        let until_abandoned = async {
            context.ct.run_until_cancelled(relay).await;
            context.ct.cancelled().await;
        };
        let mut running = pin!(host.run(call));
        let outcome = tokio::select! {
            outcome = &mut running => outcome,
            () = until_abandoned => {
                ticket.cancel.cancel();
                running.await
            }
        };
        let result = server.conclude(&host, &request.name, began, outcome);
        while let Ok(report) = reports.try_recv() {
            context.ct.run_until_cancelled(context.peer.notify_progress(report)).await;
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

fn is_over_http(context: &RequestContext<RoleServer>) -> bool {
    context.extensions.get::<::http::request::Parts>().is_some()
}
