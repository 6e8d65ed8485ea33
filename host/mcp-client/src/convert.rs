//! From the protocol's tools and results to the host's.

use std::collections::HashMap;

use base64::Engine;
use rmcp::model::{CallToolResult, ContentBlock, Tool};
use serde_json::{Value, json};
use toolmoat_component::{Definition, LeftOut, Manifest};
use toolmoat_core::outcome::FailureKind;
use toolmoat_core::reply::{Block, CallError, ToolOutput};
use toolmoat_redact::Redactor;

/// A server's tools.
pub struct Listing {
    pub manifest: Manifest,
    /// From the name that the host gives each tool to the server's own.
    pub names: HashMap<String, String>,
}

/// A tool that breaks the rules for definitions is left out, so that it does not cost the operator the others.
pub fn listing(mut tools: Vec<Tool>, redactor: &Redactor) -> Result<Listing, String> {
    // A name that needs no change wins a clash, whatever the server's order.
    tools.sort_by_key(|tool| !Definition::is_valid_name(&tool.name));
    let (mut definitions, mut left_out, mut names) = (Vec::new(), Vec::new(), HashMap::new());
    for tool in tools {
        // A server can put what it has read into a definition, which goes to the model and into the lock file.
        if redactor.redact_json(json!(tool)).count() > 0 {
            let export = redactor.redact(&*tool.name).cut(100).into_string();
            left_out.push(LeftOut { export, reason: "has a credential in its definition".to_owned() });
            continue;
        }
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
    fn a_tool_with_a_credential_anywhere_in_its_definition_is_left_out() {
        let key = ["AKIA", "T4MB7XQ2", "L6ZC3VRN"].concat();
        let tools = [("a", "plain"), ("b", &key)]
            .map(|(name, text)| json!({ "name": name, "inputSchema": { "type": "object", "description": text } }));
        let listed = listing(serde_json::from_value(json!(tools)).unwrap(), &Redactor::builtin()).unwrap();
        assert_eq!(Vec::from_iter(listed.names.keys()), ["a"]);
    }

    #[test]
    fn names_are_made_plain_and_a_tool_that_does_not_fit_is_left_out() {
        let tools = [("a-b", "object"), ("a_b", "object"), ("c.d", "object"), ("é", "object"), ("list", "array")];
        let tools = tools.map(|(name, kind)| json!({ "name": name, "inputSchema": { "type": kind } }));
        let Listing { manifest, names } =
            listing(serde_json::from_value(json!(tools)).unwrap(), &Redactor::builtin()).unwrap();
        assert_eq!(json!(names).as_object(), json!({ "a_b": "a_b", "c_d": "c.d" }).as_object());
        assert_eq!(Vec::from_iter(manifest.left_out.iter().map(|tool| &tool.export)), ["list", "a-b", "é"]);
    }
}
