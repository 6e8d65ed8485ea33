//! The hosts, paths, methods and headers that a rule can name.

use percent_encoding::percent_decode_str;
use url::{Host, Url};

use super::rule::{Hosts, ip, is_ambiguous};

/// Stands for `*` while the rest of a rule's URL is parsed.
pub(crate) const STAND_IN: &str = "any";

/// Whether a rule for the origin of `url` and this path would load.
pub(super) fn can_name(url: &Url, path: &str) -> bool {
    hosts(url, false).is_some() && !is_ambiguous(path) && !path.contains("//") && !path.contains('*')
}

/// The hosts that a rule for `url` covers. `wild` says that the URL starts with [`STAND_IN`] in place of `*`.
pub(crate) fn hosts(url: &Url, wild: bool) -> Option<Hosts> {
    let host = url.host()?;
    let Host::Domain(name) = host else { return ip(&host).map(Hosts::Address) };
    if wild && name == STAND_IN {
        return Some(Hosts::Any);
    }
    let name = name.strip_suffix('.').unwrap_or(name);
    let is_label =
        |label: &str| !label.is_empty() && label.chars().all(|c| c.is_ascii_alphanumeric() || "-_".contains(c));
    if !name.split('.').all(is_label) {
        return None;
    }
    Some(if wild { Hosts::Subdomains(name.split_once('.')?.1.to_owned()) } else { Hosts::Name(name.to_owned()) })
}

/// Whether a rule may name this upper-case method. `CONNECT` opens a tunnel, and `TRACE` echoes credentials.
pub(crate) fn is_method(method: &str) -> bool {
    (1..=32).contains(&method.len())
        && method.chars().all(|c| c.is_ascii_uppercase() || c == '-')
        && !matches!(method, "CONNECT" | "TRACE")
}

/// Whether HTTP defines this method as one that changes nothing.
pub(crate) fn is_safe(method: &str) -> bool {
    ["GET", "HEAD"].iter().any(|safe| method.eq_ignore_ascii_case(safe))
}

/// Whether `name` is a subdomain of `parent`, at any depth.
pub(crate) fn is_subdomain(name: &str, parent: &str) -> bool {
    name.strip_suffix(parent).is_some_and(|rest| rest.ends_with('.'))
}

/// Whether a header steers the connection, or can make a server read another method, host or path than was judged.
pub fn is_reserved_header(name: &str) -> bool {
    #[rustfmt::skip]
    const RESERVED: &[&str] = &[
        "host", "connection", "keep-alive", "proxy-authenticate", "proxy-authorization", "proxy-connection", "te",
        "trailer", "transfer-encoding", "upgrade", "http2-settings", "x-http-method", "x-http-method-override",
        "x-method-override", "x-original-url", "x-rewrite-url", "x-forwarded-host", "x-forwarded-prefix",
        "x-forwarded-uri", "x-original-uri", "x-original-method", "x-forwarded-method", "x-host", "forwarded",
    ];
    RESERVED.contains(&name.to_ascii_lowercase().replace('_', "-").as_str())
}

/// The spelling that all names share which some server takes for one query parameter. ASP.NET ignores case, PHP reads
/// `a.b` and `a b` as `a_b`, and many read `a[]` and `[a]` as `a`.
pub(crate) fn parameter_name(written: &str) -> String {
    let spaced = written.replace('+', " ");
    let name = percent_decode_str(&spaced).decode_utf8_lossy().to_uppercase().to_lowercase();
    let name = name.trim_start_matches([' ', '[', ']']);
    // PHP also reads a bracket that is never closed as `_`.
    let ends: &[char] = if name.contains(']') { &['[', ']', '\0'] } else { &['\0'] };
    name.split(ends).next().unwrap_or_default().trim_end().replace(['.', ' ', '['], "_")
}
