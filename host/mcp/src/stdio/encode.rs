//! A message as JSON. The text of a result is escaped with vector instructions, several times as fast as serde_json does.

use memchr::memmem;
use rmcp::model::{ContentBlock, JsonRpcMessage, ServerJsonRpcMessage, ServerResult};
use serde::ser::Error;

/// Where the text goes. No string can hold these bytes, and a result's first block comes before any key of a tool's own.
const EMPTY_TEXT: &[u8] = br#""text":"""#;

/// Appends `message` to `out`.
pub fn message(mut message: ServerJsonRpcMessage, out: &mut Vec<u8>) -> serde_json::Result<()> {
    let Some(text) = first_text(&mut message).map(std::mem::take) else { return serde_json::to_writer(out, &message) };
    let rest = serde_json::to_vec(&message)?;
    let at = memmem::find(&rest, EMPTY_TEXT).ok_or_else(|| Error::custom("a result has no place for its text"))?;
    let (before, after) = rest.split_at(at + EMPTY_TEXT.len());
    out.extend_from_slice(&before[..before.len() - 2]);
    json_escape_simd::escape_into(&text, out);
    out.extend_from_slice(after);
    Ok(())
}

fn first_text(message: &mut ServerJsonRpcMessage) -> Option<&mut String> {
    let JsonRpcMessage::Response(response) = message else { return None };
    let ServerResult::CallToolResult(result) = &mut response.result else { return None };
    let ContentBlock::Text(block) = result.content.first_mut()? else { return None };
    Some(&mut block.text)
}

#[cfg(test)]
mod tests {
    use rmcp::model::{CallToolResult, RequestId};
    use serde_json::{Value, json};

    use super::*;

    #[test]
    fn a_result_reads_the_same_as_from_serde() {
        let every: String = ('\0'..'\u{300}').chain("\u{2028}😀".chars()).collect();
        for text in ["", "plain", r#""text":"""#, "ends in \\", &every, &every.repeat(50)] {
            let mut result = CallToolResult::success(vec![ContentBlock::text(text), ContentBlock::text("")]);
            result.structured_content = Some(json!({ "text": "" }));
            let id = RequestId::String(r#""text":"""#.into());
            let (reply, mut out) =
                (ServerJsonRpcMessage::response(ServerResult::CallToolResult(result), id), Vec::new());
            let expected = json!(reply);
            message(reply, &mut out).unwrap();
            assert_eq!(serde_json::from_slice::<Value>(&out).unwrap(), expected);
        }
    }
}
