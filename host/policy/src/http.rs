//! Which requests a tool may send: [`decide`] judges the request, and [`Permit::route`] the addresses of its host.

mod address;
pub(crate) mod load;
mod network;
mod rule;
#[cfg(test)]
mod tests;

use std::net::IpAddr;

use url::Url;

pub use address::{AddressClass, classify};
pub use network::{Network, is_localhost};
pub use rule::{Header, Hosts, Part, Rate, Rule};

use crate::denial::some_of;
use crate::{Capability, Denial, DenialKind, quote};

/// The keys of a rule.
pub(crate) const KEYS: &[&str] =
    &["url", "methods", "private", "headers", "allow_credentials", "secrets_over_http", "rate"];
/// The keys of `[network]`.
pub(crate) const NETWORK_KEYS: &[&str] = &["proxy", "proxy_authorization", "proxy_resolves", "no_proxy", "ca"];

const NOT_LOOPBACK: &str = "this host is not on loopback, so its rule's secret may not be sent over plain http";

/// One tool's `http` list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    /// In the file's order, which decides nothing.
    pub rules: Vec<Rule>,
}

impl Grant {
    /// Whether it grants nothing.
    pub fn is_empty(&self) -> bool {
        self.rules.iter().all(|rule| rule.methods.is_empty())
    }

    /// One line for each rule, for a model to read.
    pub fn describe(&self) -> Vec<String> {
        self.rules.iter().filter(|rule| !rule.methods.is_empty()).map(Rule::to_string).collect()
    }

    /// Whether any rule gives a secret to the host of `url`, which could then send it back.
    pub fn sends_secrets_to(&self, url: &Url) -> bool {
        let Some(host) = url.host() else { return false };
        self.rules.iter().any(|rule| rule.secrets().next().is_some() && rule.hosts.covers(&host))
    }

    /// The index of the rule that applies: of those that cover the request, the one with the narrowest host, and then
    /// the longest path. A tie is settled by the rules' contents, so that their order never matters.
    pub fn rule_for(&self, method: &str, url: &Url) -> Option<usize> {
        let covering = self.rules.iter().enumerate().filter(|(_, rule)| rule.covers(method, url));
        covering.max_by_key(|(_, rule)| (rule.hosts.narrowness(), rule.path.len(), *rule)).map(|(index, _)| index)
    }
}

/// A request that a tool wants to send.
#[derive(Clone, Debug)]
pub struct Request<'a> {
    /// In any letter case.
    pub method: &'a str,
    /// Parsed once: this value is judged, logged and connected to.
    pub url: Url,
    /// The names of the headers that the tool set.
    pub headers: &'a [&'a str],
    /// Whether it has a body that is not empty.
    pub has_body: bool,
}

/// Leave to look up the host of one request. Connecting takes a [`Route`].
#[must_use]
#[derive(Debug)]
pub struct Permit {
    method: String,
    url: Url,
    rule: Rule,
    index: usize,
}

/// Leave to send one request to these addresses.
#[must_use]
#[derive(Debug)]
pub struct Route {
    permit: Permit,
    addresses: Vec<IpAddr>,
}

/// Judges everything about a request but its addresses and the credentials in it.
pub fn decide(grant: &Grant, request: Request<'_>) -> Result<Permit, Denial> {
    let Request { method, url, headers, has_body } = request;
    let method = method.to_ascii_uppercase();
    let deny = |kind, reason: String| Denial::new(Capability::Http, kind, target(&method, &url), reason);
    let invalid = |reason: String| deny(DenialKind::InvalidRequest, reason);
    if !matches!(url.scheme(), "http" | "https") {
        return Err(invalid("only http and https URLs can be requested".to_owned()));
    }
    if !url.username().is_empty() || url.password().is_some() {
        return Err(invalid("a URL may not hold a user name or a password".to_owned()));
    }
    if let Some(name) = headers.iter().find(|name| is_reserved_header(name)) {
        return Err(invalid(format!("a tool may not set the header {name:?}; leave it out")));
    }
    if has_body {
        check_body(&method, &url)?;
    }
    // Rails, Laravel and others take a POST for the method that its query names.
    let mut named = url.query_pairs().filter(|(key, _)| key == "_method").map(|(_, value)| value.to_ascii_uppercase());
    if let Some(other) = named.find(|other| grant.rule_for(other, &url) != grant.rule_for(&method, &url)) {
        return Err(invalid(format!("`_method` in the query asks for {other:?}, which the same rule must cover")));
    }
    if let Some(index) = grant.rule_for(&method, &url) {
        return Ok(Permit { rule: grant.rules[index].clone(), index, method, url });
    }
    let granted =
        if grant.is_empty() { "nothing".to_owned() } else { some_of(grant.describe().iter().map(|line| quote(line))) };
    let denial =
        deny(DenialKind::NotGranted, format!("no rule covers this {method} request; this tool may request {granted}"));
    let path = url.path().trim_end_matches('/');
    let guarded = url.host().and_then(|host| rule::ip(&host)).is_some_and(|ip| classify(ip) > AddressClass::Private);
    if guarded || !load::can_name(&url, path) || !load::is_method(&method) {
        return Err(denial);
    }
    let place = quote(&format!("{}{path}", url.origin().ascii_serialization()));
    Err(denial.with_fix(format!("http = [{{ url = {place}, methods = [{}] }}]", quote(&method))))
}

fn check_body(method: &str, url: &Url) -> Result<(), Denial> {
    if matches!(method, "GET" | "HEAD") {
        let reason = format!("a {method} request may not have a body");
        return Err(Denial::new(Capability::Http, DenialKind::InvalidRequest, target(method, url), reason));
    }
    Ok(())
}

impl Permit {
    /// In upper case.
    pub fn method(&self) -> &str {
        &self.method
    }

    /// What was approved.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// The rule that allowed it.
    pub fn rule(&self) -> &Rule {
        &self.rule
    }

    /// That rule's place in [`Grant::rules`].
    pub fn index(&self) -> usize {
        self.index
    }

    /// The request, for the audit log.
    pub fn target(&self) -> String {
        target(&self.method, &self.url)
    }

    /// Judges a body that turned up after the request had been approved without one.
    pub fn with_body(self) -> Result<Self, Denial> {
        check_body(&self.method, &self.url).map(|()| self)
    }

    /// Leaves the name to the proxy, where [`Network::proxy_resolves`] says so. The route has no addresses.
    pub fn route_by_name(self) -> Result<Route, Denial> {
        if self.rule.exposes_secrets() {
            return Err(Denial::new(Capability::Http, DenialKind::InsecureTransport, self.target(), NOT_LOOPBACK));
        }
        Ok(Route { permit: self, addresses: Vec::new() })
    }

    /// Judges the addresses that the host resolved to. One that is not allowed denies the request.
    pub fn route(self, addresses: Vec<IpAddr>) -> Result<Route, Denial> {
        let rule = &self.rule;
        let deny = |kind, reason: &str| Denial::new(Capability::Http, kind, self.target(), reason);
        if addresses.is_empty() {
            return Err(deny(DenialKind::InvalidRequest, "this host has no address to judge"));
        }
        for &address in &addresses {
            let class = classify(address);
            let spelled_out = rule.hosts == Hosts::Address(address.to_canonical());
            if class > AddressClass::Private && !spelled_out {
                return Err(deny(
                    DenialKind::ReservedAddress,
                    "this host has a link-local or reserved address, which only a rule that spells it out can reach",
                ));
            }
            if class != AddressClass::Public && !spelled_out && !rule.private {
                let place = quote(&format!("{}{}", self.url.origin().ascii_serialization(), rule.path_text()));
                let fix = format!("http = [{{ url = {place}, methods = [{}], private = true }}]", quote(&self.method));
                let denial = deny(
                    DenialKind::PrivateAddress,
                    "this host has a loopback or private address, and its rule does not say `private = true`",
                );
                return Err(if load::can_name(&self.url, "") { denial.with_fix(fix) } else { denial });
            }
            if class != AddressClass::Loopback && rule.exposes_secrets() {
                return Err(deny(DenialKind::InsecureTransport, NOT_LOOPBACK));
            }
        }
        Ok(Route { permit: self, addresses })
    }
}

impl Route {
    /// The request that was approved.
    pub fn permit(&self) -> &Permit {
        &self.permit
    }

    /// The only addresses to connect to. There are none if the proxy is to look up the name.
    pub fn addresses(&self) -> &[IpAddr] {
        &self.addresses
    }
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

fn target(method: &str, url: &Url) -> String {
    format!("{method} {url}")
}
