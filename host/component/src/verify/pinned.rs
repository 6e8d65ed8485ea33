//! What a lock file records of a component's tools.

use std::collections::BTreeMap;

use serde::Serialize;
use serde_json::Value;
use toolmoat_lock::{Digest, Tools};

use crate::lazy::Lazy;
use crate::manifest::{Definition, Manifest, Need};

/// What a lock file records of a tool: all that a model or a client is told. Defaults are left out, so that a field
/// added later changes no earlier pin.
#[derive(Serialize)]
struct Pinned<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a str>,
    description: &'a str,
    input_schema: &'a Lazy<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<&'a Lazy<Value>>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hints: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    needs: Vec<Need>,
}

impl<'a> Pinned<'a> {
    fn new(tool: &'a Definition) -> Self {
        let hints = [(tool.read_only, "read_only"), (tool.destructive, "destructive"), (tool.idempotent, "idempotent")];
        Self {
            title: tool.title.as_deref(),
            description: &tool.description,
            input_schema: &tool.input_schema,
            output_schema: tool.output_schema.as_ref(),
            hints: hints.into_iter().filter_map(|(holds, hint)| holds.then_some(hint)).collect(),
            needs: tool.needs.iter().copied().filter(|need| *need != Need::Unknown).collect(),
        }
    }
}

/// The tools of `manifest`, as a lock file records them.
pub fn tools(manifest: &Manifest) -> Tools {
    manifest.tools.iter().map(|tool| (tool.name.clone(), serde_json::json!(Pinned::new(tool)))).collect()
}

/// Of [`tools`] as compact JSON, with no schema parsed. Tools whose keys stand in another order have another digest.
pub fn digest_of_tools(manifest: &Manifest) -> Option<Digest> {
    let borrowed: BTreeMap<_, _> = manifest.tools.iter().map(|tool| (&tool.name, Pinned::new(tool))).collect();
    serde_json::to_vec(&borrowed).ok().map(|json| Digest::of(&json))
}

/// The manifest that [`tools`] was made from. The error says what is wrong with a pin that was edited.
pub(super) fn manifest(tools: Tools) -> Result<Manifest, String> {
    let define = |(name, mut pinned): (String, Value)| {
        let mut take = |key: &str| pinned.get_mut(key).map(Value::take);
        let hints = take("hints").unwrap_or_default();
        let has = |hint: &str| hints.as_array().is_some_and(|hints| hints.iter().any(|it| it == hint));
        let text = |value: Value| value.as_str().map(str::to_owned);
        Definition {
            title: take("title").and_then(text),
            description: take("description").and_then(text).unwrap_or_default(),
            output_schema: take("output_schema").map(Lazy::from),
            read_only: has("read_only"),
            destructive: has("destructive"),
            idempotent: has("idempotent"),
            ..Definition::new(name, take("input_schema").unwrap_or_default())
        }
    };
    Manifest::new(tools.into_iter().map(define).collect(), None)
}
