//! JSON Schemas from Rust types, in the plain form that strict clients accept.
//!
//! Nested types are written in place. An optional argument is one that may be absent, not one that may be `null`. An
//! enum without data is a string with a list of values. A recursive type still needs `$ref`, and an enum with data
//! still needs `oneOf`.

use schemars::generate::SchemaSettings;
use schemars::transform::transform_subschemas;
use schemars::{JsonSchema, Schema};
use serde_json::{Map, Value};

type Object = Map<String, Value>;

/// The schema of a tool's arguments.
pub(crate) fn input<A: JsonSchema>() -> Object {
    finish(settings().for_deserialize().into_generator().into_root_schema_for::<A>(), true)
}

/// The schema of a structured result. It keeps `null`, which is how `None` is written.
pub(crate) fn output<T: JsonSchema>() -> Value {
    finish(settings().for_serialize().into_generator().into_root_schema_for::<T>(), false).into()
}

fn settings() -> SchemaSettings {
    SchemaSettings::draft2020_12().with(|settings| {
        settings.inline_subschemas = true;
        settings.meta_schema = None;
    })
}

fn finish(mut schema: Schema, is_input: bool) -> Object {
    simplify(&mut schema, is_input);
    let mut root = std::mem::take(schema.ensure_object());
    root.shift_remove("title");
    root.entry("type").or_insert("object".into());
    root.entry("properties").or_insert(Object::new().into());
    root
}

fn simplify(schema: &mut Schema, is_input: bool) {
    transform_subschemas(&mut |inner: &mut Schema| simplify(inner, is_input), schema);
    let Some(object) = schema.as_object_mut() else { return };
    if let Some(Value::String(text)) = object.get_mut("description") {
        *text = unwrap_lines(text);
    }
    if is_input {
        drop_null(object);
    }
    fold_names(object);
    // Formats such as `uint64` are Rust's own, and some validators refuse those that they do not know.
    let is_rusts = |format: &str| ["int", "uint", "float", "double"].iter().any(|start| format.starts_with(start));
    if object.get("format").and_then(Value::as_str).is_some_and(is_rusts) {
        object.shift_remove("format");
    }
}

fn drop_null(object: &mut Object) {
    if object.get("default").is_some_and(Value::is_null) {
        object.shift_remove("default");
    }
    if let Some(Value::Array(values)) = object.get_mut("enum") {
        values.retain(|value| !value.is_null());
    }
    if let Some(Value::Array(types)) = object.get_mut("type") {
        types.retain(|name| name != "null");
        if let [only] = &mut types[..] {
            object["type"] = only.take();
        }
    }
    if let Some(Value::Array(choices)) = object.get_mut("anyOf") {
        choices.retain(|choice| choice["type"] != "null");
        if let [Value::Object(only)] = &mut choices[..] {
            let only = std::mem::take(only);
            object.shift_remove("anyOf");
            merge(object, only);
        }
    }
}

/// Adds the keywords of a type's schema to those of the field that holds it.
fn merge(field: &mut Object, inner: Object) {
    let listed = inner.get("description").and_then(Value::as_str).filter(|_| inner.contains_key("enum"));
    let meanings = listed.into_iter().flat_map(str::lines).filter(|line| line.starts_with("- `"));
    if let Some(Value::String(text)) = field.get_mut("description") {
        meanings.for_each(|line| text.extend(["\n", line]));
    }
    for (keyword, value) in inner {
        field.entry(keyword).or_insert(value);
    }
}

/// Turns a choice between documented names into one `enum`, and moves their meanings to the description.
fn fold_names(object: &mut Object) {
    let Some(Value::Array(choices)) = object.get("oneOf") else { return };
    let mut names = Vec::new();
    let mut text = object.get("description").and_then(Value::as_str).unwrap_or_default().to_owned();
    for choice in choices {
        match (&choice["const"], &choice["enum"]) {
            (Value::String(name), _) => {
                names.push(name.as_str().into());
                if let Some(meaning) = choice["description"].as_str() {
                    text.extend(["\n- `", name, "`: ", meaning]);
                }
            }
            (_, Value::Array(more)) if more.iter().all(Value::is_string) => names.extend(more.iter().cloned()),
            _ => return,
        }
    }
    object.shift_remove("oneOf");
    object.insert("type".to_owned(), "string".into());
    object.insert("enum".to_owned(), Value::Array(names));
    if !text.is_empty() {
        object.insert("description".to_owned(), text.trim_start().into());
    }
}

/// Joins the lines that a doc comment was wrapped into. Paragraphs, list items and code keep their breaks.
fn unwrap_lines(comment: &str) -> String {
    let mut text = String::new();
    let (mut in_code, mut may_join) = (false, false);
    for line in comment.lines() {
        let words = line.trim_start();
        let is_fence = words.starts_with("```");
        let is_prose = !in_code && !is_fence && !words.is_empty();
        let after_number = words.trim_start_matches(|c: char| c.is_ascii_digit());
        let is_item =
            ["- ", "* ", "|", "#"].iter().any(|mark| words.starts_with(mark)) || after_number.starts_with(". ");
        if may_join && is_prose && !is_item {
            text.extend([" ", words]);
        } else {
            text.extend([if text.is_empty() { "" } else { "\n" }, line]);
        }
        in_code ^= is_fence;
        may_join = is_prose;
    }
    text
}
