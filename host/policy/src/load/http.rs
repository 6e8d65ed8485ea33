//! Reads one entry of `http`, and `[network]`.

use std::collections::HashSet;
use std::net::IpAddr;
use std::time::Duration;

use ipnet::IpNet;
use url::{Host, Url};

use super::error::LoadError;
use super::node::Node;
use super::secrets::{Secrets, header, parameter, value};
use super::{keys, sign, terms, variables};
use crate::http::rule::is_ambiguous;
use crate::http::syntax::{STAND_IN, hosts, is_method, parameter_name};
use crate::http::{Header, Hosts, Network, Rate, Rule, is_localhost};
use crate::limits::MAX_TIME;
use crate::terms::Terms;

pub(super) fn network(node: Node<'_>, secrets: &Secrets) -> Result<Network, LoadError> {
    let table = node.table(keys::NETWORK)?;
    let authorization = |node| Ok(Header { name: "proxy-authorization".to_owned(), value: value(node, secrets)? });
    let exempt = table.optional("no_proxy", |node| node.list(host_or_range))?.unwrap_or_default();
    let (no_proxy, no_proxy_ranges): (Vec<_>, Vec<_>) = exempt.into_iter().unzip();
    let network = Network {
        proxy: table.optional("proxy", proxy)?,
        proxy_authorization: table.optional("proxy_authorization", authorization)?,
        proxy_resolves: table.flag("proxy_resolves")?,
        no_proxy: no_proxy.into_iter().flatten().collect(),
        no_proxy_ranges: no_proxy_ranges.into_iter().flatten().collect(),
        ca: table.optional("ca", Node::path)?,
    };
    if network.proxy.is_none() && (network.proxy_resolves || network.proxy_authorization.is_some()) {
        return Err(node.error("there are settings for a proxy, but no `proxy`", "name it, or remove them"));
    }
    Ok(network)
}

fn proxy(node: Node<'_>) -> Result<Url, LoadError> {
    let url = Url::parse(node.word()?).ok().filter(|url| matches!(url.scheme(), "http" | "https") && url.path() == "/");
    let url = url.ok_or_else(|| {
        node.error("`proxy` is not the URL of an HTTP proxy", r#"write it as in "http://proxy.example.com:3128""#)
    })?;
    if !url.username().is_empty() || url.password().is_some() {
        let hint = r#"write `proxy_authorization = "Basic ${name}"`, with a secret that holds user:password in base64"#;
        return Err(node.error("`proxy` may not hold a user name or a password", hint));
    }
    Ok(url)
}

/// One entry of `no_proxy`, as one or the other.
fn host_or_range(node: Node<'_>) -> Result<(Option<Hosts>, Option<IpNet>), LoadError> {
    match node.word()?.parse::<IpNet>() {
        Ok(range) => Ok((None, Some(range.trunc()))),
        Err(_) => Ok((Some(host(node)?), None)),
    }
}

/// A host in `no_proxy` or `links`.
pub(super) fn host(node: Node<'_>) -> Result<Hosts, LoadError> {
    let text = node.word()?;
    if let Ok(address) = text.parse::<IpAddr>() {
        return Ok(Hosts::Address(address.to_canonical()));
    }
    let parent = text.strip_prefix("*.");
    let name = parent.map_or_else(|| text.to_owned(), |parent| format!("{STAND_IN}.{parent}"));
    let url = Host::parse(&name).and_then(|host| Url::parse(&format!("http://{host}")));
    url.ok().and_then(|url| hosts(&url, parent.is_some())).ok_or_else(|| {
        node.error(format!("{text:?} is not a host"), "write a name, an IP address or `*.name`, with no scheme or port")
    })
}

pub(super) fn rule(node: Node<'_>, secrets: &Secrets) -> Result<Rule, LoadError> {
    if !node.is_table() {
        return plain_rule(node);
    }
    let table = node.table(keys::HTTP)?;
    let plain = plain_rule(table.need("url", r#""https://example.com""#)?)?;
    let mut rule = Rule {
        methods: table.optional("methods", |node| node.list(method))?.unwrap_or(plain.methods),
        private: table.flag("private")?,
        headers: table.map("headers", |node| header(node, secrets))?,
        query: table.map("query", |node| parameter(node, secrets))?,
        sign: table.optional("sign", |node| sign::sign(node, secrets))?,
        allow_credentials: table.flag("allow_credentials")?,
        secrets_over_http: table.flag("secrets_over_http")?,
        rate: table.optional("rate", rate)?,
        terms: terms::terms(&table)?,
        ..plain
    };
    rule.methods.sort();
    rule.methods.dedup();
    rule.headers.sort();
    rule.query.sort();
    let signed = rule.sign.iter().flat_map(|sign| &sign.headers).map(|(name, _)| name.clone());
    if let Some(name) = repeated(rule.headers.iter().map(|header| header.name.clone()).chain(signed)) {
        let hint = "header names ignore letter case; keep one";
        return Err(node.error(format!("the header {name:?} is given twice"), hint));
    }
    if let Some(name) = repeated(rule.query.iter().map(|parameter| parameter_name(&parameter.name))) {
        let hint = "some servers ignore letter case in a parameter's name; keep one";
        return Err(node.error(format!("the query parameter {name:?} is given twice"), hint));
    }
    let loopback = match &rule.hosts {
        Hosts::Address(address) => address.is_loopback(),
        Hosts::Name(name) | Hosts::Subdomains(name) => is_localhost(name),
        Hosts::Any => false,
    };
    if rule.exposes_secrets() && !loopback {
        let hint = "use https://, or accept the risk with `secrets_over_http = true`";
        return Err(node.error("this rule would send a secret over plain http", hint));
    }
    Ok(rule)
}

fn repeated(mut names: impl Iterator<Item = String>) -> Option<String> {
    let mut seen = HashSet::new();
    names.find(|name| !seen.insert(name.clone()))
}

/// The rule that a URL alone stands for.
fn plain_rule(node: Node<'_>) -> Result<Rule, LoadError> {
    let wrong = |hint: &str| node.error("this is not a valid URL for a rule", hint);
    let (scheme, rest) = node.word()?.trim().split_once("://").unwrap_or_default();
    let tls = scheme.eq_ignore_ascii_case("https");
    if !tls && !scheme.eq_ignore_ascii_case("http") {
        return Err(wrong("start it with https:// or http://"));
    }
    variables::refuse(node, rest.split('/').next().unwrap_or_default())?;
    let wild = rest.strip_prefix('*');
    if wild.unwrap_or(rest).contains('*') || wild.is_some_and(|it| !it.is_empty() && !it.starts_with(['.', ':', '/'])) {
        return Err(wrong(
            "`*` may only start the host, as in https://*.example.com; a path already covers all beneath it",
        ));
    }
    let text = format!("{scheme}://{}{}", wild.map_or("", |_| STAND_IN), wild.unwrap_or(rest));
    let url =
        Url::parse(&text).map_err(|error| wrong(&format!("{error}; write it as in https://example.com:8443/path")))?;
    if !url.username().is_empty() || url.password().is_some() {
        return Err(wrong("put credentials in `headers`, from [secrets], and not in the URL"));
    }
    if url.query().is_some() || url.fragment().is_some() {
        return Err(wrong(
            "a rule matches scheme, host, port and path; remove the part from `?` or `#` on, and put a fixed parameter in `query`",
        ));
    }
    if is_ambiguous(url.path()) || url.path().contains("//") {
        return Err(wrong("servers differ on how to read this path; end it before any doubled or encoded slash"));
    }
    // The parser has escaped the braces of each variable.
    let path = if node.vars.is_empty() { url.path().to_owned() } else { unescape_variables(url.path()) };
    variables::check_path(node, &path)?;
    Ok(Rule {
        tls,
        hosts: hosts(&url, wild.is_some())
            .ok_or_else(|| wrong("the host must be a name, an IP address, `*.name` or `*`"))?,
        port: url.port_or_known_default().unwrap_or_default(),
        path: path.split('/').filter(|segment| !segment.is_empty()).map(str::to_owned).collect(),
        private: false,
        headers: Vec::new(),
        query: Vec::new(),
        sign: None,
        methods: vec!["GET".to_owned(), "HEAD".to_owned()],
        allow_credentials: false,
        secrets_over_http: false,
        rate: None,
        terms: Terms::default(),
        template: None,
    })
}

fn unescape_variables(path: &str) -> String {
    let mut pieces = path.split("$%7B");
    let first = pieces.next().unwrap_or_default().to_owned();
    pieces.fold(first, |all, piece| all + "${" + &piece.replacen("%7D", "}", 1))
}

pub(super) fn method(node: Node<'_>) -> Result<String, LoadError> {
    let method = node.word()?.to_ascii_uppercase();
    if !is_method(&method) {
        let hint = r#"list each one, as in ["GET", "POST"]; CONNECT and TRACE are never allowed"#;
        return Err(node.error(format!("{method:?} is not a method that can be granted"), hint));
    }
    Ok(method)
}

pub(super) fn rate(node: Node<'_>) -> Result<Rate, LoadError> {
    let parse = |text: &str| {
        let (count, per) = text.split_once('/')?;
        let per = per.trim();
        let per = humantime::parse_duration(per).or_else(|_| humantime::parse_duration(&format!("1{per}"))).ok()?;
        let in_range = (Duration::from_millis(1)..=Duration::from_millis(MAX_TIME)).contains(&per);
        Some(Rate {
            count: count.trim().parse().ok().filter(|count| (1..=1_000_000).contains(count) && in_range)?,
            per,
        })
    };
    let hint = r#"write it as in "10/s", "600/hour" or "5/30s": at most a million requests, in at most a week"#;
    node.string().ok().and_then(parse).ok_or_else(|| node.error("`rate` is not understood", hint))
}
