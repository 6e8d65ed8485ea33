//! Writes JSON of bounded size that is one line to every reader and harmless in a terminal.

use std::io::Write;

use serde_json::Value;
use toolmoat_redact::is_unprintable;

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

    pub fn json(&mut self, name: &str, value: &Value) {
        self.name(name);
        self.value(value, self.0.len() + MAX_ARGUMENTS, MAX_DEPTH);
    }

    fn name(&mut self, name: &str) {
        self.0.extend_from_slice(if self.0.is_empty() { b"{\"" } else { b",\"" });
        self.0.extend_from_slice(name.as_bytes());
        self.0.extend_from_slice(b"\":");
    }

    /// Stops once `limit` bytes are written, escapes included, and says how much is left out.
    fn string(&mut self, text: &str, limit: usize) {
        self.0.push(b'"');
        let full = self.0.len() + limit;
        let plain = text.bytes().take(limit).take_while(|byte| matches!(byte, b' ' | b'!' | b'#'..=b'[' | b']'..=b'~'));
        let (plain, rest) = text.split_at(plain.count());
        self.0.extend_from_slice(plain.as_bytes());
        for (at, character) in rest.char_indices() {
            if self.0.len() >= full {
                let _infallible = write!(self.0, "…[{} more bytes]", rest.len() - at);
                break;
            }
            self.character(character);
        }
        self.0.push(b'"');
    }

    fn character(&mut self, character: char) {
        match character {
            '"' | '\\' => self.0.extend_from_slice(&[b'\\', character as u8]),
            '\n' => self.0.extend_from_slice(b"\\n"),
            '\t' => self.0.extend_from_slice(b"\\t"),
            _ if is_unprintable(character) => {
                for unit in character.encode_utf16(&mut [0; 2]) {
                    let _infallible = write!(self.0, "\\u{unit:04x}");
                }
            }
            _ => self.0.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes()),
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
