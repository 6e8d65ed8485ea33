//! A pin's tools, left as text. A host checks every pin at each start, and parsing them all would slow that down.

use serde::Deserialize;
use serde_json::value::RawValue;

use crate::digest::Digest;
use crate::file::Tools;

/// The JSON of [`Tools`].
#[derive(Debug, Deserialize)]
pub struct Unread(Box<RawValue>);

impl Unread {
    /// The digest of the text without its white space. Texts with different digests may still be equal once read.
    pub fn digest(&self) -> Digest {
        let (mut in_string, mut escaped) = (false, false);
        let matters = |byte: &u8| {
            in_string ^= *byte == b'"' && !escaped;
            escaped = *byte == b'\\' && !escaped;
            in_string || !byte.is_ascii_whitespace()
        };
        Digest::of(&self.0.get().bytes().filter(matters).collect::<Vec<_>>())
    }

    /// The tools. Text of any other shape pins none.
    pub fn read(&self) -> Tools {
        serde_json::from_str(self.0.get()).unwrap_or_default()
    }
}
