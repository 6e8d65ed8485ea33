//! What a call ends in. Every text here has been through the redactor.

use base64::Engine;
use serde::ser::SerializeMap;
use serde::{Serialize, Serializer};
use serde_json::Value;
use toolmoat_policy::DenialKind;

/// The result of one call.
#[derive(Debug, Clone, Serialize)]
#[non_exhaustive]
pub struct Outcome {
    /// How it ended.
    pub status: Status,
    /// Why it did not succeed.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub failure: Option<FailureKind>,
    /// Which limit it reached, if its status is [`Status::Limit`].
    #[serde(skip_serializing_if = "Option::is_none")]
    pub limit: Option<LimitKind>,
    /// What to show the model, whether the call succeeded or not.
    pub content: Vec<Content>,
    /// The result as a JSON object, from tools that give one.
    pub structured: Option<Value>,
    /// Each distinct thing that the host refused. A call that succeeded may have some too.
    pub denials: Vec<Denial>,
    /// How many credentials were replaced by a marker.
    pub redactions: usize,
    /// Whether anything was left out to fit a limit.
    pub truncated: bool,
    /// The `call_id` of this call's audit records.
    pub call_id: String,
    /// What the tool logged or printed, a line each. For the operator, not the model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub log: Vec<String>,
    /// What the host suggests changing. For the operator, not the model.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub hints: Vec<String>,
}

impl Outcome {
    /// A success with no content.
    pub(crate) fn empty(call_id: String) -> Self {
        Self {
            status: Status::Ok,
            failure: None,
            limit: None,
            content: Vec::new(),
            structured: None,
            denials: Vec::new(),
            redactions: 0,
            truncated: false,
            call_id,
            log: Vec::new(),
            hints: Vec::new(),
        }
    }

    /// The text blocks of the content, each starting on a line of its own.
    pub fn text(&self) -> String {
        let mut all = String::new();
        for block in &self.content {
            if let Content::Text(text) = block {
                if !all.is_empty() && !all.ends_with('\n') {
                    all.push('\n');
                }
                all.push_str(text);
            }
        }
        all
    }
}

/// How a call ended. The host decides this, never the tool.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "lowercase")]
#[non_exhaustive]
pub enum Status {
    /// The tool succeeded, even if it met a denial on the way.
    Ok,
    /// The tool failed or trapped, its arguments do not fit its schema, or the call was cancelled.
    Error,
    /// The tool failed, and the host denied it something. The text starts with `denied`.
    Denied,
    /// The call ran out of time, memory or another budget. The text starts with `limit`.
    Limit,
}

impl Status {
    /// The name that the audit log uses.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Ok => "ok",
            Self::Error => "error",
            Self::Denied => "denied",
            Self::Limit => "limit",
        }
    }
}

/// Why a call did not succeed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum FailureKind {
    /// The tool failed after a denial, whose kind is in [`Outcome::denials`].
    Denied,
    /// The call reached the limit that [`Outcome::limit`] names.
    Limit,
    /// The call was cancelled, or nobody waited for it any more.
    Cancelled,
    /// The policy exposes no tool of that name.
    UnknownTool,
    /// The arguments do not fit the tool's schema.
    InvalidArguments,
    /// The tool reported a failure.
    ToolFailed,
    /// The tool trapped, overflowed its stack, exited or did not catch an exception.
    Crashed,
    /// The tool's result is malformed, or was withheld because its binary data holds a credential.
    InvalidResult,
    /// An audit record could not be written.
    AuditFailed,
    /// The host could not load or run the tool, or could not keep the conversation's labels. [`Outcome::hints`] says why.
    HostFailed,
}

impl FailureKind {
    /// The status of a call that fails this way.
    pub fn status(self) -> Status {
        match self {
            Self::Denied => Status::Denied,
            Self::Limit => Status::Limit,
            _ => Status::Error,
        }
    }
}

/// A limit that a call can reach. Most are named for their key under `[limits]`.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum LimitKind {
    /// `timeout`, the call's or a command rule's.
    Timeout,
    /// `memory`.
    Memory,
    /// The size of a result or of what a tool prints, beyond what can be cut to `output`.
    Output,
    /// `image`.
    Image,
    /// `arguments`, or the depth of their nesting.
    Arguments,
    /// `write`.
    Write,
    /// `handles`.
    Handles,
    /// `denials`.
    Denials,
    /// `requests`, or the number that may be under way at once.
    Requests,
    /// `request`.
    Request,
    /// `response`.
    Response,
    /// `processes`.
    Processes,
    /// `command_memory`.
    CommandMemory,
    /// `file_size`.
    FileSize,
    /// `temp`.
    Temp,
    /// A rule's `rate`.
    Rate,
    /// The host is running and queueing as many calls as it may. The same call can succeed later.
    Busy,
    /// The number of changes, commands and requests in one call.
    Effects,
    /// A fixed bound on what a tool may hold or hand to the host, which no policy key raises.
    Resources,
    /// `scratch_size` or `scratch_entries`.
    Scratch,
    /// `state_size` or `state_keys`.
    State,
}

/// One block of a result. It serialises as the Model Context Protocol's content block.
#[derive(Debug, Clone, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// Text.
    Text(String),
    /// A picture.
    #[non_exhaustive]
    Image {
        /// Such as `image/png`.
        media_type: String,
        /// The encoded file.
        data: Vec<u8>,
    },
    /// Audio, a resource or a link to one, as the protocol's JSON object.
    Other(Value),
}

impl Serialize for Content {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let encoded;
        let fields: &[(&str, &str)] = match self {
            Self::Text(text) => &[("type", "text"), ("text", text)],
            Self::Image { media_type, data } => {
                encoded = base64::engine::general_purpose::STANDARD.encode(data);
                &[("type", "image"), ("mimeType", media_type), ("data", &encoded)]
            }
            Self::Other(value) => return value.serialize(serializer),
        };
        let mut map = serializer.serialize_map(Some(fields.len()))?;
        fields.iter().try_for_each(|(key, value)| map.serialize_entry(key, value))?;
        map.end()
    }
}

/// Something that the host refused.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Denial {
    /// `workspace`, `command`, `http`, `socket` or `call`.
    pub capability: &'static str,
    /// Why it was refused, to match on.
    #[serde(serialize_with = "kind_name")]
    pub kind: DenialKind,
    /// The path, command line or request.
    pub target: String,
    /// Why, and what the model may do instead.
    pub reason: String,
    /// The `[tools.NAME]` table of the policy that did not grant it.
    pub grant: String,
    /// The narrowest line for that table that would allow it, where allowing it could be wise. For the operator.
    pub fix: Option<String>,
}

fn kind_name<S: Serializer>(kind: &DenialKind, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.serialize_str(kind.as_str())
}
