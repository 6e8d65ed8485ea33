//! Searches a request for credentials, as written and as a server would decode it.
//!
//! This stops a fooled model from pasting a key into a request. A hostile tool can encode what it knows in ways that
//! no search finds, which is why it is never told a secret.

use std::borrow::Cow;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::HeaderMap;
use percent_encoding::percent_decode;
use toolmoat_redact::Redactor;

use super::decode::{Decoder, Step};

/// Why a request may not go, as the end of the sentence "this request ...".
pub(super) type Finding = String;

/// `written` is the URL before parsing, which lowers the case of its host and so would disguise a key there.
pub(super) fn head(redactor: &Redactor, written: &str, url: &str, headers: &HeaderMap) -> Result<(), Finding> {
    search(redactor, written.as_bytes(), "URL")?;
    if url != written {
        search(redactor, url.as_bytes(), "URL")?;
    }
    let mut lines = Vec::new();
    for (name, value) in headers {
        let value = value.as_bytes();
        let basic = value.split_at_checked(6).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"basic "));
        let login = basic.and_then(|(_, login)| BASE64_STANDARD.decode(login.trim_ascii()).ok()).unwrap_or_default();
        lines.extend([name.as_str().as_bytes(), b": ", value, b"\n", &login, b"\n"].concat());
    }
    search(redactor, &lines, "headers")
}

/// A compressed body is searched as up to `most` decoded bytes.
pub(super) fn body(redactor: &Redactor, headers: &HeaderMap, body: &Bytes, most: u64) -> Result<(), Finding> {
    let opaque = || "has a compressed body that the host cannot search for credentials".to_owned();
    search(redactor, body, "body")?;
    let mut decoder = Decoder::new(headers).map_err(|_| opaque())?;
    if decoder.is_plain() {
        return Ok(());
    }
    decoder.push(body.clone());
    decoder.end();
    let mut plain = Vec::new();
    while let Step::Data(piece) = decoder.next().map_err(|_| opaque())? {
        plain.extend_from_slice(&piece);
        if plain.len() as u64 > most {
            return Err(opaque());
        }
    }
    search(redactor, &plain, "body")
}

fn search(redactor: &Redactor, bytes: &[u8], place: &str) -> Result<(), Finding> {
    let find = |bytes: &[u8]| match redactor.find(bytes).first() {
        Some(found) => Err(format!("carries a credential in its {place}: {}", found.marker())),
        None => Ok(()),
    };
    find(bytes)?;
    let decoded: Cow<'_, [u8]> = percent_decode(bytes).into();
    if matches!(decoded, Cow::Owned(_)) {
        find(&decoded)?;
    }
    // In a form, and in most queries, a plus sign is a space.
    if bytes.contains(&b'+') {
        let spaced: Vec<u8> = bytes.iter().map(|&byte| if byte == b'+' { b' ' } else { byte }).collect();
        find(&Cow::from(percent_decode(&spaced)))?;
    }
    Ok(())
}
