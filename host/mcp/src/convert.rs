//! From the host's types to the protocol's.

use std::sync::Arc;

use rmcp::model::{
    CallToolResult, ContentBlock, JsonObject, MetaObject, ProgressNotificationParam, ProgressToken, Tool,
    ToolAnnotations,
};
use serde::Deserialize;
use serde_json::{Value, json};
use toolmoat::{Content, Outcome, Progress, Status};

/// The key in a result's `_meta` for the id that its call has in the audit log.
const CALL_ID: &str = "toolmoat/call_id";

/// A tool as `tools/list` shows it.
pub fn definition(listed: &toolmoat::Tool) -> Value {
    json!(tool(listed))
}

pub fn tool(tool: &toolmoat::Tool) -> Tool {
    let mut listed = Tool::new(tool.name().to_owned(), tool.description().to_owned(), schema(tool.input_schema()));
    listed.title = tool.title().map(str::to_owned);
    listed.output_schema = tool.output_schema().map(schema);
    listed.with_annotations(annotations(tool))
}

fn annotations(tool: &toolmoat::Tool) -> ToolAnnotations {
    ToolAnnotations::from_raw(
        tool.title().map(str::to_owned),
        Some(tool.read_only()),
        Some(tool.destructive()),
        Some(tool.idempotent()),
        Some(tool.open_world()),
    )
}

fn schema(schema: &Value) -> Arc<JsonObject> {
    Arc::new(schema.as_object().cloned().unwrap_or_default())
}

/// The model's part of an outcome. Fixes, hints and the tool's log are the operator's, and stay behind.
pub fn result(outcome: Outcome) -> CallToolResult {
    let content = outcome.content.into_iter().map(block).collect();
    let mut result =
        if outcome.status == Status::Ok { CallToolResult::success(content) } else { CallToolResult::error(content) };
    result.structured_content = outcome.structured;
    result.meta = Some(MetaObject(JsonObject::from_iter([(CALL_ID.to_owned(), outcome.call_id.into())])));
    result
}

/// A block that the protocol does not know becomes text, since a strict client would reject the whole reply for it.
fn block(content: Content) -> ContentBlock {
    if let Content::Text(text) = content {
        return ContentBlock::text(text);
    }
    let value = json!(content);
    ContentBlock::deserialize(&value).unwrap_or_else(|_| ContentBlock::text(value.to_string()))
}

pub fn progress(token: &ProgressToken, progress: Progress) -> ProgressNotificationParam {
    let mut report = ProgressNotificationParam::new(token.clone(), progress.done);
    report.total = progress.total;
    report.message = progress.message;
    report
}
