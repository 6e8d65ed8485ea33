//! From one of the client's lines to a message for rmcp, or to the error that answers the line.
//!
//! Invariant: no line ends the server. rmcp sees only messages that it can parse.

use rmcp::ErrorData;
use rmcp::model::{CallToolRequest, ClientJsonRpcMessage, InitializeRequestParams, RequestId};
use serde::Deserialize;
use serde_json::Value;

use crate::budget::Charge;
use crate::skim::{self, Skim};

const BYTE_ORDER_MARK: &[u8] = b"\xef\xbb\xbf";

/// Gives `None` for a line that calls for nothing. The error is the reply to send. A call is added to `charge`.
pub fn message(line: &[u8], charge: &mut Charge) -> Result<Option<ClientJsonRpcMessage>, Value> {
    let line = line.strip_prefix(BYTE_ORDER_MARK).unwrap_or(line).trim_ascii();
    if line.is_empty() {
        return Ok(None);
    }
    let counted = skim::count_values(line).and_then(|values| Ok((json(line)?, values)));
    let (message, values) = counted.map_err(|error| Skim::of(line).refuse(error))?;
    if message.get("method").is_none() && (message.get("result").is_some() || message.get("error").is_some()) {
        // A malformed answer gets no error, since answering an answer could start an exchange without end.
        return Ok(serde_json::from_value(message).ok());
    }
    let id = message.get("id").and_then(|id| RequestId::deserialize(id).ok());
    let refuse = |error| skim::refusal(id.clone(), error);
    check_envelope(&message, id.is_some()).map_err(|why| refuse(ErrorData::invalid_request(why, None)))?;
    // Only a call is held for long. A cancellation or an answer must get through a full budget.
    if message["method"] == "tools/call" {
        charge.add_request(line.len(), values).map_err(refuse)?;
    }
    typed(message, id.clone()).map(Some).map_err(|error| {
        refuse(ErrorData::invalid_params(format!("the parameters do not fit the method: {error}"), None))
    })
}

fn json(line: &[u8]) -> Result<Value, ErrorData> {
    serde_json::from_slice(line).map_err(|error| {
        ErrorData::parse_error(format!("the line is not JSON: {error}; send one message a line, in UTF-8"), None)
    })
}

fn check_envelope(message: &Value, has_usable_id: bool) -> Result<(), &'static str> {
    match message {
        Value::Array(_) => Err("batches are not supported; send one message a line"),
        _ if message["jsonrpc"] != "2.0" => Err("a message is an object whose `jsonrpc` is \"2.0\""),
        _ if !message["method"].is_string() => Err("`method` must be a string"),
        _ if message.get("id").is_some() && !has_usable_id => Err("`id` must be a string or a 64-bit integer"),
        _ => Ok(()),
    }
}

fn typed(message: Value, id: Option<RequestId>) -> serde_json::Result<ClientJsonRpcMessage> {
    match (message["method"].as_str(), id) {
        // rmcp's general parser copies the message and tries the type of each method on it in turn.
        (Some("tools/call"), Some(id)) => return Ok(ClientJsonRpcMessage::request(call(message)?.into(), id)),
        // rmcp would take a malformed handshake for some other method, and name the wrong cause.
        (Some("initialize"), _) => drop(InitializeRequestParams::deserialize(&message["params"])?),
        _ => {}
    }
    serde_json::from_value(message)
}

/// The arguments can be large, so they are moved past the parser. `null` stands for none.
fn call(mut message: Value) -> serde_json::Result<CallToolRequest> {
    let params = message.get_mut("params").and_then(Value::as_object_mut);
    let arguments = match params.and_then(|params| params.remove("arguments")) {
        None | Some(Value::Null) => None,
        Some(Value::Object(arguments)) => Some(arguments),
        Some(_) => return Err(serde::de::Error::custom("`arguments` must be an object")),
    };
    let mut call: CallToolRequest = serde_json::from_value(message)?;
    call.params.arguments = arguments;
    Ok(call)
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::budget::Budget;

    fn message(line: &[u8]) -> Result<Option<ClientJsonRpcMessage>, Value> {
        super::message(line, &mut Budget::new(0).charge())
    }

    fn parse_call(params: Value) -> Result<Value, Value> {
        let line = json!({ "jsonrpc": "2.0", "id": 7, "method": "tools/call", "params": params }).to_string();
        message(line.as_bytes()).map(|message| json!(message)["params"].take())
    }

    #[test]
    fn a_call_keeps_every_parameter() {
        let params = json!({
            "name": "wait",
            "arguments": { "ms": [1, { "a": null }] },
            "requestState": "state",
            "inputResponses": { "question": { "action": "decline" } },
            "_meta": { "progressToken": 1 },
        });
        assert_eq!(parse_call(params.clone()), Ok(params));
    }

    #[test]
    fn arguments_are_an_object_or_null() {
        assert_eq!(parse_call(json!({ "name": "wait", "arguments": null })), Ok(json!({ "name": "wait" })));
        let refusal = parse_call(json!({ "name": "wait", "arguments": [] })).unwrap_err();
        assert_eq!((&refusal["id"], &refusal["error"]["code"]), (&json!(7), &json!(-32602)));
    }

    #[test]
    fn an_answer_is_passed_on_or_dropped_but_never_refused() {
        assert!(matches!(message(br#"{"jsonrpc":"2.0","id":1,"result":{}}"#), Ok(Some(_))));
        assert!(matches!(message(br#"{"id":[],"error":5}"#), Ok(None)));
    }
}
