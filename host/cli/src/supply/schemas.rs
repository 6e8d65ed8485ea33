//! Finds what the OpenAI and Anthropic APIs refuse in the schema of a tool's arguments. They refuse the whole request,
//! so one such tool stops every other.
//!
//! The host itself loads no tool whose name they would refuse, or whose arguments are not an object.

use serde::Serialize;
use serde_json::Value;
use toolmoat_lock::Tools;

/// Problems that are reported for one tool.
const MAX_PROBLEMS: usize = 5;
/// Characters in the name of an argument that the Anthropic API takes.
const MAX_NAME: usize = 64;
/// Characters that a message shows of a name or a place.
const SHOWN: usize = 100;

/// Keywords that hold a schema or a list of them.
const NESTED: &[&str] = &[
    "additionalProperties",
    "allOf",
    "anyOf",
    "contains",
    "else",
    "if",
    "items",
    "not",
    "oneOf",
    "prefixItems",
    "then",
];
/// Keywords that hold schemas by name.
const NAMED: &[&str] = &["$defs", "definitions", "dependentSchemas", "patternProperties", "properties"];

const BOTH: &str = "the OpenAI and Anthropic APIs refuse";
const OPENAI: &str = "the OpenAI API refuses";
const ANTHROPIC: &str = "the Anthropic API refuses";

/// One reason why an API refuses a tool.
#[derive(Serialize)]
pub struct Problem<'a> {
    pub tool: &'a str,
    pub message: String,
    /// What its author has to change.
    pub fix: &'static str,
}

/// The problems of `tools`, which are in the form of a lock file.
pub fn problems(tools: &Tools) -> Vec<Problem<'_>> {
    let mut all = Vec::new();
    for (tool, definition) in tools {
        let mut check = Check { tool, found: Vec::new() };
        check.root(&definition["input_schema"]);
        check.arrays(&definition["input_schema"], "");
        all.extend(check.found);
    }
    all
}

struct Check<'a> {
    tool: &'a str,
    found: Vec<Problem<'a>>,
}

impl Check<'_> {
    fn add(&mut self, who: &str, what: &str, fix: &'static str) {
        if self.found.len() < MAX_PROBLEMS {
            let message = format!("{who} the schema of {}, which {what}", self.tool);
            self.found.push(Problem { tool: self.tool, message, fix });
        }
    }

    fn root(&mut self, schema: &Value) {
        for (keyword, who) in [("oneOf", BOTH), ("anyOf", BOTH), ("allOf", BOTH), ("enum", OPENAI), ("not", OPENAI)] {
            if schema.get(keyword).is_some() {
                self.add(
                    who,
                    &format!("has `{keyword}` at its root"),
                    "move it into a property, or check it in the tool",
                );
            }
        }
        let Some(properties) = schema["properties"].as_object() else {
            return self.add(OPENAI, "has no `properties`", "add `properties`, even if it is empty");
        };
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"_.-".contains(&byte);
        for name in
            properties.keys().filter(|name| !(1..=MAX_NAME).contains(&name.len()) || !name.bytes().all(is_plain))
        {
            let what = format!("has an argument called {:?}", shorten(name));
            self.add(ANTHROPIC, &what, "rename it with 1 to 64 ASCII letters, digits, `_`, `.` and `-`");
        }
    }

    /// Looks at each array in `schema`, which stands at `place`. The JSON parser has bounded its depth.
    fn arrays(&mut self, schema: &Value, place: &str) {
        let Some(keywords) = schema.as_object() else { return };
        let kind = &schema["type"];
        let is_array = kind == "array" || kind.as_array().is_some_and(|kinds| kinds.iter().any(|it| it == "array"));
        if schema["items"].is_array() {
            let what = format!("has a list as `items` at {place:?}");
            self.add(BOTH, &what, "put the list in `prefixItems`, and give `items` one schema");
        } else if is_array && schema["items"].is_null() {
            self.add(OPENAI, &format!("has an array with no `items` at {place:?}"), "add `items`, which may be `{}`");
        }
        for (keyword, value) in keywords {
            let mut enter =
                |step: &str, inner: &Value| self.arrays(inner, shorten(&format!("{place}/{keyword}{step}")));
            match value {
                Value::Object(named) if NAMED.contains(&keyword.as_str()) => {
                    named.iter().for_each(|(name, inner)| enter(&format!("/{name}"), inner));
                }
                _ if !NESTED.contains(&keyword.as_str()) => {}
                Value::Array(list) => {
                    list.iter().enumerate().for_each(|(index, inner)| enter(&format!("/{index}"), inner))
                }
                inner => enter("", inner),
            }
        }
    }
}

fn shorten(text: &str) -> &str {
    &text[..text.floor_char_boundary(SHOWN)]
}
