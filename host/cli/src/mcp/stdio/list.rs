//! Writes the list of tools with each schema as the host holds it. rmcp's types would have all of them parsed and
//! copied first, which with hundreds of tools takes longer than the rest of a start.

use rmcp::model::{JsonRpcResponse, ServerJsonRpcMessage, ServerResult, ToolAnnotations};
use serde::Serialize;
use serde_json::{Value, json};
use toolmoat::{Host, Tool};

use crate::mcp::convert;

/// `message` with the tools of `host`, if it is a list of tools, which the handler leaves empty on this transport.
pub fn filled<'a>(message: &'a ServerJsonRpcMessage, host: &'a Host) -> Option<impl Serialize> {
    #[derive(Serialize)]
    struct Filled<T> {
        #[serde(flatten)]
        rest: Value,
        tools: Vec<T>,
    }
    let ServerJsonRpcMessage::Response(response) = message else { return None };
    let ServerResult::ListToolsResult(empty) = &response.result else { return None };
    let mut rest = json!(empty);
    rest.as_object_mut()?.remove("tools");
    let result = Filled { rest, tools: host.tools().iter().map(listed).collect() };
    Some(JsonRpcResponse { jsonrpc: response.jsonrpc, id: response.id.clone(), result })
}

/// The same JSON as [`convert::tool`] gives.
fn listed(tool: &Tool) -> impl Serialize {
    #[derive(Serialize)]
    #[serde(rename_all = "camelCase")]
    struct Listed<'a, Schema> {
        name: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        title: Option<&'a str>,
        description: &'a str,
        input_schema: Schema,
        #[serde(skip_serializing_if = "Option::is_none")]
        output_schema: Option<Schema>,
        annotations: ToolAnnotations,
    }
    let (input_schema, output_schema) = toolmoat::internal::schemas(tool);
    let (name, title, description) = (tool.name(), tool.title(), tool.description());
    Listed { name, title, description, input_schema, output_schema, annotations: convert::annotations(tool) }
}
