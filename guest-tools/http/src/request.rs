//! `http_request`: one request, and its response as a structured result.

use std::collections::BTreeMap;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use schemars::JsonSchema;
use serde::de::IgnoredAny;
use serde::{Deserialize, Serialize};
use toolmoat_sdk::http::{Request, Response};
use toolmoat_sdk::{Error, Result, Structured, context};

use crate::text;

/// Sends one HTTP request and returns the status, headers and body of the response. Any status is a result, and
/// redirects are followed. The host adds the credentials that a URL needs: never put one in the request.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Arguments {
    /// The whole URL, starting with https:// or http://.
    url: String,
    /// GET unless given.
    method: Option<String>,
    /// Header names and their values.
    headers: Option<BTreeMap<String, String>>,
    /// What to send with a method such as POST. JSON is labelled as JSON unless Content-Type says otherwise.
    body: Option<String>,
    /// True if `body` is base64, to be sent as the bytes that it stands for.
    body_is_base64: Option<bool>,
}

#[derive(Serialize, JsonSchema)]
pub struct Reply {
    status: u16,
    /// Where the response came from, after redirects.
    url: String,
    /// Names are in lower case. The values of a repeated header are joined by commas, or by newlines for set-cookie.
    headers: BTreeMap<String, String>,
    body: String,
    /// True if the body is not text, and is given in base64.
    body_is_base64: bool,
    /// True if the body is cut short at the output limit.
    truncated: bool,
}

pub fn http_request(arguments: Arguments) -> Result<Structured<Reply>> {
    let reply = reply(request(arguments)?.send()?)?;
    let truncated = reply.truncated;
    Ok(Structured::new(reply).truncated(truncated))
}

fn request(arguments: Arguments) -> Result<Request> {
    let method = arguments.method.as_deref().filter(|method| !method.is_empty()).unwrap_or("GET");
    let mut request = Request::new(method, &arguments.url)?;
    let headers = arguments.headers.unwrap_or_default();
    for (name, value) in &headers {
        request = request.header(name, value);
    }
    let mut body = arguments.body.unwrap_or_default();
    if arguments.body_is_base64 == Some(true) {
        body.retain(|character| !character.is_ascii_whitespace());
        let unfit = |error| Error::invalid(format!("body is not base64 ({error}); leave body_is_base64 out for text"));
        return Ok(request.body(BASE64_STANDARD.decode(body).map_err(unfit)?));
    }
    let labelled = headers.keys().any(|name| name.eq_ignore_ascii_case("content-type"));
    if !labelled && body.trim_start().starts_with(['{', '[']) && serde_json::from_str::<IgnoredAny>(&body).is_ok() {
        request = request.header("content-type", "application/json");
    }
    Ok(request.body(body))
}

fn reply(mut response: Response) -> Result<Reply> {
    let (status, url, headers) = (response.status(), context::redact(response.url().as_str()), headers(&response));
    let mut reply = Reply { status, url, headers, body: String::new(), body_is_base64: false, truncated: false };
    let room = context::output_limit().saturating_sub(serde_json::to_string(&reply)?.len());

    let most = room.saturating_add(text::MARGIN);
    let bytes = response.read(most)?;
    let complete = bytes.len() < most;
    let cut = match text::decode(response.header("content-type").unwrap_or_default(), &bytes, complete) {
        Some(body) => {
            reply.body = text::redact(&body, complete);
            fitting(&reply.body, room)
        }
        None => {
            reply.body = BASE64_STANDARD.encode(text::redact_bytes(&bytes, complete));
            reply.body_is_base64 = true;
            room / 4 * 4
        }
    };
    reply.truncated = !complete || cut < reply.body.len();
    reply.body.truncate(cut);
    Ok(reply)
}

fn headers(response: &Response) -> BTreeMap<String, String> {
    let mut headers = BTreeMap::<String, String>::new();
    for (name, value) in response.headers() {
        let joint = if name == "set-cookie" { "\n" } else { ", " };
        let append = |known: &mut String| known.extend([joint, value]);
        headers.entry(name.clone()).and_modify(append).or_insert_with(|| value.clone());
    }
    headers
}

/// The length of the longest start of `text` that takes at most `room` bytes inside a JSON string.
fn fitting(text: &str, mut room: usize) -> usize {
    let overflows = |byte| {
        let size = match byte {
            b'"' | b'\\' | b'\n' | b'\r' | b'\t' => 2,
            ..b' ' => 6,
            _ => 1,
        };
        room.checked_sub(size).map(|left| room = left).is_none()
    };
    text.bytes().position(overflows).map_or(text.len(), |at| text.floor_char_boundary(at))
}
