//! What a decision returns when it refuses.

use std::fmt;

/// The kind of thing that a tool asked for.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Capability {
    /// A file or a directory.
    Workspace,
    /// A program.
    Command,
    /// An HTTP request.
    Http,
    /// A raw socket, which no policy grants.
    Socket,
}

impl Capability {
    /// Its name in the audit log.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Workspace => "workspace",
            Self::Command => "command",
            Self::Http => "http",
            Self::Socket => "socket",
        }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// A refused request. Its texts hold what the tool sent, so they must be redacted before they leave the host.
#[derive(Clone, Debug, PartialEq, Eq, Hash, thiserror::Error)]
#[error("{reason}")]
pub struct Denial {
    /// What kind of thing was asked for.
    pub capability: Capability,
    /// The path, command line or request.
    pub target: String,
    /// For the model: why, and what it may do instead.
    pub reason: String,
    /// For the operator: the narrowest policy line that would allow it, as TOML. None where no line should.
    pub fix: Option<String>,
}

impl Denial {
    /// A denial with no fix.
    pub fn new(capability: Capability, target: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { capability, target: target.into(), reason: reason.into(), fix: None }
    }

    /// Adds the policy line that would allow the request.
    #[must_use]
    pub fn with_fix(mut self, fix: impl Into<String>) -> Self {
        self.fix = Some(fix.into());
        self
    }
}

/// `text` as a TOML string on one line, with control and invisible characters escaped.
pub fn quote(text: &str) -> String {
    toolmoat_text::toml_string(text)
}

/// The first few of `items`, for a sentence.
pub(crate) fn some_of(items: impl IntoIterator<Item = String>) -> String {
    const SHOWN: usize = 12;
    let mut items = items.into_iter();
    let shown = items.by_ref().take(SHOWN).collect::<Vec<_>>().join(", ");
    match items.count() {
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
