//! [`Redactor`]: a set of things to look for, and the ways to run it over text.

use std::fmt;
use std::sync::Arc;

use crate::escapes;
use crate::hit::Hit;
use crate::mask::{self, Found, masked};
use crate::patterns::{self, Pattern, PatternError};
use crate::redacted::Redacted;
use crate::scan::Detectors;
use crate::secrets::{SecretError, Secrets};
use crate::stream::Stream;

/// Finds and masks credentials. Cheap to make and to clone.
#[derive(Clone)]
pub struct Redactor {
    pub(crate) detectors: Detectors,
    decodes_escapes: bool,
}

impl Redactor {
    /// Masks the built-in shapes. Their tables are constants, so this builds nothing.
    pub fn builtin() -> Self {
        Self { detectors: Detectors::builtin(), decodes_escapes: false }
    }

    /// Also masks whatever these regular expressions match.
    pub fn with_patterns(&self, patterns: &[String]) -> Result<Self, PatternError> {
        if self.detectors.patterns.len() + patterns.len() > patterns::MAX_PATTERNS {
            return Err(PatternError::TooMany);
        }
        let mut wider = self.clone();
        for pattern in patterns {
            wider.detectors.patterns.push(Arc::new(Pattern::new(pattern)?));
        }
        Ok(wider)
    }

    /// Also masks these values, given as `(name, value)`, plain or encoded. The name serves only in errors.
    pub fn with_secrets<N: AsRef<str>, V: AsRef<str>>(
        &self,
        secrets: impl IntoIterator<Item = (N, V)>,
    ) -> Result<Self, SecretError> {
        let mut wider = self.clone();
        if let Some(secrets) = Secrets::new(secrets)? {
            wider.detectors.add_secrets(Arc::new(secrets));
        }
        Ok(wider)
    }

    /// Also masks the declared secrets of `other`, whose tables are shared and not built again.
    pub fn with_secrets_of(&self, other: &Self) -> Self {
        let mut wider = self.clone();
        wider.detectors.add_secrets_of(&other.detectors);
        wider
    }

    /// Masks the declared secrets alone.
    pub fn declared(&self) -> Self {
        Self { detectors: self.detectors.only_secrets(), decodes_escapes: false }
    }

    /// Masks the patterns and the declared secrets alone.
    pub fn without_shapes(&self) -> Self {
        let mut narrower = self.clone();
        narrower.detectors.shapes = false;
        narrower
    }

    /// Also finds and masks what a server would read: the text with its percent escapes decoded, that once more with
    /// each plus sign as a space, and a URL's host name before its case was lowered. A [`stream`](Self::stream) does not decode.
    pub fn through_escapes(&self) -> Self {
        Self { decodes_escapes: true, ..self.clone() }
    }

    /// Whether this redactor leaves every input as it is.
    pub fn is_empty(&self) -> bool {
        !self.detectors.shapes && self.detectors.patterns.is_empty() && self.detectors.secrets().is_empty()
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
        Stream::new(self.detectors.clone())
    }

    pub(crate) fn hits(&self, bytes: &[u8]) -> Vec<Hit> {
        let scan = |bytes: &[u8]| self.detectors.hits(bytes);
        let mut hits = scan(bytes);
        if self.decodes_escapes {
            escapes::add_hits(bytes, &mut hits, scan);
        }
        hits
    }
}

/// Shows counts alone, since a redactor holds secret values.
impl fmt::Debug for Redactor {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Redactor").field("patterns", &self.detectors.patterns.len()).finish_non_exhaustive()
    }
}
