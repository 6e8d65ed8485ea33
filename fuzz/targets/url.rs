//! HTTP rules: what is allowed lies within a rule's URL, at an address that the rule may reach. Nothing connects.
#![no_main]

use std::net::{IpAddr, Ipv4Addr};

use arbitrary::{Result, Unstructured};
use toolmoat_fuzz::{granting, quoted, some, text};
use toolmoat_policy::http::{Grant, Hosts, Permit, Request, Rule, decide};
use toolmoat_policy::{Denial, Policy, diff};
use url::Url;

const HOSTS: &[&str] = &["a.test", "b", "*", "*.", ".", ":8080", ":443", "127.0.0.1", "[::1]", "0x7f", "@", "É", "-"];
const PATHS: &[&str] = &[
    "/",
    "/api",
    "/v1",
    "x",
    ".",
    "..",
    "%2e",
    "%2f",
    "%5c",
    "%25",
    "%61",
    "\\",
    ";",
    "?",
    "#",
    " ",
    "é",
    "．",
    "%",
    "?_method=",
    "PUT",
    "*",
];
const METHODS: &[&str] = &["GET", "POST", "PUT", "get", "CONNECT"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _exhausted = run(&mut Unstructured::new(bytes));
});

fn url(input: &mut Unstructured<'_>) -> Result<String> {
    let scheme = input.choose(&["https", "http", "HTTP", "ftp"])?;
    Ok(format!("{scheme}://{}{}", text(input, 3, HOSTS)?, text(input, 6, PATHS)?))
}

fn policy(input: &mut Unstructured<'_>) -> Result<Option<Policy>> {
    let rules = some(input, 3, |input| {
        let (url, method, private) = (quoted(&url(input)?), input.choose(METHODS)?, input.arbitrary::<bool>()?);
        Ok(format!("{{ url = {url}, methods = [\"{method}\"], private = {private} }}"))
    })?;
    Ok(granting("", &format!("http = [{}]", rules.join(", "))).ok())
}

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let (method, Ok(url)) = (*input.choose(METHODS)?, Url::parse(&url(input)?)) else { return Ok(()) };
    let Some(new) = policy(input)? else { return Ok(()) };
    let ask = |grant: &Grant| decide(grant, Request { method, url: url.clone(), headers: &[], has_body: false });
    let grant = &new.tools[0].http;
    let permit = match ask(grant) {
        Ok(permit) => permit,
        Err(Denial { fix: Some(fix), .. }) if url.query().is_none() => {
            let fixed = granting("", &fix).unwrap_or_else(|error| panic!("{fix}: {error}"));
            assert!(ask(&fixed.tools[0].http).is_ok(), "{fix} does not allow {url}");
            return Ok(());
        }
        Err(_) => return Ok(()),
    };
    assert!(permit.rule().methods.contains(&method.to_uppercase()));
    lies_within(&url, permit.rule());
    assert_eq!(ask(&Grant { rules: grant.rules.iter().rev().cloned().collect() }).unwrap().rule(), permit.rule());
    stays_off_inner_networks(permit, input.arbitrary()?, input.arbitrary()?);

    if let Some(old) = policy(input)?.filter(|old| url.query().is_none() && diff(old, &new).wider.is_empty()) {
        assert!(ask(&old.tools[0].http).is_ok(), "diff misses {url} in {grant:?} beside {:?}", old.tools[0].http);
    }
    Ok(())
}

fn lies_within(url: &Url, rule: &Rule) {
    assert!(url.username().is_empty() && url.password().is_none());
    assert_eq!((url.scheme(), url.port_or_known_default()), (if rule.tls { "https" } else { "http" }, Some(rule.port)));
    let host = url.host_str().unwrap();
    let host = host.strip_suffix('.').unwrap_or(host);
    assert!(match &rule.hosts {
        Hosts::Any => true,
        Hosts::Subdomains(parent) => host.ends_with(&format!(".{parent}")),
        Hosts::Name(name) => host == name,
        Hosts::Address(own) => host.trim_matches(['[', ']']).parse::<IpAddr>().unwrap().to_canonical() == *own,
    });
    let granted = as_a_lax_server_reads(&rule.path.join("/"));
    assert!(as_a_lax_server_reads(url.path()).starts_with(&granted), "{url} leaves {rule}");
}

/// The names in a path for a server that decodes twice, takes `\` for `/`, drops `;parameters` and then follows `..`.
fn as_a_lax_server_reads(path: &str) -> Vec<Vec<u8>> {
    let (decoded, mut names) = (decode(&decode(path.as_bytes())), Vec::new());
    for segment in decoded.split(|byte| b"/\\".contains(byte)) {
        match segment.split(|byte| *byte == b';').next().unwrap() {
            b"" | b"." => {}
            b".." => drop(names.pop()),
            name => names.push(name.to_vec()),
        }
    }
    names
}

fn decode(mut text: &[u8]) -> Vec<u8> {
    let mut bytes = Vec::new();
    while let [first, rest @ ..] = text {
        let escaped = rest.get(..2).filter(|_| *first == b'%').and_then(|digits| hex::decode(digits).ok());
        bytes.push(escaped.as_ref().map_or(*first, |byte| byte[0]));
        text = &rest[escaped.map_or(0, |_| 2)..];
    }
    bytes
}

fn stays_off_inner_networks(permit: Permit, plain: Ipv4Addr, mapped: bool) {
    let rule = permit.rule().clone();
    let address = if mapped { plain.to_ipv6_mapped().into() } else { plain.into() };
    if permit.route(vec![address]).is_ok() && rule.hosts != Hosts::Address(plain.into()) {
        assert!(!plain.is_link_local() && !plain.is_unspecified() && !plain.is_multicast() && !plain.is_broadcast());
        assert!(rule.private || !(plain.is_private() || plain.is_loopback()), "{address}");
    }
}
