//! A well-formed `tools/call`, run and answered on the calling thread: parsed once, and serialised once.
//!
//! Anything unusual about a request leaves it to rmcp, which knows what each revision says of it.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::time::Instant;

use rmcp::ErrorData;
use rmcp::model::{
    ContentBlock, ProgressNotification, ProgressToken, ProtocolVersion, RequestId, RequestMetaObject, ResultType,
    ServerJsonRpcMessage, ServerNotification, ServerResult,
};
use serde::Deserialize;
use serde_json::{Map, Value};
use toolmoat::Call;

use super::pipe::Outbox;
use crate::mcp::calls::{Name, Ticket};
use crate::mcp::{Server, convert};

pub struct Request {
    tool: String,
    arguments: Value,
    progress: Option<ProgressToken>,
    /// It names the revision that has no handshake, whose results say what type they are.
    stateless: bool,
}

impl Request {
    /// Moves the call out of `message`. If this gives `None`, the message is unchanged.
    pub fn take(message: &mut Value, greeted: bool) -> Option<Self> {
        if message["method"] != "tools/call" {
            return None;
        }
        let params = message.get_mut("params")?.as_object_mut()?;
        let meta = params.get("_meta").map(RequestMetaObject::deserialize).transpose().ok()?.unwrap_or_default();
        let stateless = match meta.protocol_version() {
            None if greeted => false,
            Some(version) if version == ProtocolVersion::V_2026_07_28 && meta.client_capabilities().is_some() => true,
            _ => return None,
        };
        let tool = params.get("name")?.as_str()?.to_owned();
        let arguments = match params.get_mut("arguments") {
            None | Some(Value::Null) => Value::Object(Map::new()),
            Some(arguments @ Value::Object(_)) => arguments.take(),
            Some(_) => return None,
        };
        Some(Self { tool, arguments, progress: meta.get_progress_token(), stateless })
    }
}

pub fn name(request: RequestId) -> Name {
    Name { session: Vec::new(), request }
}

pub struct Direct {
    server: Arc<Server>,
    outbox: Arc<Outbox>,
    id: RequestId,
    request: Request,
    ticket: Ticket,
}

impl Direct {
    /// Enters the call before the next line is read, since that line may cancel it.
    pub fn begin(
        server: &Arc<Server>,
        outbox: &Arc<Outbox>,
        id: RequestId,
        request: Request,
    ) -> Result<Self, ErrorData> {
        let ticket = server.calls.begin(Some(name(id.clone())))?;
        Ok(Self { server: server.clone(), outbox: outbox.clone(), id, request, ticket })
    }

    pub fn run(self) {
        let Self { server, outbox, id, request, mut ticket } = self;
        let mut call = Call::new(request.tool.as_str(), request.arguments).cancel_with(&ticket.cancel);
        if let Some(token) = request.progress {
            let outbox = outbox.clone();
            call = call.on_progress(move |progress| {
                let report = ProgressNotification::new(convert::progress(&token, progress));
                outbox.send(&ServerJsonRpcMessage::notification(ServerNotification::ProgressNotification(report)));
            });
        }
        let (host, began) = (server.host.load_full(), Instant::now());
        let result = catch_unwind(AssertUnwindSafe(|| host.run_blocking(call)))
            .map_err(|_| ErrorData::internal_error("toolmoat failed inside; its stderr has the details", None))
            .and_then(|outcome| server.conclude(&host, &request.tool, began, outcome));
        match result {
            _ if !ticket.settle() => {}
            Ok(mut result) => {
                result.result_type = request.stateless.then_some(ResultType::COMPLETE);
                let text = match result.content.first_mut() {
                    Some(ContentBlock::Text(block)) => std::mem::take(&mut block.text),
                    _ => String::new(),
                };
                outbox.send_with(&ServerJsonRpcMessage::response(ServerResult::CallToolResult(result), id), &text);
            }
            Err(error) => outbox.send(&ServerJsonRpcMessage::error(error, Some(id))),
        }
    }
}
