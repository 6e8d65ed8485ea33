//! From the protocol's tools and results to the host's.

use std::collections::HashMap;

use base64::Engine;
use rmcp::model::{CallToolResult, ContentBlock, Tool};
use serde_json::{Value, json};
use toolmoat_component::{Definition, LeftOut, Manifest};
use toolmoat_core::outcome::FailureKind;
use toolmoat_core::reply::{Block, CallError, ToolOutput};

/// A server's tools.
pub struct Listing {
    pub manifest: Manifest,
    /// From the name that the host gives each tool to the server's own.
    pub names: HashMap<String, String>,
}

/// A tool that breaks the rules for definitions is left out, so that it does not cost the operator the others.
pub fn listing(mut tools: Vec<Tool>) -> Result<Listing, String> {
    // A name that needs no change wins a clash, whatever the server's order.
    tools.sort_by_key(|tool| !Definition::is_valid_name(&tool.name));
    let (mut definitions, mut left_out, mut names) = (Vec::new(), Vec::new(), HashMap::new());
    for tool in tools {
        let (own_name, definition) = (tool.name.to_string(), definition(tool));
        let clash = || Err(format!("would have the name of another, {}", definition.name));
        match if names.contains_key(&definition.name) { clash() } else { definition.check() } {
            Ok(()) => {
                names.insert(definition.name.clone(), own_name);
                definitions.push(definition);
            }
            Err(reason) => left_out.push(LeftOut { export: own_name.chars().take(100).collect(), reason }),
        }
    }
    Ok(Listing { manifest: Manifest { left_out, ..Manifest::new(definitions, None)? }, names })
}

fn definition(tool: Tool) -> Definition {
    let mut definition = Definition::new(tool.name.replace(['-', '.', '/'], "_"), json!(tool.input_schema));
    let hints = tool.annotations.unwrap_or_default();
    definition.title = tool.title.or(hints.title);
    definition.description = tool.description.unwrap_or_default().into_owned();
    definition.output_schema = tool.output_schema.map(|schema| json!(schema).into());
    definition.read_only = hints.read_only_hint.unwrap_or(false);
    definition.destructive = !definition.read_only && hints.destructive_hint.unwrap_or(true);
    definition.idempotent = hints.idempotent_hint.unwrap_or(false);
    definition
}

pub fn output(result: CallToolResult) -> Result<ToolOutput, CallError> {
    if result.is_error == Some(true) {
        let texts = Vec::from_iter(result.content.iter().filter_map(|block| Some(block.as_text()?.text.as_str())));
        return Err(CallError::Tool(FailureKind::ToolFailed, texts.join("\n")));
    }
    let content = result.content.into_iter().map(block).collect::<Result<_, _>>()?;
    let structured = result.structured_content.filter(Value::is_object).map(|value| value.to_string());
    Ok(ToolOutput { content, structured, ..ToolOutput::default() })
}

fn block(block: ContentBlock) -> Result<Block, CallError> {
    Ok(match block {
        ContentBlock::Text(block) => Block::Text(block.text),
        ContentBlock::Image(image) => {
            let data = base64::engine::general_purpose::STANDARD.decode(image.data).map_err(|_| {
                CallError::Host(FailureKind::InvalidResult, "the server returned an image that is not base64".into())
            })?;
            Block::Image { media_type: image.mime_type, data }
        }
        other => Block::Other(json!(other).to_string()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn names_are_made_plain_and_a_tool_that_does_not_fit_is_left_out() {
        let tools = [("a-b", "object"), ("a_b", "object"), ("c.d", "object"), ("é", "object"), ("list", "array")];
        let tools = tools.map(|(name, kind)| json!({ "name": name, "inputSchema": { "type": kind } }));
        let Listing { manifest, names } = listing(serde_json::from_value(json!(tools)).unwrap()).unwrap();
        assert_eq!(json!(names).as_object(), json!({ "a_b": "a_b", "c_d": "c.d" }).as_object());
        assert_eq!(Vec::from_iter(manifest.left_out.iter().map(|tool| &tool.export)), ["list", "a-b", "é"]);
    }
}
