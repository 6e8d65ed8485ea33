//! Credential redaction for toolmoat: text in, text out.
//!
//! A [`Redactor`] masks built-in credential shapes, a policy's own patterns and declared secrets. Each line of a match
//! becomes `[REDACTED:kind]`, so the text keeps its line numbers. Time is linear in the input.

mod escapes;
mod json;
mod mask;
mod patterns;
mod scan;
mod secrets;
mod shapes;
mod sieve;
mod stream;
mod text;

use std::fmt;
use std::ops::Range;
use std::sync::Arc;

pub use json::RedactedJson;
pub use patterns::PatternError;
pub use secrets::SecretError;
pub use stream::Stream;
pub use text::Redacted;
pub use toolmoat_text::{is_unprintable, printable};

use mask::Mask;
use patterns::Pattern;
use scan::{Hit, Scanner, View};
use secrets::Secrets;

/// How every marker starts.
pub const MARKER_START: &str = "[REDACTED:";

/// Finds and masks credentials. Cheap to make and to clone.
#[derive(Clone)]
pub struct Redactor {
    shapes: bool,
    decodes: bool,
    patterns: Vec<Arc<Pattern>>,
    secrets: Vec<Arc<Secrets>>,
}

/// A stretch of one line that redaction replaces.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// The bytes that are replaced.
    pub range: Range<usize>,
    /// What they are, such as `aws-access-key`.
    pub kind: &'static str,
}

impl Found {
    /// The text that stands in for these bytes.
    pub fn marker(&self) -> String {
        format!("{MARKER_START}{}]", self.kind)
    }
}

impl Redactor {
    /// Masks the built-in shapes. Their tables are constants, so this builds nothing.
    pub fn builtin() -> Self {
        Self { shapes: true, decodes: false, patterns: Vec::new(), secrets: Vec::new() }
    }

    /// Also masks whatever these regular expressions match.
    pub fn with_patterns(&self, patterns: &[String]) -> Result<Self, PatternError> {
        if self.patterns.len() + patterns.len() > patterns::MAX_PATTERNS {
            return Err(PatternError::TooMany);
        }
        let mut wider = self.clone();
        for pattern in patterns {
            wider.patterns.push(Arc::new(Pattern::new(pattern)?));
        }
        Ok(wider)
    }

    /// Also masks these values, given as `(name, value)`, plain or encoded. The name serves only in errors.
    pub fn with_secrets<N: AsRef<str>, V: AsRef<str>>(
        &self,
        secrets: impl IntoIterator<Item = (N, V)>,
    ) -> Result<Self, SecretError> {
        let mut wider = self.clone();
        wider.secrets.extend(Secrets::new(secrets)?.map(Arc::new));
        Ok(wider)
    }

    /// Masks the declared secrets alone.
    pub fn declared(&self) -> Self {
        Self { shapes: false, decodes: false, patterns: Vec::new(), secrets: self.secrets.clone() }
    }

    /// Also masks what it would find once percent escapes are decoded, except in a [`stream`](Self::stream).
    pub fn through_escapes(&self) -> Self {
        Self { decodes: true, ..self.clone() }
    }

    /// Whether this redactor leaves every input as it is.
    pub fn is_empty(&self) -> bool {
        !self.shapes && self.patterns.is_empty() && self.secrets.is_empty()
    }

    /// Masks a whole text. Clean text is not copied.
    pub fn redact(&self, text: impl Into<String>) -> Redacted {
        let text = text.into();
        let hits = self.hits(text.as_bytes());
        masked(text, &hits)
    }

    /// What [`redact`](Self::redact) would replace, in order and without overlaps, a line at a time.
    pub fn find(&self, bytes: &[u8]) -> Vec<Found> {
        mask::pieces(bytes, &self.hits(bytes))
    }

    /// Masks bytes that arrive in pieces.
    pub fn stream(&self) -> Stream {
        Stream::new(self.clone())
    }

    fn hits(&self, bytes: &[u8]) -> Vec<Hit> {
        let scan = |bytes: &[u8]| Scanner::new(self).advance(self, View { bytes, base: 0, complete: true }).0;
        let mut hits = scan(bytes);
        if self.decodes {
            escapes::add_hits(bytes, &mut hits, scan);
        }
        hits
    }
}

/// Shows counts alone, since a redactor holds secret values.
impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").field("patterns", &self.patterns.len()).finish_non_exhaustive()
    }
}

fn masked(text: String, hits: &[Hit]) -> Redacted {
    if hits.is_empty() {
        return Redacted::new(text, 0);
    }
    let (mut mask, mut out) = (Mask::default(), Vec::with_capacity(text.len()));
    mask.write(View { bytes: text.as_bytes(), base: 0, complete: true }, hits, text.len() as u64, &mut out);
    // Only a match that was cut at a limit can end inside a character.
    let text = String::from_utf8(out).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    Redacted::new(text, mask.count())
}
