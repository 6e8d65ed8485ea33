//! Characters that a model reads and a person does not see, in which a description can carry hidden instructions.

use std::collections::BTreeMap;

use serde_json::Value;
use toolmoat_text::{Notation, escape, is_invisible};

/// `text` with each invisible character spelt out, as `<U+200B>`.
pub fn reveal(text: &str) -> String {
    escape(text, is_invisible, Notation::CodePoint).into_owned()
}

/// How often each invisible character stands in the keys and strings of `json`, by its code, such as `U+200B`.
pub fn count(json: &Value) -> BTreeMap<String, usize> {
    let (mut found, mut pending) = (BTreeMap::new(), vec![json]);
    let mut scan = |text: &str| {
        let text = text.replace("\r\n", "\n");
        text.chars().filter(|c| is_invisible(*c)).for_each(|c| *found.entry(code(c)).or_default() += 1);
    };
    while let Some(json) = pending.pop() {
        match json {
            Value::String(text) => scan(text),
            Value::Array(items) => pending.extend(items),
            Value::Object(fields) => {
                fields.keys().for_each(|key| scan(key));
                pending.extend(fields.values());
            }
            _ => {}
        }
    }
    found
}

fn code(c: char) -> String {
    format!("U+{:04X}", u32::from(c))
}
