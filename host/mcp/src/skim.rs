//! A look at a message that cannot or must not be parsed, in constant memory.
//!
//! A client waits for ever on an error that lacks its request's id, and the id may stand anywhere in a message that is
//! too long, too deep, cut short or not UTF-8.

use rmcp::ErrorData;
use rmcp::model::RequestId;
use serde::Deserialize;
use serde_json::{Value, json};

/// The array elements and object members of one message. Each costs far more in memory than it does on the wire.
const MAX_VALUES: usize = 250_000;
/// The bytes in a message whose values are not counted.
const SHORT: usize = 256;
/// The longest top-level member that can be taken for the id.
const MAX_MEMBER: usize = 512;

#[derive(Default)]
pub struct Skim {
    depth: usize,
    quoted: bool,
    escaped: bool,
    values: usize,
    /// The start of the top-level member that is being read.
    member: Vec<u8>,
    id: Option<RequestId>,
}

impl Skim {
    pub fn of(message: &[u8]) -> Self {
        let mut skim = Self::default();
        skim.push(message);
        skim
    }

    pub fn push(&mut self, bytes: &[u8]) {
        for &byte in bytes {
            let inside = self.depth > 0;
            match byte {
                _ if self.escaped => self.escaped = false,
                b'"' => self.quoted = !self.quoted,
                _ if self.quoted => self.escaped = byte == b'\\',
                b',' | b'}' if self.depth == 1 => {
                    self.values += 1;
                    self.end_member();
                    continue;
                }
                b',' => self.values += 1,
                b'{' | b'[' => (self.depth, self.values) = (self.depth + 1, self.values + 1),
                b'}' | b']' => self.depth = self.depth.saturating_sub(1),
                _ => {}
            }
            if inside && self.member.len() < MAX_MEMBER {
                self.member.push(byte);
            }
        }
    }

    fn end_member(&mut self) {
        #[derive(Deserialize)]
        struct Member {
            id: RequestId,
        }
        if self.id.is_none() && self.member.len() < MAX_MEMBER && self.member.trim_ascii().starts_with(b"\"id\"") {
            let object = [b"{", self.member.as_slice(), b"}"].concat();
            self.id = serde_json::from_slice::<Member>(&object).ok().map(|member| member.id);
        }
        self.member.clear();
    }

    /// The error reply to the skimmed message.
    pub fn refuse(self, error: ErrorData) -> Value {
        refusal(self.id, error)
    }
}

/// An error reply. JSON-RPC gives the id as `null` where it is not known.
pub fn refusal(id: Option<RequestId>, error: ErrorData) -> Value {
    json!({ "jsonrpc": "2.0", "id": id, "error": error })
}

pub fn too_long(limit: usize) -> ErrorData {
    let message = format!("limit: the message is over {limit} bytes; send less, or ask for a higher `--max-request`");
    ErrorData::invalid_request(message, None)
}

/// Counts the values in `message` before it is parsed, and checks that they are not too many.
pub fn count_values(message: &[u8]) -> Result<usize, ErrorData> {
    // A short message is taken to hold as many as it could, which spares it a pass.
    let values = if message.len() <= SHORT { message.len() / 2 } else { Skim::of(message).values };
    if values > MAX_VALUES {
        let message = format!("limit: the message holds over {MAX_VALUES} JSON values; split the work");
        return Err(ErrorData::invalid_request(message, None));
    }
    Ok(values)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_top_level_id_is_found_wherever_the_message_is_cut() {
        let long_id = format!(r#"{{"id":"{}"}}"#, "x".repeat(MAX_MEMBER));
        let rows: [(&[u8], Value); 9] = [
            (br#"{"id":7,"method":"#, json!(7)),
            (br#"{ "params":{"id":1,"list":[{"id":2}]} , "id" : 7 }"#, json!(7)),
            (br#"{"text":"\",\"id\":1,\\","id":"a,}\""}"#, json!("a,}\"")),
            (b"{\"text\":\"\xff\",\"id\":7}", json!(7)),
            (br#"{"id":7,"id":8}"#, json!(7)),
            (br#"{"params":{"id":1}}"#, Value::Null),
            (br#"{"id":1.5}"#, Value::Null),
            (b"]]}}", Value::Null),
            (long_id.as_bytes(), Value::Null),
        ];
        for (message, id) in rows {
            for cut in 0..=message.len() {
                let mut skim = Skim::of(&message[..cut]);
                skim.push(&message[cut..]);
                assert_eq!(skim.refuse(too_long(1))["id"], id, "{} cut at {cut}", message.escape_ascii());
            }
        }
    }

    #[test]
    fn values_are_counted_outside_strings_only() {
        let array = |length| json!(vec![0; length]).to_string();
        assert!(count_values(array(MAX_VALUES).as_bytes()).is_ok());
        assert!(count_values(array(MAX_VALUES + 1).as_bytes()).is_err());
        assert!(count_values(json!([array(MAX_VALUES + 1)]).to_string().as_bytes()).is_ok());
    }
}
