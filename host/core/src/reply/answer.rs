//! What a tool of any kind returns. None of it has been redacted yet.

use crate::context::Abort;
use crate::outcome::FailureKind;

/// The result of a tool that succeeded.
#[derive(Debug, Default)]
pub struct ToolOutput {
    /// What the model is to see.
    pub content: Vec<Block>,
    /// The text of a JSON object.
    pub structured: Option<String>,
    /// The tool itself left something out.
    pub truncated: bool,
    /// The tool's output schema forbids keys that it does not name.
    pub has_closed_schema: bool,
}

/// One block of a result.
#[derive(Debug)]
pub enum Block {
    /// Text.
    Text(String),
    /// A picture.
    Image {
        /// Such as `image/png`.
        media_type: String,
        /// The encoded file.
        data: Vec<u8>,
    },
    /// The text of the Model Context Protocol's JSON object for audio, a resource or a link to one.
    Other(String),
}

/// Why a call has no result.
#[derive(Debug, thiserror::Error)]
pub enum CallError {
    /// The host ended the call.
    #[error(transparent)]
    Aborted(#[from] Abort),
    /// The host never began the call, or refused its result.
    #[error("{1}")]
    Host(FailureKind, String),
    /// The tool gave up or crashed. A denial or a limit that it met on the way decides the status.
    #[error("{1}")]
    Tool(FailureKind, String),
}
