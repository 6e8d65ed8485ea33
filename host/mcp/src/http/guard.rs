//! Who may talk to the server: decisions from a request's headers alone.
//!
//! A web page can make its visitor's browser send requests to a loopback port. The `Origin` check stops it, and the
//! `Host` check stops it from passing as the same origin by pointing its own name at that port.

use std::net::IpAddr;

use http::header::{AUTHORIZATION, HOST, HeaderName, ORIGIN};
use http::uri::Authority;
use http::{HeaderMap, StatusCode};
use sha2::{Digest, Sha256};
use subtle::ConstantTimeEq;
use url::Url;

/// The shortest token that is worth having.
const MIN_TOKEN: usize = 16;

/// The checks of `Host`, `Origin` and the bearer token that an HTTP request must pass.
pub struct Guard {
    loopback: bool,
    /// A digest, so that comparing takes the same time whatever the length.
    token: Option<[u8; 32]>,
    /// Likewise, the token of the admin routes.
    admin: Option<[u8; 32]>,
    hosts: Vec<String>,
    origins: Vec<String>,
}

/// Why a request is turned away.
pub struct Refusal {
    pub status: StatusCode,
    /// The label in the metrics.
    pub reason: &'static str,
    pub message: &'static str,
}

impl Refusal {
    pub(super) fn token(message: &'static str) -> Self {
        Self { status: StatusCode::UNAUTHORIZED, reason: "token", message }
    }
}

impl Guard {
    /// A guard for a server that listens on `address`. The error says what is wrong with the token.
    ///
    /// `hosts` and `origins` have been through [`parse_host`] and [`parse_origin`].
    pub fn new(address: IpAddr, token: Option<&str>, hosts: Vec<String>, origins: Vec<String>) -> Result<Self, String> {
        Self::with_admin(address, token, None, hosts, origins)
    }

    /// Likewise, with the token of the admin routes if there is one. `/mcp` then takes the tokens of conversations, and
    /// no request without a token.
    pub fn with_admin(
        address: IpAddr,
        token: Option<&str>,
        admin: Option<&str>,
        hosts: Vec<String>,
        origins: Vec<String>,
    ) -> Result<Self, String> {
        let loopback = address.to_canonical().is_loopback();
        if !loopback && token.or(admin).is_none() {
            return Err(format!(
                "other machines could reach {address}, so it needs a bearer token; set TOOLMOAT_TOKEN or give \
                 `--token-file`, or listen on 127.0.0.1"
            ));
        }
        if token.is_some() && token == admin {
            return Err("the admin token is also the bearer token of clients; give each a value of its own".to_owned());
        }
        let checked = |name: &str, token: Option<&str>| match token {
            Some(token) if token.len() < MIN_TOKEN || !token.bytes().all(|byte| byte.is_ascii_graphic()) => {
                Err(format!(
                    "the {name} token must be {MIN_TOKEN} or more printable ASCII characters, with no space; \
                     `openssl rand -hex 32` makes one"
                ))
            }
            _ => Ok(token.map(digest)),
        };
        Ok(Self { loopback, token: checked("bearer", token)?, admin: checked("admin", admin)?, hosts, origins })
    }

    pub(super) fn has_admin(&self) -> bool {
        self.admin.is_some()
    }

    /// Checks `Host` and `Origin`.
    pub(super) fn check_site(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        let forbidden = |reason, message| Refusal { status: StatusCode::FORBIDDEN, reason, message };
        let host = single(headers, HOST).filter(|host| self.is_own(host)).ok_or_else(|| {
            forbidden("host", "the Host header does not name this server; its operator can add it with `--allow-host`")
        })?;
        let allowed = |origin: &str| {
            let same = origin.split_once("://").is_some_and(|(_, rest)| rest.eq_ignore_ascii_case(host));
            same || self.origins.iter().any(|allowed| allowed.eq_ignore_ascii_case(origin))
        };
        if headers.contains_key(ORIGIN) && !single(headers, ORIGIN).is_some_and(allowed) {
            return Err(forbidden(
                "origin",
                "this Origin is not allowed; the operator can add it with `--allow-origin`",
            ));
        }
        Ok(())
    }

    fn is_own(&self, host: &str) -> bool {
        let Some(authority) = host.parse::<Authority>().ok().filter(|_| !host.contains('@')) else { return false };
        let name = authority.host();
        // An address cannot be pointed elsewhere, as a name can.
        let address = name.trim_matches(['[', ']']).parse::<IpAddr>();
        address.is_ok_and(|address| !self.loopback || address.to_canonical().is_loopback())
            || name.eq_ignore_ascii_case("localhost")
            || self.hosts.iter().any(|allowed| allowed.eq_ignore_ascii_case(name))
    }

    /// Checks for the token of the server's own conversation. A server with no token of either kind needs none.
    pub(super) fn check_token(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        if self.token.or(self.admin).is_none() || carries(headers, self.token) {
            return Ok(());
        }
        Err(Refusal::token("send this server's token in the header `Authorization: Bearer TOKEN`"))
    }

    pub(super) fn check_admin(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        if carries(headers, self.admin) {
            return Ok(());
        }
        Err(Refusal::token("send the admin token in the header `Authorization: Bearer TOKEN`"))
    }

    /// Checks for the server's own token, or for the admin token if that is the only one.
    pub(super) fn check_operator(&self, headers: &HeaderMap) -> Result<(), Refusal> {
        if self.token.is_none() && self.has_admin() { self.check_admin(headers) } else { self.check_token(headers) }
    }
}

/// The bearer token of a request.
pub(super) fn bearer(headers: &HeaderMap) -> Option<&str> {
    let (scheme, token) = single(headers, AUTHORIZATION)?.split_once(' ')?;
    scheme.eq_ignore_ascii_case("bearer").then(|| token.trim_start())
}

fn carries(headers: &HeaderMap, expected: Option<[u8; 32]>) -> bool {
    bearer(headers).zip(expected).is_some_and(|(token, expected)| digest(token).ct_eq(&expected).into())
}

fn digest(token: &str) -> [u8; 32] {
    Sha256::digest(token).into()
}

/// A header that is there twice counts as absent, since a proxy may have judged the other one.
fn single(headers: &HeaderMap, name: HeaderName) -> Option<&str> {
    let mut values = headers.get_all(name).iter();
    values.next().filter(|_| values.next().is_none())?.to_str().ok()
}

/// Reads the value of `--allow-host` into the form in which a client sends it.
pub fn parse_host(text: &str) -> Result<String, &'static str> {
    let host = url::Host::parse(text).ok().filter(|_| !text.contains('*'));
    host.map(|host| host.to_string()).ok_or("give one name, such as tools.example.com, with no scheme, port or `*`")
}

/// Reads the value of `--allow-origin` into the form in which a browser sends it.
pub fn parse_origin(text: &str) -> Result<String, &'static str> {
    let url =
        Url::parse(text).ok().filter(|url| url.has_host() && matches!(url.path(), "" | "/") && !text.contains('*'));
    let url = url.ok_or("give one origin, such as https://app.example.com, with no path or `*`")?;
    Ok(format!("{}://{}", url.scheme(), &url[url::Position::BeforeHost..url::Position::AfterPort]))
}

#[cfg(test)]
mod tests {
    use std::net::Ipv4Addr;

    use super::*;

    const TOKEN: &str = "sixteen-letters!";

    /// The reason for which a loopback server refuses these headers, if it does.
    fn refusal(headers: &[(&'static str, &str)]) -> Option<&'static str> {
        let (hosts, origins) = (vec!["tools.test".to_owned()], vec!["https://app.test".to_owned()]);
        let guard = Guard::new(Ipv4Addr::LOCALHOST.into(), Some(TOKEN), hosts, origins).unwrap();
        let headers = headers.iter().map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap()));
        let headers = HeaderMap::from_iter(headers);
        guard.check_site(&headers).and_then(|()| guard.check_token(&headers)).err().map(|refusal| refusal.reason)
    }

    #[test]
    fn host_origin_and_token_are_each_checked() {
        let bearer = format!("bearer {TOKEN}");
        let (host, token) = (("host", "localhost:80"), ("authorization", bearer.as_str()));
        let rows: [(&[_], _); 13] = [
            (&[host, token], None),
            (&[("host", "[::1]:80"), token], None),
            (&[("host", "TOOLS.test"), token], None),
            (&[("host", "other.test"), token], Some("host")),
            (&[("host", "192.0.2.1"), token], Some("host")),
            (&[("host", "other.test@localhost"), token], Some("host")),
            (&[host, host, token], Some("host")),
            (&[host, token, ("origin", "http://localhost:80")], None),
            (&[host, token, ("origin", "https://app.test")], None),
            (&[host, token, ("origin", "http://localhost:81")], Some("origin")),
            (&[host], Some("token")),
            (&[host, ("authorization", TOKEN)], Some("token")),
            (&[host, ("authorization", &bearer[..bearer.len() - 1])], Some("token")),
        ];
        for (headers, expected) in rows {
            assert_eq!(refusal(headers), expected, "{headers:?}");
        }
    }

    #[test]
    fn only_loopback_goes_without_a_token() {
        let accepts = |address: &str, token| Guard::new(address.parse().unwrap(), token, vec![], vec![]).is_ok();
        assert!(accepts("::ffff:127.0.0.1", None));
        assert!(!accepts("0.0.0.0", None));
        assert!(accepts("0.0.0.0", Some(TOKEN)));
        assert!(!accepts("0.0.0.0", Some(&TOKEN[1..])));
    }
}
