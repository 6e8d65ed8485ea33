//! The query parameters that the host adds to a request.

use toolmoat_policy::http::{Header, Permit};
use url::form_urlencoded;

use super::error::HttpError;
use super::headers;
use crate::secrets::Secrets;

/// The URL to request: the one that was judged, with the rule's parameters. It holds secrets, so it goes to the server
/// and nowhere else.
pub(super) fn url(permit: &Permit, secrets: &Secrets) -> Result<String, HttpError> {
    let (mut url, parameters) = (permit.url().clone(), &permit.rule().query);
    if parameters.is_empty() {
        return Ok(url.into());
    }
    let pair = |parameter: &Header| Ok(format!("{}={}", parameter.name, encode(&headers::text(parameter, secrets)?)));
    // Ours go first, so that nothing which the tool leaves unfinished can run on into a secret.
    let mut pairs = parameters.iter().map(pair).collect::<Result<Vec<_>, HttpError>>()?;
    pairs.extend(permit.url().query().map(str::to_owned));
    url.set_query(Some(&pairs.join("&")));
    Ok(url.into())
}

/// The secrets of `parameter` as a URL spells them, where that differs. A server that quotes the URL inside another, or
/// in base64, encodes these once more, and the secret's own forms would not match that.
pub(super) fn spellings(parameter: &Header, secrets: &Secrets) -> Vec<String> {
    let values = parameter.secrets().filter_map(|name| secrets.value(name));
    values.filter_map(|value| Some(encode(value)).filter(|encoded| encoded != value)).collect()
}

/// Not every server reads `+` as a space.
fn encode(value: &str) -> String {
    form_urlencoded::byte_serialize(value.as_bytes()).collect::<String>().replace('+', "%20")
}
