//! The decision on one request, and on the addresses of its host.

use std::net::IpAddr;

use url::Url;

use super::address::{AddressClass, classify};
use super::rule::{Grant, Hosts, Rule, ip};
use super::syntax::{can_name, is_method, is_reserved_header, is_safe, parameter_name};
use crate::denial::{Capability, Denial, DenialKind, quote, some_of};

const NOT_LOOPBACK: &str = "this host is not on loopback, so its rule's secret may not be sent over plain http";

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

/// Permission to look up the host of one request. Connecting takes a [`Route`].
#[must_use]
#[derive(Debug)]
pub struct Permit {
    method: String,
    url: Url,
    rule: Rule,
    index: usize,
}

/// Permission to send one request to these addresses.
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
        let rule = grant.rules[index].clone();
        return Ok(Permit { url: without_parameters_of(&rule, url), rule, index, method });
    }
    let granted =
        if grant.is_empty() { "nothing".to_owned() } else { some_of(grant.describe().iter().map(|line| quote(line))) };
    let denial =
        deny(DenialKind::NotGranted, format!("no rule covers this {method} request; this tool may request {granted}"));
    let path = url.path().trim_end_matches('/');
    let guarded = url.host().and_then(|host| ip(&host)).is_some_and(|ip| classify(ip) > AddressClass::Private);
    if guarded || !can_name(&url, path) || !is_method(&method) {
        return Err(denial);
    }
    let place = quote(&format!("{}{path}", url.origin().ascii_serialization()));
    Err(denial.with_fix(format!("http = [{{ url = {place}, methods = [{}] }}]", quote(&method))))
}

/// `url` without the parameters that the host sets under `rule`. They go before anything else looks at the request, so
/// that the flow rules, an approver and the log see nothing that the server will not.
fn without_parameters_of(rule: &Rule, mut url: Url) -> Url {
    let Some(query) = url.query().filter(|_| !rule.query.is_empty()) else { return url };
    let reserved: Vec<_> = rule.query.iter().map(|parameter| parameter_name(&parameter.name)).collect();
    // Some servers also start a parameter at each `;`.
    let is_reserved = |pair: &str| {
        pair.split(';').any(|piece| reserved.contains(&parameter_name(piece.split('=').next().unwrap_or_default())))
    };
    let kept = query.split('&').filter(|pair| !pair.is_empty() && !is_reserved(pair)).collect::<Vec<_>>().join("&");
    url.set_query(Some(kept.as_str()).filter(|kept| !kept.is_empty()));
    url
}

fn check_body(method: &str, url: &Url) -> Result<(), Denial> {
    if is_safe(method) {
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

    /// What was approved. It has no parameter that the rule's `query` names.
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

    /// Leaves the name to the proxy, where `proxy_resolves` says so. The route has no addresses.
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
                return Err(if can_name(&self.url, "") { denial.with_fix(fix) } else { denial });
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

fn target(method: &str, url: &Url) -> String {
    format!("{method} {url}")
}
