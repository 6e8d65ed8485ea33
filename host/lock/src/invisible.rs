//! Characters that a model reads and a person does not see, in which a description can carry hidden instructions.

use std::collections::BTreeMap;

use serde_json::Value;
use unicode_general_category::{GeneralCategory, get_general_category};

/// Whether `c` shows as nothing, or changes how the text around it shows. Line feeds, tabs and spaces do not count.
pub fn is_invisible(c: char) -> bool {
    use GeneralCategory::{Control, Format, LineSeparator, ParagraphSeparator, PrivateUse};
    match c {
        '\n' | '\t' | ' '..='~' => false,
        // Unicode files these as letters, marks, symbols or unassigned: joiners, fillers, selectors and tags.
        '\u{34f}' | '\u{115f}' | '\u{1160}' | '\u{17b4}' | '\u{17b5}' | '\u{180b}'..='\u{180f}' | '\u{2065}' => true,
        '\u{2800}' | '\u{3164}' | '\u{fe00}'..='\u{fe0f}' | '\u{ffa0}' | '\u{fff0}'..='\u{fff8}' => true,
        '\u{e0000}'..='\u{e0fff}' => true,
        _ => matches!(get_general_category(c), Control | Format | LineSeparator | ParagraphSeparator | PrivateUse),
    }
}

/// `text` with each invisible character spelt out, as `<U+200B>`.
pub fn reveal(text: &str) -> String {
    text.chars().map(|c| if is_invisible(c) { format!("<{}>", code(c)) } else { c.into() }).collect()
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
