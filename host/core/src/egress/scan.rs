//! Searches a request for credentials, as written and as a server would decode it.
//!
//! This stops a fooled model from pasting a key into a request. A hostile tool can encode what it knows in ways that
//! no search finds, which is why it is never told a secret.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use bytes::Bytes;
use http::HeaderMap;
use toolmoat_policy::http::{Hosts, Permit};
use toolmoat_policy::{Capability, Denial, DenialKind};
use toolmoat_redact::Redactor;

use super::decode::{Decoder, Step};

/// Why a request may not go, as the end of the sentence "this request ...".
type Finding = String;

/// Denies a request whose URL holds a credential. `written` is that URL before parsing lowered its host's case.
/// The denial's target leaves out the part in which it was found.
pub(super) fn url(redactor: &Redactor, written: &str, permit: &Permit) -> Result<(), Denial> {
    let (url, rule) = (permit.url(), permit.rule());
    let denial = |place: String, finding: Finding| Denial {
        target: format!("{} {place} [the rest is withheld]", permit.method()),
        ..carries(permit, &finding)
    };
    if matches!(rule.hosts, Hosts::Any | Hosts::Subdomains(_)) {
        let name = written.split('/').nth(2).unwrap_or_default();
        search(redactor, format!("://{name}").as_bytes(), "URL").map_err(|finding| denial(rule.url(), finding))?;
    }
    let found = search(redactor, url.as_str().as_bytes(), "URL");
    found.map_err(|finding| denial(url.origin().ascii_serialization(), finding))
}

/// The denial of a request in which something was found.
pub(super) fn carries(permit: &Permit, finding: &str) -> Denial {
    let reason = format!("this request {finding}; send it without, as the host adds the credentials that a URL needs");
    Denial::new(Capability::Http, DenialKind::CredentialInRequest, permit.target(), reason)
}

pub(super) fn headers(redactor: &Redactor, headers: &HeaderMap) -> Result<(), Finding> {
    let mut lines = Vec::new();
    for (name, value) in headers {
        let value = value.as_bytes();
        let basic = value.split_at_checked(6).filter(|(scheme, _)| scheme.eq_ignore_ascii_case(b"basic "));
        let login = basic.and_then(|(_, login)| BASE64_STANDARD.decode(login.trim_ascii()).ok()).unwrap_or_default();
        lines.extend([name.as_str().as_bytes(), b": ", value, b"\n", &login, b"\n"].concat());
        // The case of a name was lowered on its way here. One with no digit is words.
        if name.as_str().contains(|c: char| c.is_ascii_digit()) {
            lines.extend(name.as_str().to_ascii_uppercase().bytes().chain(*b"\n"));
        }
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
    match redactor.through_escapes().find(bytes).first() {
        Some(found) => Err(format!("carries a credential in its {place}: {}", found.marker())),
        None => Ok(()),
    }
}
