//! [`decode`]: the text of an input that is all in memory.

use std::borrow::Cow;

use encoding_rs::UTF_8;

use crate::decoder::Decoder;
use crate::sniff::{Start, sniff};

/// The text of a whole input, and how far it can be trusted.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decoded<'a> {
    /// The text, without its byte-order mark. Plain UTF-8 is not copied.
    pub text: Cow<'a, str>,
    /// See [`Decoder::encoding_name`].
    pub encoding: &'static str,
    /// See [`Decoder::guessed`].
    pub guessed: bool,
    /// See [`Decoder::had_errors`].
    pub had_errors: bool,
}

/// Why [`Decoded::strict`] gives no text.
#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum NotUnicode {
    /// The text holds a NUL.
    #[error("it is binary, not text; save it as UTF-8")]
    Binary,
    /// The bytes are damaged, or in a legacy encoding.
    #[error("it is not valid {expected} text; save it as UTF-8")]
    Invalid {
        /// The Unicode encoding that the bytes were held to.
        expected: &'static str,
    },
}

impl<'a> Decoded<'a> {
    /// The text, if nothing in it was guessed or replaced. A wrong guess at a policy or a secret would go unnoticed.
    pub fn strict(self) -> Result<Cow<'a, str>, NotUnicode> {
        if self.text.contains('\0') {
            Err(NotUnicode::Binary)
        } else if self.guessed || self.had_errors {
            Err(NotUnicode::Invalid { expected: if self.guessed { UTF_8.name() } else { self.encoding } })
        } else {
            Ok(self.text)
        }
    }
}

/// Decodes `bytes` as a [`Decoder`] with no label does.
pub fn decode(bytes: &[u8]) -> Decoded<'_> {
    match str::from_utf8(bytes) {
        Ok(text) if sniff(bytes) == Start::Unmarked => {
            Decoded { text: text.into(), encoding: UTF_8.name(), guessed: false, had_errors: false }
        }
        _ => run(Decoder::new(None), bytes),
    }
}

/// Decodes `bytes` as a [`Decoder`] with this label does. With `utf-8`, only a byte-order mark changes the encoding.
pub fn decode_labelled(bytes: &[u8], label: &str) -> Decoded<'static> {
    run(Decoder::new(Some(label)), bytes)
}

fn run(mut decoder: Decoder, bytes: &[u8]) -> Decoded<'static> {
    let mut text = String::new();
    decoder.decode(bytes, true, &mut text);
    let (encoding, guessed, had_errors) = (decoder.encoding_name(), decoder.guessed(), decoder.had_errors());
    Decoded { text: text.into(), encoding, guessed, had_errors }
}
