//! Time, sizes and counts. Each ends one call and harms no other.

use std::time::Duration;

use http_body::Frame;
use serde_json::json;
use toolmoat::LimitKind;
use toolmoat_tests::Checks;

use super::raw::{self, ops};
use super::servers::{Server, reply, slowly};
use super::{Web, data, gzip, rule};

/// 16 MiB of one letter.
const BROTLI_BOMB: &str = "cbffff3f0024c2e2b14072effff2ffff0f8004401c1680eefd1f";

fn limited(server: &Server, limits: &str) -> Web {
    Web::with(&rule(&server.url, ""), &format!("[tools.web.limits]\n{limits}\n[tools.raw.limits]\n{limits}"))
}

fn dripping(pause: Duration) -> Server {
    Server::new(move |_| slowly(reply(200, &[], ""), pause, std::iter::repeat_with(|| Frame::data("x".into()))))
}

#[test]
fn the_deadline_holds_against_a_server_that_drips() {
    let server = dripping(Duration::from_millis(5));
    limited(&server, "timeout = '300ms'").get(&server.url).limited(LimitKind::Timeout);
}

#[test]
fn a_body_reaches_the_guest_as_it_comes() {
    let server = dripping(Duration::from_millis(1));
    let script = [
        vec![raw::request("GET", &server.url, &[])],
        ops("handle wait consume reader"),
        vec![json!({ "op": "read", "most": 3 })],
    ];
    // With no secret declared, nothing has to be held back.
    let world = toolmoat_tests::World::new();
    let host = world.host(&format!("[tools.raw]\ncomponent = \"guest:hostile\"\nhttp = [{}]", rule(&server.url, "")));
    assert_eq!(raw::unhex(&Web { world, host }.results(script.concat())[5]["ok"]), "xxx");
}

#[test]
fn a_guest_may_set_shorter_timeouts() {
    let (stalled, (silent, _)) = (
        dripping(Duration::from_secs(600)),
        super::servers::listen(|stream| async move {
            let _open = stream;
            std::future::pending::<()>().await;
        }),
    );
    let cases = [
        (format!("https://127.0.0.1:{silent}"), "connect_ms", "ConnectionTimeout"),
        (format!("http://127.0.0.1:{silent}"), "first_byte_ms", "ConnectionReadTimeout"),
        (stalled.url.clone(), "between_bytes_ms", "read timeout"),
    ];
    for (url, option, error) in cases {
        let web = Web::with(&rule(&url, ""), "[tools.raw.limits]\nconnect = '1h'");
        let start = vec![raw::request("GET", &url, &[]), json!({ "op": "handle", option: 20 })];
        let results = web.results([start, ops("wait consume reader read")].concat());
        assert!(json!(results).to_string().contains(error), "{option}: {results:?}");
    }
}

#[test]
fn a_response_is_bounded_after_decoding() {
    let server = Server::new(|seen| match seen.uri().path() {
        "/br" => reply(200, &[("content-encoding", "br")], hex::decode(BROTLI_BOMB).unwrap()),
        "/gzip" => reply(200, &[("content-encoding", "gzip")], gzip("a".repeat(1 << 20))),
        "/nothing" => reply(200, &[("content-encoding", "gzip")], gzip("").repeat(2000)),
        "/over" => reply(200, &[], "a".repeat(16_385)),
        _ => reply(200, &[("content-encoding", "gzip")], gzip("a".repeat(16_384))),
    });
    let web = limited(&server, "response = '16KiB'");
    for path in ["/br", "/gzip", "/nothing", "/over"] {
        web.get(&format!("{}{path}", server.url)).limited(LimitKind::Response);
    }
    assert_eq!(data(web.get(&server.url))["body"].as_str().unwrap().len(), 16_384);
}

#[test]
fn a_request_is_bounded_before_anything_connects() {
    let server = Server::hello();
    let web = limited(&server, "request = '1MiB'");
    let post = |size| web.request(json!({ "url": server.url, "method": "POST", "body": "a".repeat(size) }));
    post((1 << 20) + 1).limited(LimitKind::Request);
    assert_eq!(server.connections(), 0);
    data(post(1 << 20));
    assert_eq!(server.last().body().len(), 1 << 20);
}

#[test]
fn a_call_sends_only_so_many_requests() {
    let server = super::rules::redirector();
    let web = limited(&server, "requests = 2");
    data(web.get(&format!("{}/302?/end", server.url)));
    web.get(&format!("{}/302?/302?/end", server.url)).limited(LimitKind::Requests);
    assert_eq!(server.seen().len(), 4);
}

#[test]
fn a_call_has_only_so_many_requests_under_way() {
    let server = Server::hello();
    let unfinished = [vec![raw::request("POST", &server.url, &[])], ops("body handle")].concat();
    let after = |open: usize| {
        let one_more = raw::send(raw::request("GET", &server.url, &[]), "");
        limited(&server, "").results([vec![unfinished.clone(); open].concat(), one_more].concat()).pop().unwrap()
    };
    assert!(after(31)["ok"].is_number());
    assert_eq!(after(32)["err"], "ErrorCode::ConnectionLimitReached");

    let finished = [vec![raw::request("GET", &server.url, &[])], ops("handle wait consume reader read")].concat();
    assert!(limited(&server, "").results(vec![finished; 40].concat()).iter().all(|result| result["err"].is_null()));
}

#[test]
fn a_guest_cannot_make_the_host_keep_requests_without_bound() {
    let web = Web::new("");
    let unsent = |count| vec![[vec![json!({ "op": "request" })], ops("body")].concat(); count].concat();
    web.results(unsent(160));
    web.raw(unsent(180)).limited(LimitKind::Resources);
    for part in ["method", "authority"] {
        let long = json!({ "op": "request", part: "A".repeat(3 << 20) });
        web.raw([unsent(160), vec![long]].concat()).limited(LimitKind::Resources);
    }
}

#[test]
fn a_rate_holds_across_calls_for_its_rule_alone() {
    let server = Server::hello();
    let url = |path: &str| format!("{}/{path}", server.url);
    let web = Web::new(&[rule(&url("slow"), "rate = '2/hour'"), rule(&url("fast"), "rate = '1/10ms'")].join(","));
    data(web.get(&url("slow")));
    data(web.get(&url("slow")));
    web.get(&url("slow")).limited(LimitKind::Rate).says("try again in");
    for _ in 0..3 {
        data(web.get(&url("fast")));
        std::thread::sleep(Duration::from_millis(10));
    }
    assert_eq!((server.seen().len(), web.world.records("denied").len()), (5, 0));
}

#[test]
fn a_rate_outlasts_a_reload_and_a_tenant_that_is_made_for_each_request() {
    let (server, world) = (Server::hello(), toolmoat_tests::World::new());
    let text = format!("[tools.http]\ncomponent = 'builtin:http'\nhttp = [{}]", rule(&server.url, "rate = '2/hour'"));
    let mut host = world.builder(&text).unwrap().build().unwrap();
    let mut get = |tenant: &str| {
        host = host.reload(toolmoat::Policy::from_file(world.home.join("toolmoat.toml")).unwrap()).unwrap();
        let tenant = host.tenant(toolmoat::Tenant::new(tenant)).unwrap();
        tenant.call_blocking("http_request", serde_json::json!({ "url": server.url })).limit
    };
    assert_eq!(["ada", "ada", "ada", "bob"].map(&mut get), [None, None, Some(LimitKind::Rate), None]);
}

#[test]
fn a_rate_holds_for_a_tenant_whose_own_policy_differs_each_time() {
    let (server, world) = (Server::hello(), toolmoat_tests::World::new());
    let text =
        |url: &str| format!("[tools.http]\ncomponent = 'builtin:http'\nhttp = [{}]", rule(url, "rate = '2/hour'"));
    let host = world.builder(&text(&server.url)).unwrap().build().unwrap();
    let get = |order| {
        let url = format!("{}/{order}", server.url);
        let own = toolmoat::Policy::from_toml(&format!("version = 1\n{}", text(&url)), &world.home).unwrap();
        let tenant = host.tenant(toolmoat::Tenant::new("ada").policy(own)).unwrap();
        tenant.call_blocking("http_request", serde_json::json!({ "url": url })).limit
    };
    assert_eq!([1, 2, 3].map(get), [None, None, Some(LimitKind::Rate)]);
}
