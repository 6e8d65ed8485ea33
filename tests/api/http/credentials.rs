//! Secrets go out only in their rule's headers, and never come back.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http_body::Frame;
use serde_json::json;
use toolmoat::{Status, Tenant};
use toolmoat_tests::World;

use super::raw::{self, unhex};
use super::rules::redirector;
use super::servers::{Reply, Seen, Server, reply, slowly};
use super::{TOKEN, Web, aws_key, data, ends, gzip, rule};

const BEARER: &str = "headers = { Authorization = 'Bearer ${desk}' }";

/// Sends the credential back, in the way that the path names.
fn echo(seen: &Seen) -> Reply {
    let credential = seen.headers()["authorization"].to_str().unwrap();
    let text = format!("<{credential}>");
    match seen.uri().path() {
        "/header" => reply(200, &[("x-echo", &text)], ""),
        "/gzip" => reply(200, &[("content-encoding", "gzip")], gzip(text)),
        "/base64" => reply(200, &[], BASE64_STANDARD.encode(text)),
        "/percent" => reply(200, &[], text.replace(' ', "%20")),
        "/utf16" => {
            let wide: Vec<u8> = text.encode_utf16().flat_map(u16::to_le_bytes).collect();
            reply(200, &[("content-type", "text/plain; charset=UTF-16LE")], wide)
        }
        "/bytes" => {
            let frames = text.into_bytes().into_iter().map(|byte| Frame::data(vec![byte].into()));
            slowly(reply(200, &[], ""), Duration::ZERO, frames)
        }
        "/range" if seen.headers().contains_key("range") => reply(206, &[], text[8..21].to_owned()),
        _ => reply(200, &[], text),
    }
}

#[test]
fn a_guest_cannot_read_a_credential_from_a_server_that_echoes_it() {
    let server = Server::new(echo);
    let web = Web::new(&rule(&server.url, BEARER));
    for path in ["/plain", "/header", "/gzip", "/base64", "/percent", "/utf16", "/bytes", "/range"] {
        let headers = [("range", "bytes=8-20"), ("accept-encoding", "zstd"), ("authorization", "mine")];
        let request = raw::request("GET", &format!("{}{path}", server.url), &headers);
        let results = web.results([raw::send(request, ""), raw::ops("head consume reader read")].concat());
        let [.., head, _, _, body] = &results[..] else { panic!() };
        let fields = head["ok"]["headers"].as_array().unwrap().iter().map(|field| unhex(&field[1]));
        let saw: String = fields.chain([unhex(&body["ok"])]).collect();
        assert!(saw.contains("[REDACTED:secret]") && !saw.contains("horse"), "{path}: {saw}");

        let sent = server.last();
        assert_eq!(sent.headers().get_all("authorization").iter().collect::<Vec<_>>(), [&format!("Bearer {TOKEN}")]);
        assert_eq!(sent.headers()["accept-encoding"], "gzip, br");
    }
    assert!(!format!("{:?}", [web.world.records("effect"), web.world.records("call")]).contains("horse"));
}

#[test]
fn a_guest_and_its_own_server_cannot_guess_a_secret_from_what_arrives_first() {
    static ENDED: AtomicUsize = AtomicUsize::new(0);
    let server = Server::new(|seen| {
        let times = if seen.uri().path() == "/events" { usize::MAX } else { 3 };
        let end = std::iter::from_fn(|| {
            ENDED.fetch_add(1, SeqCst);
            None
        });
        let frames = std::iter::repeat_n(seen.body().clone(), times).map(Frame::data).chain(end);
        slowly(reply(200, &[], ""), Duration::from_millis(50), frames)
    });
    let web = Web::new(&rule(&server.url, ""));
    let first_byte = |path: &str, body: &str| {
        let send = raw::send(raw::request("POST", &format!("{}{path}", server.url), &[]), body);
        let script = [send, raw::ops("consume reader"), vec![json!({ "op": "read", "most": 1 })]].concat();
        unhex(&web.results(script).last().unwrap()["ok"])
    };
    for guess in [format!("? {}", &TOKEN[..5]), format!("? {}!", &TOKEN[..4])] {
        assert_eq!(first_byte("/", &guess), "?");
        assert!(ENDED.swap(0, SeqCst) > 0, "a part of {guess:?} arrived before the end");
    }
    assert_eq!(first_byte("/events", "data: one\n\n"), "d", "a whole event does not wait for the rest");
}

#[test]
fn a_percent_encoded_credential_stays_out_of_the_log() {
    let server = Server::new(|_| reply(200, &[], ""));
    let (web, key) = (Web::new(&rule(&format!("{}/in", server.url), "")), aws_key());
    for path in ["in", "out"] {
        ends(&web.get(&format!("{}/{path}?k=%41{}&q=a%20b", server.url, &key[1..])), Status::Denied, "denied");
    }
    let log = std::fs::read_to_string(&web.world.audit).unwrap();
    assert!(log.contains("/out?k=[REDACTED:aws-access-key]&q=a%20b") && !log.contains(&key[4..]), "{log}");
}

#[test]
fn a_body_that_the_host_cannot_search_is_withheld() {
    let server = Server::new(|seen| reply(200, &[("content-encoding", &seen.uri().path()[1..])], gzip(gzip(TOKEN))));
    let web = Web::new(&rule(&server.url, BEARER));
    for coding in ["compress", "gzip,gzip,gzip,gzip"] {
        ends(&web.get(&format!("{}/{coding}", server.url)), Status::Error, "cannot decode");
    }
}

#[test]
fn a_range_goes_to_a_host_that_is_given_no_secret() {
    let server = Server::hello();
    data(Web::new(&rule(&server.url, "")).request(json!({ "url": server.url, "headers": { "Range": "bytes=0-1" } })));
    assert_eq!(server.last().headers()["range"], "bytes=0-1");
    assert_eq!(server.last().headers()["accept-encoding"], "identity");
}

#[test]
fn credentials_stay_with_their_rule_across_a_redirect() {
    let (server, other) = (redirector(), Server::hello());
    let rules = [rule(&format!("{}/302", server.url), BEARER), rule(&server.url, ""), rule(&other.url, "")];
    let web = Web::new(&rules.join(","));
    for to in ["/end", &other.url] {
        data(web.request(json!({ "url": format!("{}/302?{to}", server.url), "headers": { "X-Session": "mine" } })));
    }
    let has = |seen: &Seen| ["authorization", "x-session"].map(|name| seen.headers().contains_key(name));
    assert_eq!(
        [&server.seen()[0], &server.seen()[1], &other.last()].map(has),
        [[true, true], [false, true], [false, false]]
    );
}

#[test]
fn a_request_that_carries_a_credential_is_denied_before_anything_connects() {
    let (server, key) = (Server::hello(), aws_key());
    let url = |rest: &str| format!("{}/{rest}", server.url);
    let post = |body: &str| json!({ "url": server.url, "method": "POST", "body": body });
    let header = |name: &str, value: &str| json!({ "url": server.url, "headers": { name: value } });
    let mut zipped = post(&BASE64_STANDARD.encode(gzip(key.clone() + &" ".repeat(500))));
    (zipped["body_is_base64"], zipped["headers"]) = (json!(true), json!({ "Content-Encoding": "gzip" }));
    let requests = [
        (json!({ "url": url(&key) }), "URL"),
        (json!({ "url": url(&format!("?q=%41{}", &key[1..])) }), "URL"),
        (json!({ "url": url(&format!("?q={}", TOKEN.replace(' ', "+"))) }), "URL"),
        (json!({ "url": url(&format!("?q={}", BASE64_STANDARD.encode(TOKEN))) }), "URL"),
        (header("X-Note", TOKEN), "headers"),
        (header(&key, "a name"), "headers"),
        (header("Authorization", &format!("Basic {}", BASE64_STANDARD.encode(format!("me:{key}")))), "headers"),
        (post(&json!({ "note": TOKEN }).to_string()), "body"),
        (post(&format!("{} {key}", "filler ".repeat(18_723))), "body"),
        (zipped, "body"),
    ];

    let web = Web::new(&rule(&server.url, BEARER));
    for (request, place) in &requests {
        ends(&web.request(request.clone()), Status::Denied, &format!("a credential in its {place}"));
    }
    let denials = web.world.records("denied");
    assert_eq!((denials.len(), server.connections()), (requests.len(), 0));
    assert!(!format!("{denials:?}").contains("horse") && !format!("{denials:?}").contains(&key[1..]), "{denials:?}");
    data(web.request(post("AKIA is how a key starts, and a horse is correct")));

    let consenting = Web::new(&rule(&server.url, "allow_credentials = true"));
    for (request, _) in requests {
        data(consenting.request(request));
    }
}

#[test]
fn a_key_in_the_name_of_a_host_is_not_looked_up() {
    let (server, asked) = (Server::hello(), std::sync::Arc::new(std::sync::Mutex::new(Vec::new())));
    let log = asked.clone();
    let web = Web::build(World::new(), &rule(&format!("http://*.a.test:{}", server.port), ""), "", |builder| {
        toolmoat_tests::resolve_with(builder, move |name| {
            log.lock().unwrap().push(name.to_owned());
            Ok(vec![super::LOOPBACK])
        })
    });
    for (label, denials) in [(aws_key(), 1), ("asiapacificnewsdaily".to_owned(), 0)] {
        let url = format!("http://{label}.a.test:{}", server.port);
        assert_eq!(web.raw(raw::send(raw::request("GET", &url, &[]), "")).denials.len(), denials);
        assert_eq!(web.get(&url).denials.len(), denials);
    }
    assert_eq!(*asked.lock().unwrap(), ["asiapacificnewsdaily.a.test"; 2]);
    assert!(!format!("{:?}", web.world.records("denied")).to_uppercase().contains(&aws_key()));
}

#[test]
fn each_tenant_has_its_own_credential_and_connections() {
    let server = Server::hello();
    let web = Web::new(&rule(&server.url, BEARER));
    let tenants = ["ann", "bob"]
        .map(|name| (name, web.host.tenant(Tenant::new(name).secret("desk", format!("{name} 77"))).unwrap()));
    for (name, host) in tenants.iter().cycle().take(4) {
        data(host.call_blocking("http_request", json!({ "url": server.url })));
        assert_eq!(server.last().headers()["authorization"], format!("Bearer {name} 77"));
    }
    assert_eq!(server.connections(), 2);
}

#[test]
fn a_missing_secret_is_named_at_load() {
    let tool = format!("[tools.web]\ncomponent = 'builtin:http'\nhttp = [{}]", rule("https://a.test", BEARER));
    for (source, name) in [("env", "TOOLMOAT_TEST_NEVER_SET"), ("file", "absent.secret")] {
        let built = World::new().try_host(&format!("[secrets]\ndesk = {{ {source} = '{name}' }}\n{tool}"));
        assert!(built.err().unwrap().to_string().contains(name));
    }
}
