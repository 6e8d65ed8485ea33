//! The host's values as JSON. Each field is named here, so that a new one in Rust cannot break a package.

use serde_json::{Value, json};
use toolmoat::{ApprovalRequest, ConversationInfo, Tool};

/// A tool's definition.
pub fn tool(tool: &Tool) -> Value {
    json!({
        "name": tool.name(),
        "title": tool.title(),
        "description": tool.description(),
        "input_schema": tool.input_schema(),
        "strict_input_schema": tool.strict_input_schema(),
        "output_schema": tool.output_schema(),
        "read_only": tool.read_only(),
        "destructive": tool.destructive(),
        "idempotent": tool.idempotent(),
        "open_world": tool.open_world(),
    })
}

/// A request for approval, with the whole question as `prompt`.
pub fn approval(request: &ApprovalRequest) -> Value {
    json!({
        "id": request.id,
        "conversation": request.conversation,
        "tenant": request.tenant,
        "tool": request.tool,
        "call_id": request.call_id,
        "capability": request.capability,
        "target": request.target,
        "detail": request.detail,
        "reason": request.reason,
        "reads": request.reads,
        "expires": request.expires,
        "prompt": request.to_string(),
    })
}

/// A stored conversation.
pub fn conversation(info: &ConversationInfo) -> Value {
    json!({ "name": info.name, "tenant": info.tenant, "vars": info.vars, "labels": info.labels, "reads": info.reads })
}
