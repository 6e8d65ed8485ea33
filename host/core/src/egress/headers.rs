//! The headers that the host adds to a request, and those that it takes out.

use http::header::{ACCEPT, ACCEPT_ENCODING, CONTENT_LENGTH, EXPECT, IF_RANGE, RANGE, USER_AGENT};
use http::{HeaderMap, HeaderName, HeaderValue, Method};
use toolmoat_policy::http::{Header, Part};

use super::decode;
use super::error::HttpError;
use crate::secrets::Secrets;

const AGENT: &str = concat!("toolmoat/", env!("CARGO_PKG_VERSION"));

/// What is done to a response.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Treatment {
    /// Its body is passed on as it comes.
    Unchanged,
    /// Its body is decoded, and declared secrets are taken out.
    Decoded,
    /// The same, from a server that is given a secret, and so in one piece and as UTF-8 if it is text.
    KnowsSecret,
}

/// Turns the tool's headers into those that are sent.
pub(super) fn prepare(headers: &mut HeaderMap, method: &Method, length: usize, treatment: Treatment) {
    if treatment == Treatment::KnowsSecret {
        // A range would return an echoed secret in pieces too small to recognise. Servers are free to ignore one.
        for name in [RANGE, IF_RANGE, HeaderName::from_static("request-range")] {
            headers.remove(name);
        }
    }
    if treatment != Treatment::Unchanged {
        // Part of a compressed body cannot be decoded.
        let accepted = if headers.contains_key(RANGE) { "identity" } else { decode::ACCEPTED };
        headers.insert(ACCEPT_ENCODING, HeaderValue::from_static(accepted));
    }
    headers.entry(USER_AGENT).or_insert(HeaderValue::from_static(AGENT));
    headers.entry(ACCEPT).or_insert(HeaderValue::from_static("*/*"));
    headers.remove(EXPECT);
    headers.remove(CONTENT_LENGTH);
    if length > 0 || [Method::POST, Method::PUT, Method::PATCH].contains(method) {
        headers.insert(CONTENT_LENGTH, length.into());
    }
}

/// Sets a header from the policy, in place of any that the tool gave that name.
pub(super) fn inject(headers: &mut HeaderMap, header: &Header, secrets: &Secrets) -> Result<(), HttpError> {
    let name = HeaderName::try_from(&header.name).map_err(|_| HttpError::Header { name: header.name.clone() })?;
    // To a CGI program, `x_key` and `x-key` are one header.
    let same = |other: &&HeaderName| other.as_str().replace('_', "-") == header.name.replace('_', "-");
    for alias in headers.keys().filter(same).cloned().collect::<Vec<_>>() {
        headers.remove(alias);
    }
    headers.insert(name, fill(header, secrets)?);
    Ok(())
}

/// The value of a header from the policy, with this tenant's secrets in it.
pub(super) fn fill(header: &Header, secrets: &Secrets) -> Result<HeaderValue, HttpError> {
    let unfit = |_| HttpError::Header { name: header.name.clone() };
    let mut value = HeaderValue::try_from(text(header, secrets)?).map_err(unfit)?;
    value.set_sensitive(true);
    Ok(value)
}

/// The same as text, for a header or a query parameter.
pub(super) fn text(header: &Header, secrets: &Secrets) -> Result<String, HttpError> {
    let unfit = || HttpError::Header { name: header.name.clone() };
    let mut text = String::new();
    for part in &header.value {
        match part {
            Part::Text(piece) => text.push_str(piece),
            Part::Secret(name) => text.push_str(secrets.value(name).ok_or_else(unfit)?),
        }
    }
    Ok(text)
}
