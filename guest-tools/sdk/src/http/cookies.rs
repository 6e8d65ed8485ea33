//! [`Jar`]: the cookies that are set along one chain of redirects.
//!
//! A cookie goes back only to the origin that set it, whatever its `Domain`, so no list of public suffixes is needed.

use url::{Origin, Url};

const MAX_COOKIES: usize = 64;

#[derive(Default)]
pub(super) struct Jar(Vec<Cookie>);

struct Cookie {
    origin: Origin,
    path: String,
    /// `name=value`.
    pair: String,
}

impl Jar {
    /// Takes the cookies that the response to `url` sets or deletes.
    pub(super) fn keep(&mut self, url: &Url, headers: &[(String, String)]) {
        for (_, header) in headers.iter().filter(|(name, _)| name == "set-cookie") {
            let mut parts = header.split(';').map(str::trim);
            let Some(pair) = parts.next().filter(|pair| pair.contains('=')) else { continue };
            let attribute = |wanted: &str| {
                let mut attributes = parts.clone().filter_map(|part| part.split_once('='));
                attributes.find(|(name, _)| name.eq_ignore_ascii_case(wanted)).map(|(_, value)| value)
            };
            let own_directory = url.path().rsplit_once('/').map_or("", |(directory, _)| directory);
            let path = attribute("path").unwrap_or(own_directory).trim_end_matches('/').to_owned();
            self.0.retain(|old| old.origin != url.origin() || old.path != path || name(&old.pair) != name(pair));
            let is_deleted = attribute("max-age").is_some_and(|age| age == "0" || age.starts_with('-'))
                || attribute("expires").is_some_and(|date| date.contains("1970"));
            if !is_deleted && self.0.len() < MAX_COOKIES {
                self.0.push(Cookie { origin: url.origin(), path, pair: pair.to_owned() });
            }
        }
    }

    /// The `Cookie` header for `url`, with the cookies of the caller's own `headers`. `None` if the jar adds nothing.
    pub(super) fn header(&self, url: &Url, headers: &[(String, String)]) -> Option<String> {
        let is_beneath =
            |path: &str| url.path().strip_prefix(path).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'));
        let fitting = self.0.iter().filter(|cookie| cookie.origin == url.origin() && is_beneath(&cookie.path));
        let set: Vec<&str> = fitting.map(|cookie| cookie.pair.as_str()).collect();
        let given = headers.iter().filter(|(name, _)| name == "cookie").flat_map(|(_, value)| value.split(';'));
        let given = given.map(str::trim).filter(|pair| set.iter().all(|newer| name(newer) != name(pair)));
        (!set.is_empty()).then(|| given.chain(set.iter().copied()).collect::<Vec<_>>().join("; "))
    }
}

fn name(pair: &str) -> &str {
    pair.split('=').next().unwrap_or_default()
}
