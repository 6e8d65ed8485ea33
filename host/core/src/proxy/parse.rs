//! Reads the head of a command's request. These functions touch nothing, and the fuzz target `proxy` includes this file.

use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};

use http::header::CONNECTION;
use http::uri::{Authority, Scheme};
use http::{HeaderMap, Uri};
use toolmoat_policy::http::is_localhost;

/// Headers that concern only the connection to the proxy. Any other that steers a server is denied by egress.
const HOP_BY_HOP: [&str; 10] = [
    "host",
    "connection",
    "keep-alive",
    "proxy-authorization",
    "proxy-connection",
    "te",
    "trailer",
    "transfer-encoding",
    "upgrade",
    "http2-settings",
];

/// Where a request for `uri` goes from inside a tunnel to `target`.
pub(super) fn in_tunnel(scheme: Scheme, target: &Authority, uri: &Uri) -> Option<Uri> {
    let path = uri.path_and_query().filter(|path| path.as_str().starts_with('/'))?;
    Uri::builder().scheme(scheme).authority(target.clone()).path_and_query(path.clone()).build().ok()
}

/// The loopback addresses that `uri` may mean. `None` if it names another host, or no port.
pub(super) fn loopback_addresses(uri: &Uri) -> Option<Vec<SocketAddr>> {
    let addresses: Vec<IpAddr> = match uri.host()?.trim_matches(['[', ']']) {
        // A server often prints the address that it asked to listen on.
        host if is_localhost(host) || matches!(host, "0.0.0.0" | "::") => {
            vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]
        }
        host => vec![host.parse().ok().filter(IpAddr::is_loopback)?],
    };
    let port = uri.port_u16()?;
    Some(addresses.into_iter().map(|ip| SocketAddr::new(ip, port)).collect())
}

pub(super) fn drop_hop_by_hop(headers: &mut HeaderMap) {
    let listed = headers.get_all(CONNECTION).iter().filter_map(|value| value.to_str().ok());
    let listed: Vec<String> =
        listed.flat_map(|names| names.split(',')).map(|name| name.trim().to_lowercase()).collect();
    for name in listed.iter().map(String::as_str).chain(HOP_BY_HOP) {
        headers.remove(name);
    }
}
