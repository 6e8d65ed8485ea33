//! What the proxy reads of a command's request: nothing inside a tunnel changes where it leads, only a loopback address
//! counts as the command's own server, and exactly the headers of one hop are dropped. Nothing connects.
#![no_main]

#[path = "../../host/core/src/proxy/parse.rs"]
mod parse;

use arbitrary::{Result, Unstructured};
use http::uri::{Authority, Scheme};
use http::{HeaderMap, HeaderName, HeaderValue, Uri};
use toolmoat_fuzz::{some, text};
use url::{Host, Url};

#[rustfmt::skip]
const HOSTS: &[&str] = &[
    "a.test", "localhost", ".localhost", "127.0.0.1", "0.0.0.0", "192.0.2.1", "[::1]", "[::]", "[::ffff:192.0.2.1]", "[", "]",
    ".", "@", ":", ":80", ":8080", "0x7f", "%2e",
];
const PATHS: &[&str] = &["/", "/", "//", "a", "b.test", "http://b.test", "@", "\\", "..", "?", "#", "*", ":81", "%2f"];
const OF_ONE_HOP: &[&str] = &["host", "connection", "proxy-authorization", "transfer-encoding", "upgrade", "te"];
const OTHERS: &[&str] = &["authorization", "x-note", "accept"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    Uri::try_from(bytes).iter().for_each(own_server);
    let _exhausted = run(&mut Unstructured::new(bytes));
});

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let (authority, path) = (text(input, 4, HOSTS)?, text(input, 5, PATHS)?);
    [format!("http://{authority}{path}"), authority.clone()]
        .iter()
        .flat_map(|it| it.parse())
        .for_each(|it| own_server(&it));
    if let (Ok(target), Ok(inner)) = (authority.parse(), path.parse()) {
        tunnel(if input.arbitrary()? { Scheme::HTTP } else { Scheme::HTTPS }, &target, &inner);
    }
    let names = [OF_ONE_HOP, OTHERS].concat();
    let header = |input: &mut Unstructured<'_>| {
        Ok((*input.choose(&names)?, text(input, 4, &["X-Note", "accept", "close", ",", ", ", "\t"])?))
    };
    headers(&some(input, 6, header)?);
    Ok(())
}

/// Egress judges the URL that the `url` crate makes of the URI.
fn tunnel(scheme: Scheme, target: &Authority, inner: &Uri) {
    let Some(joined) = parse::in_tunnel(scheme.clone(), target, inner) else {
        return assert!(
            inner.path_and_query().is_none_or(|path| !path.as_str().starts_with('/')),
            "{inner} is refused"
        );
    };
    assert_eq!((joined.path(), joined.query()), (inner.path(), inner.query()));
    if let Ok(url) = Url::parse(&joined.to_string()) {
        assert_eq!(url.origin(), Url::parse(&format!("{scheme}://{target}/")).unwrap().origin(), "{inner} in {target}");
    }
}

fn own_server(uri: &Uri) {
    let Some(addresses) = parse::loopback_addresses(uri) else { return };
    assert!(!addresses.is_empty() && addresses.iter().all(|address| address.ip().is_loopback()), "{uri}");
    // A request for another host must be judged by the rules, and not handed to the command's own server.
    let Ok(url) = Url::parse(&format!("http://{}/", uri.authority().unwrap())) else { return };
    let is_local = match url.host().unwrap() {
        Host::Domain(name) => name.trim_end_matches('.').rsplit('.').next() == Some("localhost"),
        Host::Ipv4(ip) => ip.is_loopback() || ip.is_unspecified(),
        Host::Ipv6(ip) => ip.is_loopback() || ip.is_unspecified(),
    };
    assert!(is_local && addresses.iter().all(|it| Some(it.port()) == url.port_or_known_default()), "{uri}");
}

fn headers(given: &[(&'static str, String)]) {
    // A value with other characters names no header.
    let given = Vec::from_iter(given.iter().filter(|(_, value)| value.bytes().all(|it| matches!(it, b'\t' | 32..127))));
    let mut headers = HeaderMap::new();
    for (name, value) in &given {
        headers.append(HeaderName::from_static(name), HeaderValue::from_str(value).unwrap());
    }
    parse::drop_hop_by_hop(&mut headers);
    let listed = given.iter().filter(|(name, _)| *name == "connection").flat_map(|(_, value)| value.split(','));
    for name in OF_ONE_HOP.iter().chain(OTHERS) {
        let stays = OTHERS.contains(name) && !listed.clone().any(|it| it.trim().eq_ignore_ascii_case(name));
        let expected = given.iter().filter(|(other, _)| stays && other == name).map(|(_, value)| value.as_bytes());
        assert!(headers.get_all(*name).iter().map(HeaderValue::as_bytes).eq(expected), "{name} in {given:?}");
    }
}
