//! [`escape`]: spells characters out, so that a person sees them and a terminal does not act on them.

use std::borrow::Cow;

use crate::invisible::{is_invisible, is_unprintable};

/// How an escaped character is spelt.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Notation {
    /// `\r` or `\u{200b}`.
    Rust,
    /// `\u200b`, or two of those for a surrogate pair.
    Json,
    /// `\u200B` or `\U000E0041`.
    Toml,
    /// `<U+200B>`.
    CodePoint,
}

/// `text` with each character that `is_chosen` written in `notation`. Text with none is not copied.
pub fn escape(text: &str, is_chosen: impl Fn(char) -> bool, notation: Notation) -> Cow<'_, str> {
    let Some(first) = text.find(&is_chosen) else { return text.into() };
    let mut out = text[..first].to_owned();
    for c in text[first..].chars() {
        let code = u32::from(c);
        match notation {
            _ if !is_chosen(c) => out.push(c),
            Notation::Rust => out.extend(c.escape_default()),
            Notation::Json => out.extend(c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}"))),
            Notation::Toml if code > 0xffff => out += &format!("\\U{code:08X}"),
            Notation::Toml => out += &format!("\\u{code:04X}"),
            Notation::CodePoint => out += &format!("<U+{code:04X}>"),
        }
    }
    out.into()
}

/// Escapes whatever a terminal would act on or hide: see [`is_unprintable`].
pub fn printable(text: &str) -> Cow<'_, str> {
    escape(text, is_unprintable, Notation::Rust)
}

/// [`printable`] for JSON text, which keeps its value. No carriage return may stand between its values.
pub fn printable_json(json: &str) -> Cow<'_, str> {
    escape(json, is_unprintable, Notation::Json)
}

/// `text` as a TOML string, on one line and with nothing invisible, so that it cannot pass for a line of a policy.
pub fn toml_string(text: &str) -> String {
    let text = escape(text, |c| matches!(c, '"' | '\\'), Notation::Rust);
    format!("\"{}\"", escape(&text, |c| c.is_control() || is_invisible(c), Notation::Toml))
}
