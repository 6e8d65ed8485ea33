//! Text that has been through the redactor.

use std::fmt;

use crate::marker::{MARKER_START, MAX_MARKER};

/// Room for the words that stand for a part that is left out.
const GAP: usize = 32;

/// Text that only a [`Redactor`](crate::Redactor) can produce.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Redacted {
    text: String,
    count: usize,
}

impl Redacted {
    pub(crate) fn new(text: String, count: usize) -> Self {
        Self { text, count }
    }

    /// The masked text.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// The masked text, without a copy.
    pub fn into_string(self) -> String {
        self.text
    }

    /// How many credentials were masked, before any cut.
    pub fn count(&self) -> usize {
        self.count
    }

    /// The longest start of the text that fits `max_bytes` and splits neither a character nor a marker.
    pub fn cut(&self, max_bytes: usize) -> Self {
        let (bytes, end) = (self.text.as_bytes(), self.text.floor_char_boundary(max_bytes));
        let split_marker = (end.saturating_sub(MAX_MARKER)..end).rev().find(|&at| {
            bytes[at..].starts_with(MARKER_START.as_bytes())
                && bytes[at..].iter().take(MAX_MARKER).position(|&byte| byte == b']').is_some_and(|n| at + n >= end)
        });
        Self { text: self.text[..split_marker.unwrap_or(end)].to_owned(), count: self.count }
    }

    /// Leaves out the middle of a text longer than `max_bytes`, and says how much. A reason ends in what matters most.
    pub fn abridge(self, max_bytes: usize) -> Self {
        if self.text.len() <= max_bytes {
            return self;
        }
        let half = max_bytes.saturating_sub(GAP) / 2;
        let (head, tail) = (self.cut(half).text, &self.text[self.text.ceil_char_boundary(self.text.len() - half)..]);
        let text = format!("{head}…[{} bytes]…{tail}", self.text.len() - head.len() - tail.len());
        Self { text, count: self.count }
    }
}

impl fmt::Display for Redacted {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.text.fmt(f)
    }
}
