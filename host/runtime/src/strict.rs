//! A tool's schema in the subset that OpenAI's strict mode takes.
//!
//! Strict mode wants every field required and every object closed. So an optional field becomes one that may be
//! `null`, and a map becomes a list of `name` and `value` pairs. The check of a call's arguments undoes both.

use serde_json::{Map, Value, json};

/// Objects and lists inside one another. Strict mode takes no more.
const MAX_DEPTH: usize = 10;

/// Keywords that are passed on as they are.
const KEPT: &[&str] = &[
    "const",
    "description",
    "enum",
    "exclusiveMaximum",
    "exclusiveMinimum",
    "maxItems",
    "maximum",
    "minItems",
    "minimum",
    "multipleOf",
    "type",
];
/// Keywords that give a value a shape which has no strict form here. Any other is left to the host's own check.
const UNSUPPORTED: &[&str] = &["$ref", "allOf", "anyOf", "if", "oneOf", "patternProperties", "prefixItems"];

/// The strict form of the schema of a tool's arguments, if it has one.
pub(crate) fn schema(schema: &Value) -> Option<Value> {
    convert(schema, 0).filter(|strict| strict["type"] == "object")
}

fn convert(schema: &Value, depth: usize) -> Option<Value> {
    let fields = schema.as_object().filter(|fields| fields.contains_key("type") && depth < MAX_DEPTH)?;
    if UNSUPPORTED.iter().any(|key| fields.contains_key(*key)) {
        return None;
    }
    let kept = fields.iter().filter(|(key, _)| KEPT.contains(&key.as_str()));
    let mut strict: Value = kept.map(|(key, value)| (key.clone(), value.clone())).collect();
    let mut types = types(schema);
    if types.contains(&json!("array")) {
        strict["items"] = convert(&schema["items"], depth + 1)?;
    }
    let Some(object) = types.iter().position(|each| each == "object") else { return Some(strict) };
    let (named, others) = (schema["properties"].as_object(), &schema["additionalProperties"]);
    match (named, others) {
        (None, Value::Object(_)) if !types.contains(&json!("array")) => {
            types[object] = json!("array");
            strict["type"] = if types.len() == 1 { json!("array") } else { types.into() };
            let pair = json!({
                "type": "object",
                "properties": { "name": { "type": "string" }, "value": others },
                "required": ["name", "value"],
            });
            strict["items"] = convert(&pair, depth + 1)?;
        }
        (Some(_), Value::Null) | (_, Value::Bool(false)) => {
            let mut properties = Map::new();
            for (name, own) in named.into_iter().flatten() {
                let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
                let own = convert(own, depth + 1)?;
                properties.insert(name.clone(), if required { own } else { nullable(own)? });
            }
            strict["required"] = properties.keys().cloned().collect();
            strict["properties"] = properties.into();
            strict["additionalProperties"] = false.into();
        }
        _ => return None,
    }
    Some(strict)
}

fn types(schema: &Value) -> Vec<Value> {
    schema["type"].as_array().cloned().unwrap_or_else(|| vec![schema["type"].clone()])
}

fn nullable(mut schema: Value) -> Option<Value> {
    let mut types = types(&schema);
    if !types.contains(&json!("null")) {
        types.push(json!("null"));
        schema["type"] = types.into();
        if let Some(Value::Array(choices)) = schema.get_mut("enum") {
            choices.push(Value::Null);
        }
    }
    schema.get("const").is_none().then_some(schema)
}
