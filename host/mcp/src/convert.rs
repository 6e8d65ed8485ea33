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

/// The key in a tool's `_meta` for the size up to which Claude Code shows a result. It saves a larger one to a file,
/// which no tool of ours may read.
const RESULT_SIZE: &str = "anthropic/maxResultSizeChars";
/// The most that Claude Code accepts there.
const MAX_RESULT_SIZE: u64 = 500_000;
/// Stands in for a result with no content, since some model APIs refuse an empty block of text.
const EMPTY: &str = "[The result is empty.]";

/// A tool as `tools/list` shows it.
pub fn definition(listed: &toolmoat::Tool) -> Value {
    json!(tool(listed))
}

pub fn tool(tool: &toolmoat::Tool) -> Tool {
    let mut listed = Tool::new(tool.name().to_owned(), tool.description().to_owned(), schema(tool.input_schema()));
    listed.title = tool.title().map(str::to_owned);
    listed.output_schema = tool.output_schema().map(schema);
    // Notes come on top of the limit, and JSON may double the length of a structured result.
    let size = (2 * tool.output_limit() + 4096).min(MAX_RESULT_SIZE);
    listed.meta = Some(MetaObject(JsonObject::from_iter([(RESULT_SIZE.to_owned(), size.into())])));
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
    let is_shown = |content: &Content| !matches!(content, Content::Text(text) if text.is_empty());
    let mut content: Vec<_> = outcome.content.into_iter().filter(is_shown).map(block).collect();
    if content.is_empty() {
        content.push(ContentBlock::text(EMPTY));
    }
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
