//! Signs a request's body with an HMAC, as its rule says.

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http::HeaderMap;
use ring::hmac;
use toolmoat_policy::http::sign::{Algorithm, Encoding, Sign};
use toolmoat_policy::http::{Header, Part};

use super::error::HttpError;
use super::headers;
use crate::ambient;
use crate::secrets::Secrets;

/// Sets the headers of `sign`, in place of any that the tool gave those names, and returns the signature.
pub(super) fn add(headers: &mut HeaderMap, sign: &Sign, body: &[u8], secrets: &Secrets) -> Result<String, HttpError> {
    let key = secrets.value(&sign.secret).ok_or_else(|| HttpError::Header { name: sign.secret.clone() })?;
    let algorithm = match sign.algorithm {
        Algorithm::Sha1 => hmac::HMAC_SHA1_FOR_LEGACY_USE_ONLY,
        Algorithm::Sha256 => hmac::HMAC_SHA256,
        Algorithm::Sha512 => hmac::HMAC_SHA512,
    };
    let timestamp = ambient::unix_time();
    let [before, after] = sign.around_body(timestamp);
    let mut context = hmac::Context::with_key(&hmac::Key::new(algorithm, key.as_bytes()));
    [before.as_bytes(), body, after.as_bytes()].into_iter().for_each(|piece| context.update(piece));
    let signature = match sign.encoding {
        Encoding::Hex => hex::encode(context.sign()),
        Encoding::Base64 => BASE64_STANDARD.encode(context.sign()),
    };
    for (name, value) in sign.headers_with(&signature, timestamp) {
        headers::inject(headers, &Header { name: name.to_owned(), value: vec![Part::Text(value)] }, secrets)?;
    }
    Ok(signature)
}
