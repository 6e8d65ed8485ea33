//! A secret in a query parameter and an HMAC signature reach the server, and nobody else.

use std::sync::{Arc, Mutex};
use std::time::{SystemTime, UNIX_EPOCH};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use ring::hmac;
use serde_json::json;
use toolmoat::{Answer, Builder, Host, Outcome, Status};
use toolmoat_testkit::Kit;
use toolmoat_tests::servers::{Proxy, Seen, Server, closed_port, reply};
use toolmoat_tests::{Checks, World};
use url::form_urlencoded::byte_serialize;

/// No pattern would find it, and a URL has to escape it.
const KEY: &str = "correct+horse/4471 &staple=";
const SENT: &str = "api_key=correct%2Bhorse%2F4471%20%26staple%3D";
const QUERY: &str = "query = { api_key = '${key}' }";

fn builder(world: &World, top: &str, rules: &[String]) -> Builder {
    world.put("../key.secret", KEY);
    let rules = rules.join(", ");
    super::builder(
        world,
        &format!(
            "secrets.key.file = 'key.secret'\nsecrets.rfc.file = 'rfc.secret'\n{top}\n\
             [tools.web]\ncomponent = 'builtin:http'\nhttp = [{rules}]\n\
             [tools.shell]\ncomponent = 'builtin:command'\ncommands = [{{ run = 'curl', http = [{rules}] }}]"
        ),
    )
    .secrets(|_: Option<&str>, name: &str| Ok((name == "rfc").then(|| "Jefe".to_owned())))
}

fn host(world: &World, rules: &[String]) -> Host {
    builder(world, "", rules).build().unwrap()
}

fn rule(url: &str, keys: &str) -> String {
    format!("{{ url = '{url}', methods = ['GET', 'POST'], {keys} }}")
}

fn get(host: &Host, url: &str) -> Outcome {
    host.call_blocking("http_request", json!({ "url": url }))
}

fn header<'a>(seen: &'a Seen, name: &str) -> &'a str {
    assert_eq!(seen.headers().get_all(name).iter().count(), 1, "{name}");
    seen.headers()[name].to_str().unwrap()
}

#[track_caller]
fn assert_log_is_clean(world: &World) {
    let log = std::fs::read_to_string(&world.audit).unwrap();
    assert!(log.contains("\"effect\"") && !log.contains("horse"), "{log}");
}

#[test]
fn the_host_s_parameter_takes_the_place_of_every_spelling_of_the_tool_s() {
    let (world, server) = (World::new(), Server::hello());
    let host = host(&world, &[rule(&server.url, QUERY)]);
    for (own, kept) in [
        ("", ""),
        ("?q=a+b&q=%41&api_keys=1#api_key", "&q=a+b&q=%41&api_keys=1"),
        ("?api_key=mine&q=1", "&q=1"),
        ("?API_KEY=a&api%5Fkey=b&api.key=c&api+key=d&api_key", ""),
        ("?api_key[]=a&api_key%5Bx%5D=b&[api_key]=c&api[key=d&+api_key=e", ""),
        ("?q=1;api_key=mine&r=1;s=2", "&r=1;s=2"),
        ("?next=https://a.test/?x=%", "&next=https://a.test/?x=%"),
    ] {
        get(&host, &format!("{}/v1{own}", server.url)).is(Status::Ok);
        assert_eq!(server.last().uri().query().unwrap(), format!("{SENT}{kept}"), "{own}");
    }
    assert_log_is_clean(&world);
}

#[test]
fn a_secret_in_the_query_comes_back_by_no_echo_redirect_error_or_question() {
    let (world, other, asked) = (World::new(), Server::hello(), Arc::new(Mutex::new(Vec::new())));
    let elsewhere = other.url.clone();
    let server = Server::new(move |seen| {
        let url = seen.uri().to_string();
        match seen.uri().path() {
            "/header" => reply(200, &[("link", &url)], ""),
            "/nested" => reply(200, &[], byte_serialize(url.as_bytes()).collect::<String>()),
            "/base64" => reply(200, &[], BASE64_STANDARD.encode(url)),
            "/away" => reply(302, &[("location", &format!("{elsewhere}{url}"))], ""),
            "/next" => reply(302, &[("location", &url.replace("next", "plain"))], ""),
            _ => reply(200, &[], url),
        }
    });
    let ((port, _held), seen) = (closed_port(), asked.clone());
    let closed = format!("http://127.0.0.1:{port}");
    let rules =
        [rule(&server.url, QUERY), rule(&other.url, "labels = []"), rule(&closed, &format!("{QUERY}, ask = true"))];
    let approver = move |request| {
        seen.lock().unwrap().push(format!("{request:?}"));
        std::future::ready(Answer::Approve)
    };
    let host = builder(&world, "", &rules).approver(approver).build().unwrap();
    for path in ["/plain", "/header", "/nested", "/base64", "/next"] {
        let outcome = get(&host, &format!("{}{path}", server.url));
        assert!(format!("{:?}", outcome.is(Status::Ok).lacks("horse")).contains("REDACTED"), "{path}: {outcome:?}");
        assert_eq!(server.last().uri().query(), Some(SENT));
    }
    get(&host, &format!("{}/away", server.url)).is(Status::Ok).lacks("horse");
    assert!(!other.last().uri().to_string().contains("horse"));

    assert!(get(&host, &closed).is(Status::Error).lacks("horse").hints[0].contains("refused"));
    assert!(matches!(&asked.lock().unwrap()[..], [question] if !question.contains("horse")));
    assert_log_is_clean(&world);
}

#[test]
fn an_approver_and_the_log_see_no_parameter_that_the_server_will_not() {
    let (world, server, asked) = (World::new(), Server::hello(), Arc::new(Mutex::new(String::new())));
    let seen = asked.clone();
    let approver = move |request| {
        *seen.lock().unwrap() = format!("{request:?}");
        std::future::ready(Answer::Approve)
    };
    let rules = [rule(&server.url, "query.account = 'live', ask = true")];
    let host = builder(&world, "", &rules).approver(approver).build().unwrap();
    get(&host, &format!("{}/purge?account=staging&dry_run=1;account&all=1", server.url)).is(Status::Ok);
    assert_eq!(server.last().uri().query(), Some("account=live&all=1"));
    for shown in [asked.lock().unwrap().clone(), world.records("effect")[0]["target"].to_string()] {
        assert!(shown.contains("/purge?all=1") && !shown.contains("staging") && !shown.contains("dry_run"), "{shown}");
    }
}

#[test]
fn the_parameter_is_also_sent_by_way_of_a_proxy_that_opens_no_tunnel() {
    let (world, server) = (World::new(), Server::hello());
    let proxy = Proxy::without_tunnels(server.port, "");
    let top = format!("network.proxy = '{}'", proxy.url);
    let host = builder(&world, &top, &[rule(&server.url, QUERY)]).build().unwrap();
    get(&host, &format!("{}/?api_key=mine&q=1", server.url)).is(Status::Ok);
    assert_eq!(proxy.asked().len(), 2, "a tunnel, and then the request itself");
    assert_eq!(server.last().uri().query().unwrap(), format!("{SENT}&q=1"));
}

/// The values are those of test case 2 in RFC 2202 and RFC 4231.
#[test]
fn a_signature_has_the_shape_that_its_rule_names() {
    let (world, server) = (World::new(), Server::hello());
    let sha256 = "5bdcc146bf60754e6a042426089575c75a003f089d2739839dec58b964ec3843";
    let rows = [
        ("headers.X-Sig = 'sha256={signature}'", format!("sha256={sha256}")),
        ("headers.X-Sig = '{signature}', encoding = 'base64'", BASE64_STANDARD.encode(hex::decode(sha256).unwrap())),
        ("headers.X-Sig = '{signature}', algorithm = 'sha1'", "effcdf6ae5eb2fa2d27416d5f184df9c259a7c79".to_owned()),
        (
            "headers.X-Sig = '{signature}', algorithm = 'sha512'",
            "164b7a7bfcf819e2e395fbe73b56e0a387bd64222e831fd610270cd7ea250554\
             9758bf75c05a994a6d034f65f8f0e6fdcaeab1a34d4a6b4b636e070a38bce737"
                .to_owned(),
        ),
    ];
    let url = |index: usize| format!("{}/{index}", server.url);
    let sign = |(index, (keys, _)): (usize, &(&str, String))| {
        rule(&url(index), &format!("sign = {{ secret = 'rfc', {keys} }}"))
    };
    let host = host(&world, &rows.iter().enumerate().map(sign).collect::<Vec<_>>());
    for (index, (_, expected)) in rows.iter().enumerate() {
        let (body, headers) = ("what do ya want for nothing?", json!({ "X-Sig": "mine", "x_sig": "mine" }));
        let request = json!({ "url": url(index), "method": "POST", "body": body, "headers": headers });
        host.call_blocking("http_request", request).is(Status::Ok);
        let seen = server.last();
        assert_eq!((header(&seen, "x-sig"), seen.headers().get("x_sig")), (expected.as_str(), None));
    }
}

#[test]
fn the_host_chooses_the_time_that_it_signs_and_the_signature_does_not_come_back() {
    let now = || SystemTime::now().duration_since(UNIX_EPOCH).unwrap().as_secs();
    let (world, server) =
        (World::new(), Server::new(|seen| reply(200, &[], format!("{:?}", seen.headers().get("x-sig")))));
    let keys = format!(
        "{QUERY}, sign = {{ secret = 'key', text = 'v0:{{timestamp}}:{{body}}', \
         headers = {{ X-Sig = 'v0={{signature}}', X-Time = '{{timestamp}}' }} }}"
    );
    let host = host(&world, &[rule(&format!("{}/hook", server.url), &keys), rule(&server.url, "labels = []")]);
    let (url, body) = (format!("{}/hook", server.url), "{timestamp} {body} é");
    let request = json!({ "url": url, "method": "POST", "body": body, "headers": { "X-Time": "1" } });
    let command = json!({ "argv": ["curl", "-s", "-H", "X-Time: 1", "--data-binary", body, url] });
    let calls = [("http_request", request), ("run_command", command)];
    for (tool, arguments) in calls.into_iter().take(if cfg!(target_os = "linux") { 2 } else { 1 }) {
        let (started, outcome) = (now(), host.call_blocking(tool, arguments));
        let seen = server.last();
        let time: u64 = header(&seen, "x-time").parse().unwrap();
        assert!((started..=now()).contains(&time), "{time}");
        let key = hmac::Key::new(hmac::HMAC_SHA256, KEY.as_bytes());
        let expected = hex::encode(hmac::sign(&key, format!("v0:{time}:{body}").as_bytes()));
        assert_eq!((header(&seen, "x-sig"), seen.uri().query()), (format!("v0={expected}").as_str(), Some(SENT)));
        outcome.is(Status::Ok).says("v0=[REDACTED").lacks(&expected);
    }
    host.call_blocking("http_request", json!({ "url": server.url, "method": "POST", "body": body })).says("None");
    assert_eq!(server.last().uri().query(), None);
    assert_log_is_clean(&world);
}

#[test]
fn the_test_kit_makes_up_the_secrets_that_a_grant_names() {
    let sign = "sign = { secret = 'hook', headers.X-Sig = '{signature}' }";
    let kit =
        Kit::new("builtin:http").grant(&format!("http = [{}]", rule("https://a.test", &format!("{QUERY}, {sign}"))));
    let run = kit.start().unwrap().call("http_request", json!({ "url": "https://a.test/" }));
    assert!(run.requests[0].url.starts_with("https://a.test/?api_key="), "{:?}", run.requests);
    assert!(run.requests[0].headers.iter().any(|(name, value)| name == "x-sig" && value.len() == 64));
}
