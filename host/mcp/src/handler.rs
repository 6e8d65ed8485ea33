//! What rmcp asks of a server. It owns the life cycle of every protocol revision; this lists and calls the tools.

use std::sync::Arc;

use rmcp::model::{
    CallToolRequestParams, CallToolResponse, Implementation, InitializeRequestParams, InitializeResult,
    ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, SubscriptionFilter, Tool,
};
use rmcp::service::{RequestContext, SubscriptionContext};
use rmcp::{ErrorData, RoleServer, ServerHandler};

use crate::server::Server;
use crate::{client, convert, tool_call};

/// Open `subscriptions/listen` requests.
const MAX_LISTENERS: usize = 1024;

const INSTRUCTIONS: &str = "These tools run under a policy that the operator set and that no call can change. \
Paths are relative to the workspace root. A result that starts with `denied` will be denied again unless a person approves it: \
read what it offers instead, or ask the user. `[REDACTED:kind]` stands for a credential that was withheld.";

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
        if client::http_head(&context).is_some() {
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
        Ok(ListToolsResult::with_all_items(match client::holder(&context) {
            // A description names what is granted, with the conversation's variables filled in.
            Some(holder) => holder.host.tools().iter().map(convert::tool).collect(),
            None => self.0.catalog.load().list(),
        }))
    }

    fn get_tool(&self, name: &str) -> Option<Tool> {
        self.0.catalog.load().find(name)
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        tool_call::answer(&self.0, request, &context).await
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
