//! A tool as a model sees it.

use std::sync::Arc;

use serde_json::{Value, json};
use toolmoat_component::Definition;

use crate::strict;

/// One tool that a policy exposes.
#[derive(Clone)]
pub struct Tool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) open_world: bool,
    pub(crate) output_limit: u64,
    pub(crate) definition: Arc<Definition>,
}

impl Tool {
    /// The name to call it by. It matches `[A-Za-z0-9_]{1,48}`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// A name for people to read.
    pub fn title(&self) -> Option<&str> {
        self.definition.title.as_deref()
    }

    /// What it does, followed by the commands or URLs that it was granted.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its arguments.
    pub fn input_schema(&self) -> &Value {
        &self.definition.input_schema
    }

    /// The form of [`input_schema`](Self::input_schema) that OpenAI's strict mode takes, if it has one. Every built-in
    /// tool does. A call accepts arguments in either form.
    pub fn strict_input_schema(&self) -> Option<Value> {
        strict::schema(self.input_schema())
    }

    /// The JSON Schema of its structured result.
    pub fn output_schema(&self) -> Option<&Value> {
        self.definition.output_schema.as_deref()
    }

    /// Its author says that it changes nothing. The policy alone decides what it can do.
    pub fn read_only(&self) -> bool {
        self.definition.read_only
    }

    /// Its author says that it may delete or overwrite something.
    pub fn destructive(&self) -> bool {
        self.definition.destructive
    }

    /// Its author says that a repeated call has no further effect.
    pub fn idempotent(&self) -> bool {
        self.definition.idempotent
    }

    /// The policy lets it reach the network.
    pub fn open_world(&self) -> bool {
        self.open_world
    }

    /// The bytes of text at which its results are cut: the `output` limit of its table.
    pub fn output_limit(&self) -> u64 {
        self.output_limit
    }

    /// Checks a structured result against the [output schema](Self::output_schema), if there is one.
    pub fn validate_output(&self, structured: Option<&Value>) -> Result<(), String> {
        self.definition.check_output(structured)
    }

    /// Whether a structured result might no longer fit its schema with one more key.
    pub(crate) fn has_closed_output_schema(&self) -> bool {
        const CLOSING: [&str; 8] = [
            "additionalProperties",
            "unevaluatedProperties",
            "propertyNames",
            "maxProperties",
            "$ref",
            "allOf",
            "anyOf",
            "oneOf",
        ];
        self.output_schema()
            .is_some_and(|schema| CLOSING.iter().any(|key| schema.get(key).is_some_and(|it| it != true)))
    }

    /// An element of `tools` in an OpenAI Chat Completions request.
    pub fn to_openai(&self) -> Value {
        let function = json!({ "name": self.name, "description": self.description, "parameters": self.input_schema() });
        json!({ "type": "function", "function": function })
    }

    /// Like [`to_openai`](Self::to_openai), in strict mode if the schema allows it.
    pub fn to_openai_strict(&self) -> Value {
        let mut tool = self.to_openai();
        if let Some(strict) = self.strict_input_schema() {
            tool["function"]["parameters"] = strict;
            tool["function"]["strict"] = true.into();
        }
        tool
    }

    /// An element of `tools` in an OpenAI Responses request, in strict mode if the schema allows it.
    pub fn to_openai_responses(&self) -> Value {
        let strict = self.strict_input_schema();
        json!({
            "type": "function",
            "name": self.name,
            "description": self.description,
            "parameters": strict.as_ref().unwrap_or(self.input_schema()),
            "strict": strict.is_some(),
        })
    }

    /// An element of `tools` in an Anthropic Messages request.
    pub fn to_anthropic(&self) -> Value {
        json!({ "name": self.name, "description": self.description, "input_schema": self.input_schema() })
    }
}

impl std::fmt::Debug for Tool {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Tool").field("name", &self.name).finish_non_exhaustive()
    }
}
