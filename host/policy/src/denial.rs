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
    /// A call of a server's tool or of the embedder's function.
    Call,
    /// A call's private directory.
    Scratch,
    /// The values that a table keeps between calls.
    State,
    /// One of the conversation's variables.
    Variable,
}

impl Capability {
    /// Its name in the audit log.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Workspace => "workspace",
            Self::Command => "command",
            Self::Http => "http",
            Self::Socket => "socket",
            Self::Call => "call",
            Self::Scratch => "scratch",
            Self::State => "state",
            Self::Variable => "variable",
        }
    }
}

impl fmt::Display for Capability {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(self.as_str())
    }
}

/// Why a request was refused. Match on this, since the wording of a denial may change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum DenialKind {
    /// No grant of the tool covers the path, command line or request.
    NotGranted,
    /// The path is hidden, so no tool may read or change it.
    Hidden,
    /// The path is protected, so it may not be changed.
    Protected,
    /// The path leads out of the workspace.
    OutsideWorkspace,
    /// A symlink or a hard link could be used to get around the rules on paths.
    UnsafeLink,
    /// The write would replace a credential with the marker that stood for it in redacted text.
    CredentialLoss,
    /// No policy allows a request of this form: a malformed `argv`, a reserved header, a user name in the URL, a body
    /// on a GET, a scheme other than HTTP, or a `_method` that another rule would have to cover.
    InvalidRequest,
    /// The host has a loopback or private address, and its rule does not say `private = true`.
    PrivateAddress,
    /// The host has a link-local or reserved address, and its rule does not name that address.
    ReservedAddress,
    /// A secret would travel beyond loopback without TLS.
    InsecureTransport,
    /// The request carries what looks like a credential.
    CredentialInRequest,
    /// The command cannot be confined on this machine as its rule requires.
    Unenforceable,
    /// The flow rules hold the request after what the conversation has read, and the policy says to deny it.
    Held,
    /// A person has to approve the request, and has not answered yet.
    ApprovalPending,
    /// A person was asked, and did not approve.
    ApprovalRejected,
}

impl DenialKind {
    /// The kind's name in snake case, such as `not_granted`.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::NotGranted => "not_granted",
            Self::Hidden => "hidden",
            Self::Protected => "protected",
            Self::OutsideWorkspace => "outside_workspace",
            Self::UnsafeLink => "unsafe_link",
            Self::CredentialLoss => "credential_loss",
            Self::InvalidRequest => "invalid_request",
            Self::PrivateAddress => "private_address",
            Self::ReservedAddress => "reserved_address",
            Self::InsecureTransport => "insecure_transport",
            Self::CredentialInRequest => "credential_in_request",
            Self::Unenforceable => "unenforceable",
            Self::Held => "held",
            Self::ApprovalPending => "approval_pending",
            Self::ApprovalRejected => "approval_rejected",
        }
    }
}

impl fmt::Display for DenialKind {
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
    /// Why it was refused, for code to match on.
    pub kind: DenialKind,
    /// The path, command line or request.
    pub target: String,
    /// For the model: why, and what it may do instead.
    pub reason: String,
    /// For the operator: the narrowest policy line that would allow it, as TOML. None where no line should.
    pub fix: Option<String>,
}

impl Denial {
    /// A denial with no fix.
    pub fn new(capability: Capability, kind: DenialKind, target: impl Into<String>, reason: impl Into<String>) -> Self {
        Self { capability, kind, target: target.into(), reason: reason.into(), fix: None }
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
