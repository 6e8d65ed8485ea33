//! Compares two `http` lists, and `[network]`.
//!
//! Suppose that the new policy judges some request by the rule N and the old one by O. Take the request to the narrower
//! of their hosts and the longer of their paths: it matches both, and no rule that the first did not, so it too is
//! judged by N and O. One such request for each pair of rules therefore stands for all requests.

use std::collections::{BTreeMap, BTreeSet, HashSet};
use std::net::{IpAddr, Ipv4Addr};
use std::time::Duration;

use url::Url;

use super::pair::{Pair, within};
use super::report::Report;
use super::{terms, variables};
use crate::flow::acts;
use crate::http::{Grant, Header, Hosts, Network, Rate, Rule};
use crate::testing::{PUBLIC, Probe, request};

/// One address of each class that a name may be allowed to have. Nothing connects to them.
const ADDRESSES: [IpAddr; 3] = [PUBLIC, IpAddr::V4(Ipv4Addr::new(10, 0, 0, 1)), IpAddr::V4(Ipv4Addr::LOCALHOST)];

pub(super) fn network(pair: Pair<'_>, new: &Network, report: &mut Report) {
    let (old, Network { proxy, proxy_authorization, proxy_resolves, no_proxy, no_proxy_ranges, ca }) =
        (&pair.old.network, new);
    if *proxy != old.proxy {
        let show = |network: &Network| {
            network.proxy.as_ref().map_or("no proxy".to_owned(), |url| url.origin().ascii_serialization())
        };
        let summary = format!("requests go through {} in place of {}", show(new), show(old));
        report.unproven("network.proxy", summary, "any request");
    }
    for header in proxy_authorization.iter().filter(|header| is_new(pair, old.proxy_authorization.as_slice(), header)) {
        report.gain(
            "network.proxy_authorization",
            format!("send to the proxy {}", describe(pair, "header", header)),
            "any request",
        );
    }
    if *proxy_resolves && !old.proxy_resolves {
        report.gain(
            "network.proxy_resolves",
            "reach a name whose address is not checked",
            "a request to a private name",
        );
    }
    for hosts in no_proxy.iter().filter(|hosts| !old.no_proxy.iter().any(|before| within(hosts, before))) {
        report.gain("network.no_proxy", format!("reach {hosts} without the proxy"), format!("a request to {hosts}"));
    }
    for hosts in
        old.no_proxy.iter().filter(|hosts| *proxy_resolves && !no_proxy.iter().any(|after| within(hosts, after)))
    {
        report.gain(
            "network.no_proxy",
            format!("reach {hosts} with no check of its address"),
            format!("a request to {hosts}"),
        );
    }
    for range in no_proxy_ranges.iter().filter(|range| !old.no_proxy_ranges.iter().any(|it| it.contains(*range))) {
        report.gain("network.no_proxy", format!("reach {range} without the proxy"), format!("a request to {range}"));
    }
    if let Some(file) = ca.as_ref().filter(|_| *ca != old.ca) {
        report.gain("network.ca", format!("trust the certificates in {file:?}"), "a request to a server that has one");
    }
}

pub(super) fn compare(pair: Pair<'_>, key: &str, old: &Grant, new: &Grant, report: &mut Report) {
    if old == new && pair.old.secrets == pair.new.secrets {
        return;
    }
    let Some(assignments) = variables::assignments(old, new, report) else {
        let summary = "the rules overlap through their variables in too many ways to compare".to_owned();
        return report.unproven(key, summary, "any request");
    };
    for vars in assignments {
        if !report.spend(100 * (old.rules.len() + new.rules.len())) {
            return;
        }
        compare_bound(pair, key, &old.substituted(&vars), &new.substituted(&vars), report);
    }
}

fn compare_bound(pair: Pair<'_>, key: &str, old: &Grant, new: &Grant, report: &mut Report) {
    // For each old rule with a rate: the new rules that take its requests, each with an example.
    let mut heirs = BTreeMap::<usize, BTreeMap<usize, String>>::new();
    for (method, url) in representatives(old, new, report) {
        if !report.spend(6 * (old.rules.len() + new.rules.len() + 100)) {
            return;
        }
        for address in ADDRESSES {
            let Ok(after) = request(new, method, &url, Some(address)) else { continue };
            let shown = Some(address).filter(|address| *address != PUBLIC);
            let example = Probe::Http { method: method.to_owned(), url: url.clone(), address: shown }.to_string();
            let (rule, before) = (&new.rules[after], request(old, method, &url, Some(address)).ok());
            let send = format!("send {method} to {}", rule.url());
            match before {
                Some(before) => _ = heirs.entry(before).or_default().entry(after).or_insert_with(|| example.clone()),
                None if shown.is_some() => report.gain(key, format!("{send} at a private address"), &example),
                None => report.gain(key, &send, &example),
            }
            for extra in extras(pair, before.map(|index| &old.rules[index]), rule) {
                report.gain(key, format!("send to {} {extra}", rule.url()), &example);
            }
            if let Some(before) = before.map(|index| &old.rules[index]) {
                let (before, after) = ((&before.terms, before.brings()), (&rule.terms, rule.brings()));
                for extra in terms::extras(pair, before, after, acts(method, &url)) {
                    report.gain(key, format!("{send} {extra}"), &example);
                }
            }
            // An address in the URL is the only one that the host can have.
            if url.domain().is_none() {
                break;
            }
        }
    }
    for (before, after) in heirs {
        rate(key, &old.rules[before], after.into_iter().map(|(index, example)| (&new.rules[index], example)), report);
    }
}

fn representatives<'a>(old: &Grant, new: &'a Grant, report: &mut Report) -> BTreeSet<(&'a str, Url)> {
    let Grant { rules } = new;
    let hosts: Vec<_> = rules.iter().chain(&old.rules).map(|rule| rule.hosts.to_string()).collect();
    let labels: HashSet<_> = hosts.iter().flat_map(|host| host.split('.')).collect();
    let unused = |word: &str| {
        let numbered = (1..).map(|number| format!("{word}{number}"));
        [word.to_owned()].into_iter().chain(numbered).find(|it| !labels.contains(it.as_str())).unwrap_or_default()
    };
    let (label, top) = (unused("any"), unused("example"));
    let mut found = BTreeSet::new();
    for rule in rules {
        let overlaps = [rule].into_iter().chain(&old.rules).filter_map(|other| overlap(rule, other));
        for (hosts, path) in overlaps {
            let host = match hosts {
                Hosts::Any => format!("{label}.{top}"),
                Hosts::Subdomains(parent) => format!("{label}.{parent}"),
                Hosts::Name(_) | Hosts::Address(_) => hosts.to_string(),
            };
            let text = format!("{}://{host}:{}/{}", rule.scheme(), rule.port, path.join("/"));
            match Url::parse(&text) {
                Ok(url) => found.extend(rule.methods.iter().map(|method| (method.as_str(), url.clone()))),
                Err(_) => report.unproven("http", format!("the rule for {} cannot be compared", rule.url()), text),
            }
            if !report.spend(100 * rule.methods.len()) {
                return found;
            }
        }
        if !report.spend(old.rules.len()) {
            break;
        }
    }
    found
}

/// The hosts and the leading path that two rules share, if any.
fn overlap<'a>(a: &'a Rule, b: &'a Rule) -> Option<(&'a Hosts, &'a [String])> {
    let decoded = |segment| percent_encoding::percent_decode_str(segment);
    let shared =
        (a.tls, a.port) == (b.tls, b.port) && a.path.iter().zip(&b.path).all(|(a, b)| decoded(a).eq(decoded(b)));
    let hosts = [(a, b), (b, a)].into_iter().find(|(inner, outer)| shared && within(&inner.hosts, &outer.hosts))?;
    Some((&hosts.0.hosts, if a.path.len() > b.path.len() { &a.path } else { &b.path }))
}

/// What a request gets under `after` and not under `before`.
fn extras(pair: Pair<'_>, before: Option<&Rule>, after: &Rule) -> Vec<String> {
    // The first six have already decided the request. Rates and terms are compared apart.
    let Rule {
        tls: _,
        hosts: _,
        port: _,
        path: _,
        methods: _,
        private: _,
        rate: _,
        terms: _,
        template: _,
        headers,
        query,
        sign,
        allow_credentials,
        secrets_over_http,
    } = after;
    let old_headers = before.map_or(&[][..], |before| &before.headers);
    let added = headers.iter().filter(|header| is_new(pair, old_headers, header));
    let mut extras: Vec<_> = added.map(|header| describe(pair, "header", header)).collect();
    let old_query = before.map_or(&[][..], |before| &before.query);
    let added = query.iter().filter(|parameter| is_new(pair, old_query, parameter));
    extras.extend(added.map(|parameter| describe(pair, "query parameter", parameter)));
    // A parameter holds the tool to one value, such as an account's number. So may one with a secret in it, unless the
    // request loses all of its credentials with it.
    let has_credentials = after.secrets().next().is_some();
    let fixed = old_query.iter().filter(|old| has_credentials || old.secrets().next().is_none());
    let freed = fixed.filter(|old| query.iter().all(|parameter| parameter.name != old.name));
    extras.extend(freed.map(|old| format!("with any value in the query parameter {}", old.name)));
    if let Some(sign) = sign
        && (before.and_then(|before| before.sign.as_ref()) != Some(sign) || has_moved(pair, &sign.secret))
    {
        extras.push(format!("with a new signature by {}", source(pair, &sign.secret)));
    }
    if *allow_credentials && !before.is_some_and(|before| before.allow_credentials) {
        extras.push("what looks like a credential".to_owned());
    }
    if *secrets_over_http && !before.is_some_and(|before| before.secrets_over_http) {
        extras.push("its secrets over plain http".to_owned());
    }
    extras
}

/// A header is also new when its text is the same and a secret in it comes from another place.
fn is_new(pair: Pair<'_>, old: &[Header], header: &Header) -> bool {
    !old.contains(header) || header.secrets().any(|name| has_moved(pair, name))
}

fn has_moved(pair: Pair<'_>, secret: &str) -> bool {
    pair.old.secrets.get(secret) != pair.new.secrets.get(secret)
}

/// Leaves out the text of the header or parameter, which may be a credential.
fn describe(pair: Pair<'_>, kind: &str, header: &Header) -> String {
    let Header { name, value: _ } = header;
    let sources = header.secrets().map(|name| source(pair, name));
    let value = sources.reduce(|all, next| format!("{all} and {next}")).unwrap_or_else(|| "another value".to_owned());
    format!("with {value} in the {kind} {name}")
}

fn source(pair: Pair<'_>, secret: &str) -> String {
    let place = pair.new.secrets.get(secret).map(|place| format!(" from {place}"));
    format!("the secret {secret}{}", place.unwrap_or_default())
}

/// Each rule counts its own requests, so rules that share out an old rule's requests must share its rate too.
fn rate<'a>(key: &str, before: &Rule, heirs: impl Iterator<Item = (&'a Rule, String)>, report: &mut Report) {
    let Some(limit @ Rate { count, per }) = before.rate else { return };
    let mut most = 0u128;
    for (rule, example) in heirs {
        most = most.saturating_add(most_in(rule.rate, per));
        if most > u128::from(count) {
            return report.gain(
                key,
                format!("send to {} faster than {limit}", before.url()),
                format!("{example}, repeatedly"),
            );
        }
    }
}

/// The most uses that `rate` allows in a stretch of `per`.
pub(super) fn most_in(rate: Option<Rate>, per: Duration) -> u128 {
    rate.map_or(u128::MAX, |rate| u128::from(rate.count) * per.as_nanos().div_ceil(rate.per.as_nanos()))
}
