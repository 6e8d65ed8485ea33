//! One entry of `http`, and the URLs that it covers.

use std::fmt;
use std::net::IpAddr;
use std::time::Duration;

use percent_encoding::{percent_decode, percent_decode_str};
use url::{Host, Url};

use super::sign::Sign;
use crate::label::Labels;
use crate::terms::Terms;

/// One tool's `http` list.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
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

    /// The index of the rule that applies: of those that cover the request, the one with the narrowest host, and then
    /// the longest path. A tie goes to `ask` and then by contents, so that their order never matters.
    pub fn rule_for(&self, method: &str, url: &Url) -> Option<usize> {
        let covering = self.rules.iter().enumerate().filter(|(_, rule)| rule.covers(method, url));
        covering
            .max_by_key(|(_, rule)| (rule.hosts.narrowness(), rule.path.len(), rule.terms.ask, *rule))
            .map(|(index, _)| index)
    }
}

/// One entry of `http`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    /// The scheme is `https`, not `http`.
    pub tls: bool,
    /// The hosts that it covers.
    pub hosts: Hosts,
    /// The port, which is the scheme's own unless the rule names one.
    pub port: u16,
    /// The leading segments of the path, percent-encoded.
    pub path: Vec<String>,
    /// The host may have a loopback or private address.
    pub private: bool,
    /// What the host adds to each request, sorted by name.
    pub headers: Vec<Header>,
    /// The parameters that the host adds to each request's query, sorted by name.
    pub query: Vec<Header>,
    /// How the host signs each request.
    pub sign: Option<Sign>,
    /// In upper case, sorted.
    pub methods: Vec<String>,
    /// A request may carry what looks like a credential.
    pub allow_credentials: bool,
    /// Its secrets and signatures may travel without TLS beyond loopback.
    pub secrets_over_http: bool,
    /// How often it may be used.
    pub rate: Option<Rate>,
    /// How the flow rules treat it.
    pub terms: Terms,
    /// The rule as it was written, if a conversation's variables have been put into its path.
    pub template: Option<String>,
}

/// The hosts that a rule covers. Names are in lower-case ASCII, with no final dot.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Hosts {
    /// `*`
    Any,
    /// `*.NAME`, which leaves out the name itself.
    Subdomains(String),
    /// One name.
    Name(String),
    /// One address. An IPv4-mapped one is held as IPv4.
    Address(IpAddr),
}

/// A header or a query parameter that the host adds.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Header {
    /// In lower case, for a header.
    pub name: String,
    /// The pieces of its value.
    pub value: Vec<Part>,
}

impl Header {
    /// The names of the secrets in its value.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        self.value.iter().filter_map(|part| match part {
            Part::Secret(name) => Some(name.as_str()),
            Part::Text(_) => None,
        })
    }
}

/// A piece of a header's value.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Part {
    /// Itself.
    Text(String),
    /// The value of the declared secret with this name.
    Secret(String),
}

/// At most `count` requests in any stretch of `per`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rate {
    /// Not zero.
    pub count: u32,
    /// Not zero.
    pub per: Duration,
}

impl Rule {
    pub(crate) fn covers(&self, method: &str, url: &Url) -> bool {
        url.scheme() == self.scheme()
            && url.port_or_known_default() == Some(self.port)
            && self.methods.iter().any(|own| own == method)
            && url.host().is_some_and(|host| self.hosts.covers(&host))
            && self.covers_path(url.path())
    }

    fn covers_path(&self, path: &str) -> bool {
        let mut segments = path.split('/').skip(1);
        let same = |own: &String| segments.next().is_some_and(|it| percent_decode_str(own).eq(percent_decode_str(it)));
        self.path.is_empty() || (self.path.iter().all(same) && !is_ambiguous(path))
    }

    /// The labels that its responses bring.
    pub fn brings(&self) -> Labels {
        let is_inner = self.private || self.secrets().next().is_some();
        self.terms.labels.unwrap_or(if is_inner { Labels::BOTH } else { Labels::UNTRUSTED })
    }

    /// The name under which its `rate` is counted, which is the same for every conversation.
    pub fn rate_key(&self) -> String {
        self.template.clone().unwrap_or_else(|| self.to_string())
    }

    /// Whether it gives a secret to the host of `url`, which could then send it back.
    pub fn sends_secrets_to(&self, url: &Url) -> bool {
        self.secrets().next().is_some() && url.host().is_some_and(|host| self.hosts.covers(&host))
    }

    /// Whether it may cover a request to `host`, which is `localhost` or a loopback address, or to a name beneath it.
    pub fn may_reach_loopback_as(&self, host: &Host) -> bool {
        match (&self.hosts, host) {
            (Hosts::Any, _) => self.private,
            (Hosts::Name(name) | Hosts::Subdomains(name), Host::Domain(own)) => name.rsplit('.').next() == Some(own),
            (Hosts::Address(address), Host::Ipv4(own)) => address == own,
            (Hosts::Address(address), Host::Ipv6(own)) => address == own,
            _ => false,
        }
    }

    /// `http` or `https`.
    pub fn scheme(&self) -> &'static str {
        if self.tls { "https" } else { "http" }
    }

    /// Its `url`, in plain form.
    pub fn url(&self) -> String {
        let port = if self.port == if self.tls { 443 } else { 80 } { String::new() } else { format!(":{}", self.port) };
        format!("{}://{}{port}{}", self.scheme(), self.hosts, self.path_text())
    }

    pub(crate) fn path_text(&self) -> String {
        self.path.iter().flat_map(|segment| ["/", segment]).collect()
    }

    /// The names of the secrets in its headers and its query, and of the one that it signs with.
    pub fn secrets(&self) -> impl Iterator<Item = &str> {
        let key = self.sign.iter().map(|sign| sign.secret.as_str());
        self.headers.iter().chain(&self.query).flat_map(Header::secrets).chain(key)
    }

    /// Whether it would send a secret in the clear without saying so, which is allowed on loopback alone.
    pub(crate) fn exposes_secrets(&self) -> bool {
        !self.tls && !self.secrets_over_http && self.secrets().next().is_some()
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{} {}", self.methods.join(", "), self.url())
    }
}

impl Hosts {
    pub(super) fn covers(&self, host: &Host<&str>) -> bool {
        let name = match host {
            Host::Domain(name) => Some(name.strip_suffix('.').unwrap_or(name)),
            Host::Ipv4(_) | Host::Ipv6(_) => None,
        };
        match self {
            Self::Any => true,
            Self::Subdomains(parent) => name
                .and_then(|name| name.strip_suffix(parent.as_str())?.strip_suffix('.'))
                .is_some_and(|it| !it.is_empty()),
            Self::Name(own) => name == Some(own),
            Self::Address(own) => ip(host) == Some(*own),
        }
    }

    pub(crate) fn covers_owned(&self, host: &Host) -> bool {
        self.covers(&match host {
            Host::Domain(name) => Host::Domain(name.as_str()),
            Host::Ipv4(address) => Host::Ipv4(*address),
            Host::Ipv6(address) => Host::Ipv6(*address),
        })
    }

    /// Of two patterns that cover one host, the one that covers fewer has the greater value.
    pub(super) fn narrowness(&self) -> usize {
        match self {
            Self::Any => 0,
            Self::Subdomains(parent) => parent.len(),
            Self::Name(_) | Self::Address(_) => usize::MAX,
        }
    }
}

impl fmt::Display for Hosts {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Any => f.write_str("*"),
            Self::Subdomains(parent) => write!(f, "*.{parent}"),
            Self::Name(name) => f.write_str(name),
            Self::Address(IpAddr::V4(address)) => write!(f, "{address}"),
            Self::Address(IpAddr::V6(address)) => write!(f, "[{address}]"),
        }
    }
}

impl fmt::Display for Rate {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}/{}", self.count, humantime::format_duration(self.per))
    }
}

pub(crate) fn ip(host: &Host<&str>) -> Option<IpAddr> {
    match host {
        Host::Domain(_) => None,
        Host::Ipv4(address) => Some(IpAddr::V4(*address)),
        Host::Ipv6(address) => Some(address.to_canonical()),
    }
}

/// Whether a segment is npm's `@scope%2Fname`. However a server reads that, it stays beneath the segments before it.
fn is_scoped_package(segment: &str) -> bool {
    let is_name = |name: &str| {
        name.starts_with(|c: char| c.is_ascii_alphanumeric() || c == '_')
            && name.chars().all(|c| c.is_ascii_alphanumeric() || "-_.".contains(c))
    };
    let names = segment.strip_prefix('@').or_else(|| segment.strip_prefix("%40"));
    let names = names.and_then(|names| names.split_once("%2f").or_else(|| names.split_once("%2F")));
    names.is_some_and(|(scope, name)| is_name(scope) && is_name(name))
}

/// Whether a server could find other segments in `path` than we do.
pub(crate) fn is_ambiguous(path: &str) -> bool {
    path.split('/').filter(|segment| !is_scoped_package(segment)).any(|segment| {
        let once: Vec<u8> = percent_decode_str(segment).collect();
        let encoded_twice = !percent_decode(&once).eq(once.iter().copied());
        let Ok(text) = str::from_utf8(&once) else { return true };
        // Some servers fold the wide and small forms of these characters to ASCII, and IIS reads `%u002e` as a dot.
        let folded = text.replace(['．', '﹒', '․'], ".").replace(['‥', '…'], "..").replace(['／', '＼', '﹨'], "/");
        let text = folded.replace("%u00", "/").replace("%U00", "/");
        let name = text.split([';', '?', '#']).next().unwrap_or_default();
        encoded_twice
            || text.contains(|c: char| matches!(c, '/' | '\\') || c.is_control())
            || (name.contains("..") && name.trim_matches(['.', ' ']).is_empty())
    })
}
