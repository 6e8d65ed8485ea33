//! Reads the headers and query parameters that the host adds to a request, in which `${name}` stands for a secret.

use std::collections::BTreeMap;

use super::error::{LoadError, nearest};
use super::node::Node;
use crate::http::syntax::parameter_name;
use crate::http::{Header, Part, is_reserved_header};
use crate::model::Secret;

/// The values of `[secrets]`, by name.
pub(super) type Secrets = BTreeMap<String, Secret>;

pub(super) fn header(node: Node<'_>, secrets: &Secrets) -> Result<Header, LoadError> {
    Ok(Header { name: header_name(node)?, value: value(node, secrets)? })
}

/// The key of `node`, in lower case.
pub(super) fn header_name(node: Node<'_>) -> Result<String, LoadError> {
    let name = node.key.to_ascii_lowercase();
    let is_token = !name.is_empty() && name.chars().all(|c| c.is_ascii_alphanumeric() || "!#$%&'*+-.^_`|~".contains(c));
    if !is_token || is_reserved_header(&name) || name == "content-length" {
        return Err(
            node.error(format!("a rule cannot set the header {:?}", node.key), "remove it, or check its spelling")
        );
    }
    Ok(name)
}

/// One entry of `query`.
pub(super) fn parameter(node: Node<'_>, secrets: &Secrets) -> Result<Header, LoadError> {
    let is_plain = node.key.chars().all(|c| c.is_ascii_alphanumeric() || "-._~$".contains(c));
    // `_method` would have the server take the request for another than was judged.
    if !is_plain || matches!(parameter_name(node.key).as_str(), "" | "_method") {
        let hint = "use ASCII letters, digits and `-._~$`, and not `_method`";
        return Err(node.error(format!("a rule cannot set the query parameter {:?}", node.key), hint));
    }
    Ok(Header { name: node.key.to_owned(), value: value(node, secrets)? })
}

/// `name`, if `[secrets]` has it.
pub(super) fn declared(node: Node<'_>, name: &str, secrets: &Secrets) -> Result<String, LoadError> {
    if secrets.contains_key(name) {
        return Ok(name.to_owned());
    }
    let hint = match nearest(name, secrets.keys().map(String::as_str)) {
        Some(near) if node.string()?.contains(&format!("${{{name}}}")) => format!("did you mean ${{{near}}}?"),
        Some(near) => format!("did you mean {near:?}?"),
        None => r#"declare it under [secrets], as in `name = { env = "VARIABLE" }`"#.to_owned(),
    };
    Err(node.error(format!("there is no secret named {name:?}"), hint))
}

pub(super) fn value(node: Node<'_>, secrets: &Secrets) -> Result<Vec<Part>, LoadError> {
    let (mut value, mut rest) = (Vec::new(), node.word()?);
    while let Some((before, after)) = rest.split_once("${") {
        let (secret, after) =
            after.split_once('}').ok_or_else(|| node.error("a `${` is not closed", "write ${name}"))?;
        value.extend([Part::Text(before.to_owned()), Part::Secret(declared(node, secret, secrets)?)]);
        rest = after;
    }
    value.push(Part::Text(rest.to_owned()));
    value.retain(|part| !matches!(part, Part::Text(text) if text.is_empty()));
    Ok(value)
}
