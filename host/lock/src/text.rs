//! Text as editors and shells save it.

use std::borrow::Cow;

/// Reads UTF-8, or UTF-16 after a byte-order mark. What is not valid becomes U+FFFD, which matches no pin or key.
pub fn text(bytes: &[u8]) -> Cow<'_, str> {
    toolmoat_text::decode_labelled(bytes, "utf-8").text
}
