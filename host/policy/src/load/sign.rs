//! Reads `sign` on an HTTP rule.

use super::error::LoadError;
use super::keys;
use super::node::Node;
use super::secrets::{self, Secrets};
use crate::http::sign::{Algorithm, BODY, Encoding, SIGNATURE, Sign, TIMESTAMP};

const EXAMPLE: &str = r#"{ X-Signature = "sha256={signature}" }"#;
const ALGORITHMS: &[(&str, Algorithm)] =
    &[("sha256", Algorithm::Sha256), ("sha512", Algorithm::Sha512), ("sha1", Algorithm::Sha1)];
const ENCODINGS: &[(&str, Encoding)] = &[("hex", Encoding::Hex), ("base64", Encoding::Base64)];

pub(super) fn sign(node: Node<'_>, secrets: &Secrets) -> Result<Sign, LoadError> {
    let table = node.table(keys::SIGN)?;
    let secret = table.need("secret", r#""name""#)?;
    let header = |node: Node<'_>| Ok((secrets::header_name(node)?, template(node, node.word()?, SIGNATURE)?));
    let mut sign = Sign {
        secret: secrets::declared(secret, secret.word()?, secrets)?,
        algorithm: table.optional("algorithm", |node| one_of(node, ALGORITHMS))?.unwrap_or_default(),
        encoding: table.optional("encoding", |node| one_of(node, ENCODINGS))?.unwrap_or_default(),
        text: table.optional("text", text)?.unwrap_or_else(|| BODY.to_owned()),
        headers: table.map("headers", header)?,
    };
    sign.headers.sort();
    let is_sent = |placeholder: &str| sign.headers.iter().any(|(_, value)| value.contains(placeholder));
    if !is_sent(SIGNATURE) {
        return Err(node.error("no header carries the signature", format!("add `headers = {EXAMPLE}` to `sign`")));
    }
    if sign.text.contains(TIMESTAMP) != is_sent(TIMESTAMP) {
        let hint = format!("a receiver can only check a time that is both signed and sent; put {TIMESTAMP} in both");
        return Err(node.error("only one of `text` and `headers` has the timestamp", hint));
    }
    Ok(sign)
}

fn text(node: Node<'_>) -> Result<String, LoadError> {
    let text = template(node, node.string()?, BODY)?;
    if text.matches(BODY).count() != 1 {
        return Err(node.error(format!("`text` must hold {BODY} once"), r#"write it as in "{timestamp}.{body}""#));
    }
    Ok(text)
}

/// `text`, if it has no placeholder but `own` and the timestamp. Any other would be signed or sent as it is.
fn template(node: Node<'_>, text: &str, own: &str) -> Result<String, LoadError> {
    if text.contains("${") || text.replace(own, "").replace(TIMESTAMP, "").contains(['{', '}']) {
        let hint = format!("only {own} and {TIMESTAMP} may stand here, with no `$` before them");
        return Err(node.error("this text has a placeholder that the host does not fill in", hint));
    }
    Ok(text.to_owned())
}

fn one_of<T: Copy>(node: Node<'_>, known: &[(&str, T)]) -> Result<T, LoadError> {
    let word = node.word()?;
    known.iter().find(|(name, _)| *name == word).map(|(_, value)| *value).ok_or_else(|| {
        let names: Vec<_> = known.iter().map(|(name, _)| format!("{name:?}")).collect();
        node.error(format!("`{}` cannot be {word:?}", node.key), format!("write {}", names.join(" or ")))
    })
}
