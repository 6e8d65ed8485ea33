//! An [`Outcome`] as the tool result of each model API.

use base64::Engine;
use serde_json::{Value, json};

use crate::outcome::{Content, Outcome, Status};

/// None of these APIs takes audio or a resource from a tool, so such blocks are left out.
impl Outcome {
    /// A message for OpenAI Chat Completions. That API takes no image from a tool, so a line of text stands for each.
    pub fn to_openai(&self, tool_call_id: &str) -> Value {
        let content = self.text() + &"\n[an image was left out]".repeat(self.images().count());
        json!({ "role": "tool", "tool_call_id": tool_call_id, "content": content })
    }

    /// An element of `input` in an OpenAI Responses request.
    pub fn to_openai_responses(&self, call_id: &str) -> Value {
        let image = |(media_type, data)| json!({ "type": "input_image", "image_url": format!("data:{media_type};base64,{}", base64(data)) });
        let output: Value = if self.images().next().is_some() {
            let text = json!({ "type": "input_text", "text": self.text() });
            std::iter::once(text).chain(self.images().map(image)).collect()
        } else {
            self.text().into()
        };
        json!({ "type": "function_call_output", "call_id": call_id, "output": output })
    }

    /// A block of a user message in an Anthropic Messages request. Any status but [`Status::Ok`] sets `is_error`.
    pub fn to_anthropic(&self, tool_use_id: &str) -> Value {
        let image = |(media_type, data)| json!({ "type": "image", "source": { "type": "base64", "media_type": media_type, "data": base64(data) } });
        // That API refuses an empty text block.
        let text = Some(self.text()).filter(|text| !text.trim().is_empty());
        let text = text.map(|text| json!({ "type": "text", "text": text }));
        let content: Value = text.into_iter().chain(self.images().map(image)).collect();
        let is_error = self.status != Status::Ok;
        json!({ "type": "tool_result", "tool_use_id": tool_use_id, "content": content, "is_error": is_error })
    }

    /// The media type and the bytes of each image.
    fn images(&self) -> impl Iterator<Item = (&str, &[u8])> {
        self.content.iter().filter_map(|block| match block {
            Content::Image { media_type, data } => Some((media_type.as_str(), data.as_slice())),
            _ => None,
        })
    }
}

fn base64(data: &[u8]) -> String {
    base64::engine::general_purpose::STANDARD.encode(data)
}
