//! Turns what a tool returned into what may leave the host: redacted first, and cut only after that.

use serde_json::Value;
use toolmoat_policy::format_size;

use super::answer::{Block, CallError, ToolOutput};
use super::shrink;
use crate::context::{Abort, CallContext};
use crate::outcome::{Content, FailureKind, LimitKind};

/// Room beyond the `output` limit for a tool that filled it to say how to go on.
const SLACK: usize = 512;
const MAX_BLOCKS: usize = 1000;

#[derive(Default)]
pub(super) struct Reply {
    pub(super) content: Vec<Content>,
    pub(super) structured: Option<Value>,
    pub(super) truncated: bool,
}

struct Shaper<'a> {
    context: &'a CallContext,
    content: Vec<Content>,
    text_left: usize,
    media_left: usize,
    cut: bool,
}

pub(super) fn output(context: &CallContext, output: ToolOutput) -> Result<Reply, CallError> {
    let mut shaper = Shaper::new(context);
    let structured = output.structured.map(|json| shaper.structured(&json, !output.has_closed_schema)).transpose()?;
    if let (true, Some(structured)) = (output.content.is_empty(), &structured) {
        shaper.push_text(structured.to_string());
    }
    shaper.cut |= output.content.len() > MAX_BLOCKS;
    for block in output.content.into_iter().take(MAX_BLOCKS) {
        match block {
            Block::Text(text) => shaper.push_text(context.redact(text).into_string()),
            Block::Image { media_type, data } => shaper.push_image(media_type, data)?,
            Block::Other(json) => shaper.push_other(&json)?,
        }
    }
    let reply = shaper.finish();
    Ok(Reply { structured, truncated: reply.truncated || output.truncated, ..reply })
}

/// Model APIs refuse an image whose label differs from its bytes, so the bytes decide.
fn image_type(data: &[u8]) -> Option<&'static str> {
    match data {
        [0x89, b'P', b'N', b'G', ..] => Some("image/png"),
        [0xff, 0xd8, 0xff, ..] => Some("image/jpeg"),
        [b'G', b'I', b'F', b'8', ..] => Some("image/gif"),
        [b'R', b'I', b'F', b'F', _, _, _, _, b'W', b'E', b'B', b'P', ..] => Some("image/webp"),
        _ => None,
    }
}

fn invalid(message: impl Into<String>) -> CallError {
    CallError::Host(FailureKind::InvalidResult, message.into())
}

pub(super) fn text(context: &CallContext, text: String) -> Reply {
    let mut shaper = Shaper::new(context);
    shaper.push_text(context.redact(text).into_string());
    shaper.finish()
}

impl<'a> Shaper<'a> {
    fn new(context: &'a CallContext) -> Self {
        let limits = context.limits();
        Self {
            context,
            content: Vec::new(),
            text_left: limits.output as usize + SLACK,
            media_left: limits.image as usize,
            cut: false,
        }
    }

    /// Parsed, JSON can take thirty times its length, so there is a bound on what is parsed at all.
    fn object(&self, what: &str, json: &str, limit: usize) -> Result<Value, CallError> {
        let most = (8 * limit).max(8 << 20);
        if json.len() > most {
            let message = format!("the tool returned {what} of more than {}", format_size(most as u64));
            return Err(Abort::limit(LimitKind::Output, message).into());
        }
        match json.parse() {
            Ok(value @ Value::Object(_)) => {
                let redacted = self.context.redactor().redact_json(value);
                self.context.count_redactions(redacted.count());
                Ok(redacted.into_value())
            }
            _ => Err(invalid(format!("the tool returned {what} that is not a JSON object"))),
        }
    }

    fn structured(&mut self, json: &str, may_grow: bool) -> Result<Value, CallError> {
        let mut value = self.object("a structured result", json, self.text_left)?;
        if shrink::fit(&mut value, self.text_left) {
            shrink::mark_cut(&mut value, may_grow);
            self.cut = true;
        }
        Ok(value)
    }

    fn push_text(&mut self, mut text: String) {
        if text.len() > self.text_left {
            text.truncate(text.floor_char_boundary(self.text_left.saturating_sub(SLACK)));
            (self.text_left, self.cut) = (0, true);
            if text.is_empty() {
                return;
            }
        }
        self.text_left = self.text_left.saturating_sub(text.len());
        self.content.push(Content::Text(text));
    }

    fn push_image(&mut self, media_type: String, data: Vec<u8>) -> Result<(), CallError> {
        let subtype = media_type.strip_prefix("image/").filter(|it| (1..=16).contains(&it.len()));
        if !subtype.is_some_and(|it| it.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))) {
            return Err(invalid("the tool returned an image whose media type is not like `image/png`"));
        }
        self.spend_media(&data)?;
        let media_type = image_type(&data).map_or(media_type, str::to_owned);
        self.content.push(Content::Image { media_type, data });
        Ok(())
    }

    fn push_other(&mut self, json: &str) -> Result<(), CallError> {
        let mut block = self.object("a block", json, self.media_left / 4)?;
        if !matches!(block["type"].as_str(), Some("audio" | "resource" | "resource_link")) {
            return Err(invalid("the tool returned a block that is not audio, a resource or a link to one"));
        }
        let encoded = block["data"].as_str().or(block["resource"]["blob"].as_str()).unwrap_or_default();
        let data = base64::Engine::decode(&base64::engine::general_purpose::STANDARD, encoded)
            .map_err(|_| invalid("the tool returned a block whose data is not base64"))?;
        self.spend_media(&data)?;
        let media = encoded.len();
        self.cut |= shrink::fit(&mut block, self.text_left + media);
        self.text_left = self.text_left.saturating_sub(shrink::measure(&block).saturating_sub(media));
        self.content.push(Content::Other(block));
        Ok(())
    }

    /// Binary data can be neither cut nor redacted, so it leaves whole or not at all.
    fn spend_media(&mut self, data: &[u8]) -> Result<(), CallError> {
        self.media_left = self.media_left.checked_sub(data.len()).ok_or_else(|| {
            let limit = format_size(self.context.limits().image);
            Abort::limit(LimitKind::Image, format!("the result is larger than the `image` limit of {limit}"))
        })?;
        if !self.context.redactor().find(data).is_empty() {
            self.context.count_redactions(1);
            return Err(invalid("the result was withheld: its binary data holds a credential"));
        }
        Ok(())
    }

    fn finish(mut self) -> Reply {
        if self.cut {
            let limit = format_size(self.context.limits().output);
            self.content.push(Content::Text(format!("[cut at the `output` limit of {limit}; ask for less at a time]")));
        }
        Reply { content: self.content, structured: None, truncated: self.cut }
    }
}
