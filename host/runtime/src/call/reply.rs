//! Turns what a guest returned into what may leave the host: redacted first, and cut only after that.

use serde_json::Value;

use super::{Failure, Scope, Stop, shrink, size};
use crate::Content;
use crate::guest::bindings::exports::toolmoat::tool::tools as wit;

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
    scope: &'a Scope,
    content: Vec<Content>,
    text_left: usize,
    media_left: usize,
    cut: bool,
}

pub(super) fn shape(scope: &Scope, output: wit::Output) -> Result<Reply, Failure> {
    let mut shaper = Shaper::new(scope);
    let structured = output.structured.map(|json| shaper.structured(&json)).transpose()?;
    if let (true, Some(structured)) = (output.content.is_empty(), &structured) {
        shaper.push_text(structured.to_string());
    }
    shaper.cut |= output.content.len() > MAX_BLOCKS;
    for block in output.content.into_iter().take(MAX_BLOCKS) {
        match block {
            wit::Content::Text(text) => shaper.push_text(scope.redact(text).into_string()),
            wit::Content::Image(image) => shaper.push_image(image)?,
            wit::Content::Other(json) => shaper.push_other(&json)?,
        }
    }
    let extra = output.extra.filter(|extra| extra.len() < 64 << 10).and_then(|extra| extra.parse::<Value>().ok());
    let reply = shaper.finish();
    Ok(Reply {
        structured,
        truncated: reply.truncated || extra.is_some_and(|extra| extra["truncated"] == true),
        ..reply
    })
}

pub(super) fn of_text(scope: &Scope, text: String) -> Reply {
    let mut shaper = Shaper::new(scope);
    shaper.push_text(scope.redact(text).into_string());
    shaper.finish()
}

impl<'a> Shaper<'a> {
    fn new(scope: &'a Scope) -> Self {
        let limits = scope.limits();
        Self {
            scope,
            content: Vec::new(),
            text_left: limits.output as usize + SLACK,
            media_left: limits.image as usize,
            cut: false,
        }
    }

    /// Parsed, JSON can take thirty times its length, so there is a bound on what is parsed at all.
    fn object(&self, what: &str, json: &str, limit: usize) -> Result<Value, Failure> {
        let most = (8 * limit).max(8 << 20);
        if json.len() > most {
            return Err(Stop::Limit(format!("the tool returned {what} of more than {}", size(most as u64))).into());
        }
        match json.parse() {
            Ok(value @ Value::Object(_)) => {
                let redacted = self.scope.redactor().redact_json(value);
                self.scope.count_redactions(redacted.count());
                Ok(redacted.into_value())
            }
            _ => Err(Failure::error(format!("the tool returned {what} that is not a JSON object"))),
        }
    }

    fn structured(&mut self, json: &str) -> Result<Value, Failure> {
        let mut value = self.object("a structured result", json, self.text_left)?;
        self.cut |= shrink::fit(&mut value, self.text_left);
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

    fn push_image(&mut self, wit::Image { media_type, data }: wit::Image) -> Result<(), Failure> {
        let subtype = media_type.strip_prefix("image/").filter(|it| (1..=16).contains(&it.len()));
        if !subtype.is_some_and(|it| it.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"+-.".contains(&byte))) {
            return Err(Failure::error("the tool returned an image whose media type is not like `image/png`"));
        }
        self.spend_media(&data)?;
        self.content.push(Content::Image { media_type, data });
        Ok(())
    }

    fn push_other(&mut self, json: &str) -> Result<(), Failure> {
        let mut block = self.object("a block", json, self.media_left / 4)?;
        if !matches!(block["type"].as_str(), Some("audio" | "resource" | "resource_link")) {
            return Err(Failure::error("the tool returned a block that is not audio, a resource or a link to one"));
        }
        let encoded = block["data"].as_str().or(block["resource"]["blob"].as_str()).unwrap_or_default();
        let data = base64::Engine::decode(&base64::engine::general_purpose::STANDARD, encoded)
            .map_err(|_| Failure::error("the tool returned a block whose data is not base64"))?;
        self.spend_media(&data)?;
        let media = encoded.len();
        self.cut |= shrink::fit(&mut block, self.text_left + media);
        self.text_left = self.text_left.saturating_sub(shrink::measure(&block).saturating_sub(media));
        self.content.push(Content::Other(block));
        Ok(())
    }

    /// Binary data can be neither cut nor redacted, so it leaves whole or not at all.
    fn spend_media(&mut self, data: &[u8]) -> Result<(), Failure> {
        self.media_left = self.media_left.checked_sub(data.len()).ok_or_else(|| {
            Stop::Limit(format!("the result is larger than the `image` limit of {}", size(self.scope.limits().image)))
        })?;
        if !self.scope.redactor().find(data).is_empty() {
            self.scope.count_redactions(1);
            return Err(Failure::error("the result was withheld: its binary data holds a credential"));
        }
        Ok(())
    }

    fn finish(mut self) -> Reply {
        if self.cut {
            let limit = size(self.scope.limits().output);
            self.content.push(Content::Text(format!("[cut at the `output` limit of {limit}; ask for less at a time]")));
        }
        Reply { content: self.content, structured: None, truncated: self.cut }
    }
}
