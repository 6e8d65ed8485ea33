//! A call's arguments, from the words of a command line.

use serde_json::{Map, Value};

use crate::{Failure, input};

/// The size of the JSON on standard input. The policy's `arguments` limit applies after it.
const MAX_INPUT: u64 = 256 << 20;

/// Reads one JSON object, `-`, or `key=value` pairs. `schema` says which values are text and which are JSON.
pub fn parse(words: &[String], schema: &Value) -> Result<Value, Failure> {
    match words {
        [only] if only == "-" => {
            let text = input::read_text(std::io::stdin().lock(), MAX_INPUT);
            object(&text.map_err(|cause| Failure::usage(format!("cannot read standard input: {cause}")))?)
        }
        [only] if only.trim_start().starts_with(['{', '[']) => object(only),
        pairs => {
            let mut arguments = Map::new();
            for (position, pair) in pairs.iter().enumerate() {
                add(&mut arguments, pair, schema)
                    .map_err(|why| Failure::usage(format!("argument {} {why}", position + 1)))?;
            }
            Ok(arguments.into())
        }
    }
}

fn object(text: &str) -> Result<Value, Failure> {
    let cause = match serde_json::from_str(text) {
        Ok(object @ Value::Object(_)) => return Ok(object),
        Ok(_) => "it is another kind of value".to_owned(),
        Err(error) => error.to_string(),
    };
    Err(Failure::usage(format!(
        r#"the arguments are not a JSON object: {cause}; write '{{"path": "README.md"}}' or path=README.md"#
    )))
}

/// The error never quotes a value, which may be a credential.
fn add(arguments: &mut Map<String, Value>, pair: &str, schema: &Value) -> Result<(), String> {
    let split = pair.split_once('=').filter(|(key, _)| !key.is_empty() && !key.starts_with('{'));
    let (key, text) =
        split.ok_or("is not KEY=VALUE; give pairs such as path=README.md, or one JSON object in quotes")?;
    let property = &schema["properties"][key];
    let value = if property["type"] == "array" {
        serde_json::from_str(text).map_or_else(|_| Value::from([typed(text, &property["items"])]), Value::Array)
    } else {
        typed(text, property)
    };
    match (arguments.get_mut(key), value) {
        (None, value) => _ = arguments.insert(key.to_owned(), value),
        (Some(Value::Array(list)), Value::Array(more)) => list.extend(more),
        (Some(_), _) => return Err(format!("repeats {key:?}, which is not a list; give it once")),
    }
    Ok(())
}

/// Text stays text where the schema takes it, so that `path=2024` names a file. If it is not JSON it stays text too,
/// and the host's check of the arguments names the field.
fn typed(text: &str, schema: &Value) -> Value {
    let kind = &schema["type"];
    let takes_text = kind == "string" || kind.as_array().is_some_and(|kinds| kinds.iter().any(|kind| kind == "string"));
    let parsed = if takes_text { None } else { serde_json::from_str(text).ok() };
    parsed.unwrap_or_else(|| text.into())
}
