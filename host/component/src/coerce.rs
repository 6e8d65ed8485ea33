//! Mends the slips that models commonly make in arguments, where the schema leaves no doubt of what was meant.

use serde_json::{Map, Value};

/// The longest string that is parsed as JSON. Parsed, it can take thirty times as much memory.
const MAX_PARSED: usize = 4 << 20;

/// Changes `value` towards `schema`, whose references have been unfolded. What still does not fit is refused later.
pub(crate) fn coerce(schema: &Value, value: &mut Value) {
    let schema = if value.is_null() { schema } else { without_null(schema) };
    match value {
        Value::String(text) if !allows(schema, "string") && !schema["type"].is_null() && text.len() <= MAX_PARSED => {
            if let Some(parsed) = parse(text.trim()).filter(|parsed| is_of_type(schema, parsed)) {
                *value = parsed;
                coerce(schema, value);
            }
        }
        Value::Number(number) if number.is_f64() && allows(schema, "integer") => {
            if let Some(whole) = number.as_f64().filter(|it| it.fract() == 0.0 && it.abs() < 2f64.powi(53)) {
                *value = Value::from(whole as i64);
            }
        }
        Value::Array(list)
            if allows(schema, "object") && !allows(schema, "array") && schema["additionalProperties"].is_object() =>
        {
            let pair = |pair: &Value| {
                pair.as_object().filter(|fields| fields.len() == 2)?;
                Some((pair["name"].as_str()?.to_owned(), pair.get("value")?.clone()))
            };
            // A repeated name is left to fail the check, so that no value is lost in silence.
            if let Some(map) = list.iter().map(pair).collect::<Option<Map<_, _>>>().filter(|it| it.len() == list.len())
            {
                *value = Value::Object(map);
                coerce(schema, value);
            }
        }
        Value::Array(list) => {
            for (index, item) in list.iter_mut().enumerate() {
                coerce(schema["prefixItems"].get(index).unwrap_or(&schema["items"]), item);
            }
        }
        Value::Object(fields) if schema.is_object() => fields.retain(|name, field| {
            let Some(own) = schema["properties"].get(name) else {
                if schema.get("patternProperties").is_none() {
                    coerce(&schema["additionalProperties"], field);
                }
                return true;
            };
            coerce(own, field);
            let required = || schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
            !field.is_null() || own["type"].is_null() || allows(own, "null") || required()
        }),
        _ => {}
    }
}

/// Pydantic and Zod write an optional field as a choice between its schema and `null`.
fn without_null(schema: &Value) -> &Value {
    match schema.get("anyOf").or(schema.get("oneOf")).and_then(Value::as_array).map(Vec::as_slice) {
        Some([only, null] | [null, only]) if null["type"] == "null" && schema["type"].is_null() => only,
        _ => schema,
    }
}

fn parse(text: &str) -> Option<Value> {
    match text {
        "True" => Some(true.into()),
        "False" => Some(false.into()),
        _ => text.parse().ok(),
    }
}

fn is_of_type(schema: &Value, value: &Value) -> bool {
    match value {
        Value::Number(_) => allows(schema, "number") || allows(schema, "integer"),
        Value::Bool(_) => allows(schema, "boolean"),
        Value::Array(_) => allows(schema, "array"),
        Value::Object(_) => allows(schema, "object"),
        Value::Null | Value::String(_) => false,
    }
}

fn allows(schema: &Value, kind: &str) -> bool {
    match &schema["type"] {
        Value::Array(kinds) => kinds.iter().any(|each| each == kind),
        one => one == kind,
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    #[test]
    fn json_in_a_string_is_parsed_only_where_a_string_cannot_be_meant() {
        let flags = json!({ "type": "array", "items": { "type": "boolean" } });
        for (schema, sent, expected) in [
            (flags.clone(), "[true, \"False\"]", json!([true, false])),
            (json!({ "anyOf": [flags, { "type": "null" }] }), "[]", json!([])),
            (json!({ "type": "object" }), " {\"a\": 1} ", json!({ "a": 1 })),
            (json!({ "type": "integer" }), "2.0", json!(2)),
            (json!({ "type": "array" }), "{}", json!("{}")),
            (json!({ "type": "boolean" }), "yes", json!("yes")),
            (json!({ "type": ["string", "array"] }), "[1]", json!("[1]")),
            (json!({}), "true", json!("true")),
        ] {
            let mut value = json!(sent);
            super::coerce(&schema, &mut value);
            assert_eq!(value, expected, "{schema}");
        }
    }
}
