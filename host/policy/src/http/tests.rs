//! The verdicts on URLs and addresses. Nothing here connects to anything.

use super::*;
use crate::{Denial, LoadError, Origin, Policy};

const ALLOWED: bool = true;
const DENIED: bool = false;

fn load(network: &str, rules: &str) -> Result<Policy, LoadError> {
    let text = format!(
        "version = 1\n[secrets]\nkey = {{ env = 'KEY' }}\n[network]\n{network}\n\
         [tools.web]\ncomponent = 'builtin:http'\nhttp = [{rules}]"
    );
    Policy::parse(&text, &Origin { name: "test".to_owned(), dir: "/policy".into(), home: None })
}

fn grant(rules: &str) -> Grant {
    load("", rules).unwrap().tools[0].http.clone()
}

/// `line` is a URL, after a method if it is not GET.
fn ask(grant: &Grant, line: &str) -> Result<Permit, Denial> {
    let (method, url) = line.split_once(' ').unwrap_or(("GET", line));
    decide(grant, Request { method, url: url.parse().unwrap(), headers: &[], has_body: false })
}

#[track_caller]
fn check(rules: &str, cases: &[(&str, bool)]) {
    for (line, allowed) in cases {
        assert_eq!(ask(&grant(rules), line).is_ok(), *allowed, "{line} under {rules}");
    }
}

/// Each case lists the addresses that the host of `url` resolves to.
#[track_caller]
fn check_addresses(rules: &str, url: &str, cases: &[(&str, bool)]) {
    for (addresses, allowed) in cases {
        let resolved = addresses.split_whitespace().map(|address| address.parse().unwrap()).collect();
        assert_eq!(ask(&grant(rules), url).unwrap().route(resolved).is_ok(), *allowed, "{addresses} under {rules}");
    }
}

#[test]
fn scheme_host_port_and_method_must_all_match() {
    check(
        "'https://api.test'",
        &[
            ("https://api.test/any?thing", ALLOWED),
            ("head https://API.test.:443", ALLOWED),
            ("POST https://api.test/", DENIED),
            ("http://api.test/", DENIED),
            ("http://api.test:443/", DENIED),
            ("wss://api.test/", DENIED),
            ("https://api.test:8443/", DENIED),
            ("https://api.test.evil.test/", DENIED),
            ("https://a.api.test/", DENIED),
            ("https://api.test@evil.test/", DENIED),
            ("https://user@api.test/", DENIED),
            ("https://evil.test\\@api.test/", DENIED),
            ("https://evil.test#@api.test/", DENIED),
        ],
    );
    check("{ url = 'https://api.test', methods = [] }", &[("https://api.test/", DENIED)]);
    check("", &[("https://api.test/", DENIED)]);
}

#[test]
fn a_wildcard_covers_subdomains_only() {
    check(
        "'https://*.docs.test'",
        &[
            ("https://a.docs.test/", ALLOWED),
            ("https://a.b.docs.test/", ALLOWED),
            ("https://docs.test/", DENIED),
            ("https://.docs.test/", DENIED),
            ("https://mydocs.test/", DENIED),
        ],
    );
}

#[test]
fn a_path_that_a_server_could_read_differently_passes_no_rule_with_a_path() {
    let inside = ["/docs", "/docs/", "/docs/a?b=../c", "/d%6Fcs/a%20b", "/x/../docs/a", "/docs/a..b", "/docs/100%25"];
    let outside = ["/", "/docs-internal", "/Docs", "/docs/../a", "/docs/%2e%2E/a", "/docs\\..\\a", "//docs", "/docs;x"];
    let unclear =
        ["..%2fa", "..%5Ca", "..;/a", "%252e%252e/a", "%c0%ae%c0%ae/a", "..%00/a", "..%20/a", "%u002e%u002e/a"];
    let unclear =
        unclear.into_iter().chain(["．．/a", "‥/a", "..／a", ".;x/../../a"]).map(|rest| format!("/docs/{rest}"));
    let url = |path: &str| format!("https://a.test{path}");
    for path in inside {
        check("'https://a.test/docs'", &[(&url(path), ALLOWED)]);
    }
    for path in unclear.chain(outside.map(str::to_owned)) {
        check("'https://a.test/docs'", &[(&url(&path), DENIED)]);
        check("'https://a.test'", &[(&url(&path), ALLOWED)]);
    }
}

#[test]
fn odd_spellings_get_the_verdict_of_their_plain_form() {
    for host in
        ["10.0.0.1", "167772161", "0xa000001", "012.0.0.1", "10.1", "10.0.0.1.", "１０。0。0。1", "[::ffff:a00:1]"]
    {
        check("'http://10.0.0.1'", &[(&format!("http://{host}/"), ALLOWED)]);
        check("'http://10.0.0.2'", &[(&format!("http://{host}/"), DENIED)]);
    }
    for rule in ["'https://bücher.test'", "'https://xn--bcher-kva.test'"] {
        let hosts = [
            ("https://BÜCHER.test", ALLOWED),
            ("https://xn--bcher-kva.test", ALLOWED),
            ("https://bucher.test", DENIED),
        ];
        check(rule, &hosts);
    }
}

#[test]
fn addresses_are_classed_with_the_ipv4_that_they_embed() {
    use AddressClass::*;
    let classes = [
        (
            Public,
            "8.8.8.8 172.15.255.255 172.32.0.0 100.63.0.1 100.128.0.1 2606:4700::1 ::ffff:8.8.8.8 64:ff9b::808:808",
        ),
        (Loopback, "127.0.0.1 127.255.0.9 ::1 ::ffff:127.0.0.1"),
        (Private, "10.0.0.1 172.16.0.0 172.31.255.255 192.168.1.1 100.64.0.1 fc00::1 ::ffff:10.0.0.1"),
        (Private, "64:ff9b::a00:1 64:ff9b::7f00:1 2002:c0a8:101::"),
        (
            LinkLocal,
            "169.254.169.254 100.100.100.200 fe80::1 fd00:ec2::254 ::ffff:169.254.0.1 64:ff9b::a9fe:1 2002:a9fe:1:: \
             fd00:c1::a9fe:a9fe fd00:a9fe:a9fe::1 fd00:42::42 fd00:100::100:200 fd20:ce::254",
        ),
        (Reserved, "0.0.0.0 0.1.2.3 224.0.0.1 255.255.255.255 192.0.0.192 :: ::7f00:1 ::ffff:0:a00:1 ff02::1 2001::1"),
        (Reserved, "64:ff9b:1::a00:1 2001:db8::1"),
    ];
    for (class, addresses) in classes {
        for address in addresses.split(' ') {
            assert_eq!(classify(address.parse().unwrap()), class, "{address}");
        }
    }
}

#[test]
fn an_inner_address_needs_saying_so_and_a_link_local_one_spelling_out() {
    let (inner, mixed, link_local) = ("10.0.0.1", "8.8.8.8 ::1", "169.254.169.254");
    for rule in ["'https://a.test'", "'https://*'"] {
        let cases = [("8.8.8.8", ALLOWED), (inner, DENIED), (mixed, DENIED), (link_local, DENIED), ("", DENIED)];
        check_addresses(rule, "https://a.test", &cases);
    }
    let cases = [(inner, ALLOWED), (mixed, ALLOWED), (link_local, DENIED), ("0.0.0.0", DENIED)];
    check_addresses("{ url = 'https://a.test', private = true }", "https://a.test", &cases);
    check_addresses("'http://10.0.0.1'", "http://10.0.0.1", &[(inner, ALLOWED)]);
    check_addresses("'http://*'", "http://10.0.0.1", &[(inner, DENIED)]);
    check_addresses("{ url = 'http://*', private = true }", "http://169.254.169.254", &[(link_local, DENIED)]);
    check_addresses("'http://169.254.169.254'", "http://169.254.169.254", &[(link_local, ALLOWED)]);
}

#[test]
fn a_secret_travels_in_the_clear_only_on_loopback_or_by_consent() {
    let rule =
        |url: &str, more: &str| format!("{{ url = '{url}', private = true, headers = {{ A = '${{key}}' }}{more} }}");
    assert!(load("", &rule("http://a.test", "")).unwrap_err().to_string().contains("secrets_over_http"));
    check_addresses(&rule("http://a.test", ", secrets_over_http = true"), "http://a.test", &[("10.0.0.1", ALLOWED)]);
    check_addresses(&rule("http://localhost", ""), "http://localhost", &[("::1", ALLOWED), ("10.0.0.1", DENIED)]);
    assert!(ask(&grant(&rule("http://localhost", "")), "http://localhost").unwrap().route_by_name().is_err());
}

#[test]
fn a_request_cannot_be_read_as_another() {
    let grant = grant("{ url = 'https://a.test', methods = ['GET', 'POST', 'PUT'] }");
    let allowed = |method, headers, has_body| {
        decide(&grant, Request { method, url: "https://a.test".parse().unwrap(), headers, has_body }).is_ok()
    };
    assert!(allowed("POST", &["Accept", "X-Method"], true) && !allowed("GET", &[], true));
    for name in &["Host", "Transfer-Encoding", "Upgrade", "X-HTTP-Method-Override", "x_http_method", "X-Original-URL"] {
        assert!(!allowed("POST", std::slice::from_ref(name), false), "{name}");
    }
    assert!(ask(&grant, "https://a.test").unwrap().with_body().is_err());
    assert!(ask(&grant, "POST https://a.test?_method=put").unwrap().with_body().is_ok());
    assert!(ask(&grant, "POST https://a.test?a=b&%5Fmethod=delete").is_err());
}

#[test]
fn the_narrowest_rule_applies_in_any_order() {
    let mut rules = ["'https://*'", "'https://*.a.test'", "'https://b.a.test'", "'https://b.a.test/api'"];
    for _ in 0..rules.len() {
        rules.rotate_left(1);
        let applied = |url| ask(&grant(&rules.join(",")), url).unwrap().rule().url();
        assert_eq!(applied("https://b.a.test/api/x"), "https://b.a.test/api");
        assert_eq!(applied("https://b.a.test/x"), "https://b.a.test");
        assert_eq!(applied("https://c.a.test/api"), "https://*.a.test");
    }
}

#[test]
fn the_proxy_gets_all_but_exempt_hosts_and_this_machine() {
    let settings = "proxy = 'http://proxy.test'\nproxy_resolves = true\nno_proxy = ['*.corp.test', 'B.test', 'fd00::1', '172.16.0.0/12']";
    let network = load(settings, "").unwrap().network;
    let cases = [
        ("https://a.test", "8.8.8.8", true, true),
        ("https://corp.test", "10.0.0.1", true, true),
        ("https://10.0.0.1", "10.0.0.1", true, false),
        ("https://a.corp.test", "10.0.0.1", false, false),
        ("https://b.test", "8.8.8.8", false, false),
        ("https://[fd00::1]", "fd00::1", false, false),
        ("http://localhost", "127.0.0.1", false, false),
        ("https://172.31.0.1", "172.31.0.1", false, false),
        ("https://172.32.0.1", "172.32.0.1", true, false),
        ("https://inner.test", "172.16.0.9", false, true),
    ];
    for (url, address, proxied, by_name) in cases {
        let url = url.parse().unwrap();
        assert_eq!(network.proxy_for(&url, &[address.parse().unwrap()]).is_some(), proxied, "{url}");
        assert_eq!(network.proxy_resolves(&url), by_name, "{url}");
    }
}

#[test]
fn a_malformed_setting_fails_the_load_with_a_hint() {
    let cases = [
        ("proxy = 'socks5://proxy.test'", "", "http://proxy.example.com:3128"),
        ("proxy = 'http://me:pw@proxy.test'", "", "proxy_authorization"),
        ("proxy_resolves = true", "", "no `proxy`"),
        ("no_proxy = ['a.test:80']", "", "no scheme or port"),
        ("", "'a.test'", "https://"),
        ("", "'https://a.*.test'", "may only start the host"),
        ("", "{ url = 'https://a.test', methods = ['TRACE'] }", "never allowed"),
        ("", "{ url = 'https://a.test', headers = { Host = 'b' } }", "cannot set"),
        ("", "{ url = 'https://a.test', headers = { A = \"b\\nc\" } }", "control character"),
        ("", "{ url = 'https://a.test', headers = { A = '${kye}' } }", "no secret named"),
        ("", "{ url = 'https://a.test', rate = '0/s' }", "10/s"),
    ];
    for (network, rules, hint) in cases {
        let error = load(network, rules).unwrap_err().to_string();
        assert!(error.contains(hint), "{error}");
    }
}
