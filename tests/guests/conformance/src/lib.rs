//! The tools that the MCP conformance suite calls by name, and two more for the tests of the MCP server.

use std::time::Duration;

use exports::toolmoat::tool::tools::{Content, Definition, Failure, FailureKind, Guest, Image, Manifest, Output};
use serde_json::{Value, json};
use toolmoat::tool::context;

wit_bindgen::generate!({ path: "../../../wit", world: "tool" });

/// One red pixel.
const PNG: &[u8] = b"\x89PNG\x0d\x0a\x1a\x0a\0\0\0\x0dIHDR\0\0\0\x01\0\0\0\x01\x08\x02\0\0\0\x90wS\xde\
    \0\0\0\x0cIDATx\x9cc\xf8\xcf\xc0\0\0\x03\x01\x01\0\xc9\xfe\x92\xef\0\0\0\0IEND\xaeB\x60\x82";
/// A WAV header with no samples, in base64.
const WAV: &str = "UklGRiQAAABXQVZFZm10IBAAAAABAAEAQB8AAEAfAAABAAgAZGF0YQAAAAA=";

const TOOLS: &[(&str, &str)] = &[
    ("test_simple_text", "Returns text."),
    ("test_image_content", "Returns an image."),
    ("test_audio_content", "Returns audio."),
    ("test_embedded_resource", "Returns a resource."),
    ("test_multiple_content_types", "Returns text, an image and a resource."),
    ("test_error_handling", "Always fails."),
    ("test_tool_with_progress", "Reports its progress three times."),
    ("test_logging_tool", "Logs a message."),
    ("test_custom_headers", "Has a parameter that is mirrored in a header."),
    ("json_schema_2020_12_tool", "Tool with JSON Schema 2020-12 features"),
    ("unknown_block", "Returns a block of a type that the protocol lacks."),
    ("wait", "Reports that it has begun, sleeps for `ms` milliseconds, and returns that number."),
];

struct Conformance;

impl Guest for Conformance {
    fn describe() -> Manifest {
        let define = |&(name, description): &(&str, &str)| Definition {
            name: name.to_owned(),
            description: description.to_owned(),
            input_schema: input_schema(name).to_string(),
            output_schema: (name == "wait").then(|| input_schema(name).to_string()),
            read_only: true,
            destructive: false,
            extra: None,
        };
        Manifest { tools: TOOLS.iter().map(define).collect(), extra: None }
    }

    fn call(name: String, arguments: String) -> Result<Output, Failure> {
        let text = |text: &str| Content::Text(text.to_owned());
        let content = match name.as_str() {
            "test_simple_text" => vec![text("This is a simple text response for testing.")],
            "test_image_content" => vec![image()],
            "test_audio_content" => vec![other(json!({ "type": "audio", "mimeType": "audio/wav", "data": WAV }))],
            "test_embedded_resource" => vec![resource()],
            "test_multiple_content_types" => vec![text("Three kinds of content:"), image(), resource()],
            "test_tool_with_progress" => {
                for done in [0.0, 50.0, 100.0] {
                    context::progress(done, Some(100.0), None);
                    std::thread::sleep(Duration::from_millis(50));
                }
                vec![text("done")]
            }
            "test_custom_headers" | "json_schema_2020_12_tool" => vec![text(&arguments)],
            "test_logging_tool" => {
                context::log(context::Level::Info, "for the operator");
                vec![text("logged")]
            }
            "unknown_block" => vec![other(json!({ "type": "audio", "data": 7 }))],
            "wait" => return Ok(wait(arguments)),
            _ => {
                let message = "This tool intentionally returns an error for testing".to_owned();
                return Err(Failure { kind: FailureKind::Failed, message, extra: None });
            }
        };
        Ok(Output { content, structured: None, extra: None })
    }
}

fn wait(arguments: String) -> Output {
    let ms = serde_json::from_str::<Value>(&arguments).ok().and_then(|arguments| arguments["ms"].as_u64());
    context::progress(1.0, None, Some("begun"));
    std::thread::sleep(Duration::from_millis(ms.unwrap_or(0)));
    Output { content: Vec::new(), structured: Some(arguments), extra: None }
}

fn input_schema(tool: &str) -> Value {
    match tool {
        "wait" => json!({ "type": "object", "properties": { "ms": { "type": "integer" } }, "required": ["ms"] }),
        "test_custom_headers" => {
            json!({ "type": "object", "properties": { "region": { "type": "string", "x-mcp-header": "Region" } } })
        }
        "json_schema_2020_12_tool" => contact_schema(),
        _ => json!({ "type": "object", "properties": {} }),
    }
}

/// The keywords that the suite expects to find unchanged in the list of tools.
fn contact_schema() -> Value {
    let text = json!({ "type": "string" });
    json!({
        "$schema": "https://json-schema.org/draft/2020-12/schema",
        "type": "object",
        "$defs": {
            "address": { "$anchor": "addressDef", "type": "object", "properties": { "street": text, "city": text } },
        },
        "properties": {
            "name": text,
            "address": { "$ref": "#/$defs/address" },
            "contactMethod": { "type": "string", "enum": ["phone", "email"] },
            "phone": text,
            "email": text,
        },
        "allOf": [{ "anyOf": [{ "required": ["phone"] }, { "required": ["email"] }] }],
        "if": { "properties": { "contactMethod": { "const": "phone" } }, "required": ["contactMethod"] },
        "then": { "required": ["phone"] },
        "else": { "required": ["email"] },
        "additionalProperties": false,
    })
}

fn image() -> Content {
    Content::Image(Image { media_type: "image/png".to_owned(), data: PNG.to_vec() })
}

fn resource() -> Content {
    let resource = json!({ "uri": "test://embedded-resource", "mimeType": "text/plain", "text": "An embedded text." });
    other(json!({ "type": "resource", "resource": resource }))
}

fn other(block: Value) -> Content {
    Content::Other(block.to_string())
}

export!(Conformance);
