//! The `[network]` table, and which requests go through its proxy.

use std::net::IpAddr;
use std::path::PathBuf;

use ipnet::IpNet;
use url::{Host, Url};

use super::rule::{Header, Hosts, ip};

/// The `[network]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Network {
    /// The proxy that requests go through.
    pub proxy: Option<Url>,
    /// What the proxy is told in `Proxy-Authorization`.
    pub proxy_authorization: Option<Header>,
    /// The proxy is given names in place of checked addresses, and so has to guard inner networks itself.
    pub proxy_resolves: bool,
    /// Hosts that are reached without the proxy.
    pub no_proxy: Vec<Hosts>,
    /// The ranges among `no_proxy`. A host whose addresses all lie in them is reached without the proxy.
    pub no_proxy_ranges: Vec<IpNet>,
    /// A PEM file of certificates to trust beside the system's.
    pub ca: Option<PathBuf>,
}

impl Network {
    /// The proxy for a request to these addresses. Loopback means this machine, so a proxy elsewhere never gets it.
    pub fn proxy_for(&self, url: &Url, addresses: &[IpAddr]) -> Option<&Url> {
        let exempt = url.host().is_some_and(|host| self.no_proxy.iter().any(|hosts| hosts.covers(&host)));
        let in_range = |address| self.no_proxy_ranges.iter().any(|range| range.contains(address));
        let exempt = exempt || (!addresses.is_empty() && addresses.iter().all(in_range));
        let local = addresses.iter().any(IpAddr::is_loopback);
        self.proxy.as_ref().filter(|proxy| !exempt && (!local || is_loopback(proxy)))
    }

    /// Whether the host of `url` is a name that is left to the proxy to look up.
    pub fn proxy_resolves(&self, url: &Url) -> bool {
        self.proxy_resolves && url.domain().is_some() && !is_loopback(url) && self.proxy_for(url, &[]).is_some()
    }
}

/// Whether a lower-case name means this machine, whatever DNS says.
pub fn is_localhost(name: &str) -> bool {
    name.trim_end_matches('.').rsplit('.').next() == Some("localhost")
}

fn is_loopback(url: &Url) -> bool {
    url.host().is_some_and(|host| match host {
        Host::Domain(name) => is_localhost(name),
        _ => ip(&host).is_some_and(|address| address.is_loopback()),
    })
}
