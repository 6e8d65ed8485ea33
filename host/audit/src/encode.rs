//! Writes JSON of bounded size that is one line to every reader and harmless in a terminal.
//!
//! serde_json writes the strings. Brackets and commas are written here, because where the arguments are cut depends on
//! how many bytes are already out, which a `Serialize` implementation cannot see.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;
use serde_json::ser::{CharEscape, CompactFormatter, Formatter};
use serde_json::{Serializer, Value};
use toolmoat_text::{is_unprintable, printable_json};

/// The bytes that one string among the arguments may take.
const MAX_ARGUMENT: usize = 1024;
/// The bytes after which further arguments are left out.
const MAX_ARGUMENTS: usize = 4096;
/// How deep the arguments are followed.
const MAX_DEPTH: usize = 16;
const MAX_KEY: usize = 128;

/// A JSON object that is being written.
pub(crate) struct Object(Vec<u8>);

impl Object {
    pub fn new() -> Self {
        Self(Vec::with_capacity(640))
    }

    pub fn finish(mut self) -> Vec<u8> {
        self.0.push(b'}');
        self.0
    }

    /// A number or a boolean.
    pub fn plain(&mut self, name: &str, value: impl std::fmt::Display) {
        self.name(name);
        let _infallible = write!(self.0, "{value}");
    }

    pub fn text(&mut self, name: &str, text: &str, limit: usize) {
        self.name(name);
        self.string(text, limit);
    }

    /// A list of texts, each cut to `limit` bytes. It starts none after `total` bytes, and returns how many it wrote.
    pub fn texts<'a>(&mut self, name: &str, texts: impl Iterator<Item = &'a str>, limit: usize, total: usize) -> usize {
        self.name(name);
        self.0.push(b'[');
        let (full, mut written) = (self.0.len() + total, 0);
        for text in texts {
            if self.0.len() >= full {
                break;
            }
            self.0.extend((written > 0).then_some(b','));
            self.string(text, limit);
            written += 1;
        }
        self.0.push(b']');
        written
    }

    pub fn json(&mut self, name: &str, value: &Value) {
        self.name(name);
        self.value(value, self.0.len() + MAX_ARGUMENTS, MAX_DEPTH);
    }

    fn name(&mut self, name: &str) {
        self.0.extend_from_slice(if self.0.is_empty() { b"{\"" } else { b",\"" });
        self.0.extend_from_slice(name.as_bytes());
        self.0.extend_from_slice(b"\":");
    }

    /// Writes `text`, cut to `limit` bytes.
    fn string(&mut self, text: &str, limit: usize) {
        // Nearly every field is short and needs no escape, and each call appends a record.
        if text.len() <= limit && text.bytes().all(|byte| matches!(byte, b' ' | b'!' | b'#'..=b'[' | b']'..=b'~')) {
            self.0.push(b'"');
            self.0.extend_from_slice(text.as_bytes());
            self.0.push(b'"');
        } else {
            let _infallible = clip(text, limit).serialize(&mut Serializer::with_formatter(&mut self.0, Printable));
        }
    }

    /// Starts no further item once the output has reached `full` bytes.
    fn value(&mut self, value: &Value, full: usize, depth: usize) {
        match value {
            Value::String(text) => self.string(text, MAX_ARGUMENT),
            Value::Array(_) | Value::Object(_) if depth == 0 => self.string("…", MAX_KEY),
            Value::Array(items) => self.items(*b"[]", items.iter().map(|item| (None, item)), full, depth),
            Value::Object(fields) => {
                self.items(*b"{}", fields.iter().map(|(key, item)| (Some(key), item)), full, depth)
            }
            plain => drop(write!(self.0, "{plain}")),
        }
    }

    fn items<'a>(
        &mut self,
        [open, close]: [u8; 2],
        items: impl ExactSizeIterator<Item = (Option<&'a String>, &'a Value)>,
        full: usize,
        depth: usize,
    ) {
        self.0.push(open);
        let count = items.len();
        for (index, (key, item)) in items.enumerate() {
            if index > 0 {
                self.0.push(b',');
            }
            if self.0.len() >= full {
                let key = if key.is_some() { "\"…\":" } else { "" };
                let _infallible = write!(self.0, "{key}\"…[{} more]\"", count - index);
                break;
            }
            if let Some(key) = key {
                self.string(key, MAX_KEY);
                self.0.push(b':');
            }
            self.value(item, full, depth - 1);
        }
        self.0.push(close);
    }
}

/// `text` up to the character at which its JSON has reached `limit` bytes, and then how much is left out.
fn clip(text: &str, limit: usize) -> Cow<'_, str> {
    let mut written = 0;
    for (at, character) in text.char_indices() {
        if written >= limit {
            return format!("{}…[{} more bytes]", &text[..at], text.len() - at).into();
        }
        written += match character {
            '"' | '\\' | '\n' | '\t' => 2,
            _ if is_unprintable(character) => "\\u0000".len() * character.len_utf16(),
            _ => character.len_utf8(),
        };
    }
    text.into()
}

/// Compact JSON in which every unprintable character is a `\u` escape.
struct Printable;

impl Formatter for Printable {
    fn write_string_fragment<W: ?Sized + Write>(&mut self, writer: &mut W, fragment: &str) -> io::Result<()> {
        writer.write_all(printable_json(fragment).as_bytes())
    }

    /// Version 1 of the log has no `\b`, `\f` or `\r`.
    fn write_char_escape<W: ?Sized + Write>(&mut self, writer: &mut W, escape: CharEscape) -> io::Result<()> {
        let escape = match escape {
            CharEscape::Backspace => CharEscape::AsciiControl(0x08),
            CharEscape::FormFeed => CharEscape::AsciiControl(0x0c),
            CharEscape::CarriageReturn => CharEscape::AsciiControl(b'\r'),
            other => other,
        };
        CompactFormatter.write_char_escape(writer, escape)
    }
}

#[cfg(test)]
mod tests {
    use super::Object;

    #[test]
    fn strings_are_spelt_and_cut_as_version_1_has_them() {
        for (text, limit, expected) in [
            ("plain", 5, "plain"),
            ("plain", 4, "plai…[1 more bytes]"),
            ("\"\\/\n\t\r\u{8}\u{c}\u{1b}\u{7f}é", 99, r#"\"\\/\n\t\u000d\u0008\u000c\u001b\u007fé"#),
            ("a\u{202e}bc", 8, r"a\u202eb…[1 more bytes]"),
            ("\u{e0041}é", 12, r"\udb40\udc41…[2 more bytes]"),
        ] {
            let mut object = Object::new();
            object.text("k", text, limit);
            assert_eq!(String::from_utf8(object.finish()).unwrap(), format!(r#"{{"k":"{expected}"}}"#));
        }
    }
}
