//! A pin's tools, left as text. A host checks every pin at each start, and parsing them all would slow that down.

use serde::{Deserialize, Serialize};
use serde_json::value::RawValue;

use crate::Tools;

/// The JSON of [`Tools`].
#[derive(Debug, Deserialize)]
pub struct Unread(Box<RawValue>);

impl Unread {
    /// Whether the text is that of `tools`, but for its layout. If not, they may still be equal once read.
    pub fn spells(&self, tools: &impl Serialize) -> bool {
        let (mut in_string, mut escaped) = (false, false);
        let matters = |byte: &u8| {
            in_string ^= *byte == b'"' && !escaped;
            escaped = *byte == b'\\' && !escaped;
            in_string || !byte.is_ascii_whitespace()
        };
        serde_json::to_vec(tools).is_ok_and(|compact| self.0.get().bytes().filter(matters).eq(compact))
    }

    /// The tools. Text of any other shape pins none.
    pub fn read(&self) -> Tools {
        serde_json::from_str(self.0.get()).unwrap_or_default()
    }
}
