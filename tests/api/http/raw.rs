//! A guest that uses `wasi:http` with no SDK, and leaves things half done.

use serde_json::{Value, json};
use toolmoat::{Outcome, Status};

use super::servers::{Server, reply};
use super::{Web, data, rule};

/// The operation that makes a request.
pub fn request(method: &str, url: &str, headers: &[(&str, &str)]) -> Value {
    let (scheme, rest) = url.split_once("://").unwrap();
    let (authority, path) = rest.split_at(rest.find('/').unwrap_or(rest.len()));
    let (authority, path) = (Some(authority).filter(|it| !it.is_empty()), Some(path).filter(|it| !it.is_empty()));
    json!({ "op": "request", "method": method, "scheme": scheme, "authority": authority, "path": path, "headers": headers })
}

/// Operations that take no arguments.
pub fn ops(names: &str) -> Vec<Value> {
    names.split(' ').map(|name| json!({ "op": name })).collect()
}

/// Sends a request with a body of undeclared length, and waits for the response.
pub fn send(request: Value, body: &str) -> Vec<Value> {
    let write = vec![json!({ "op": "write", "text": body })];
    [vec![request], ops("body handle writer"), write, ops("drop finish wait")].concat()
}

/// The bytes that the guest saw.
pub fn unhex(value: &Value) -> String {
    String::from_utf8_lossy(&hex::decode(value.as_str().unwrap()).unwrap()).into_owned()
}

impl Web {
    pub fn raw(&self, ops: Vec<Value>) -> Outcome {
        self.host.call_blocking("http", json!({ "ops": ops }))
    }

    /// What each operation gave.
    #[track_caller]
    pub fn results(&self, ops: Vec<Value>) -> Vec<Value> {
        data(self.raw(ops))["results"].as_array().unwrap().clone()
    }
}

#[test]
fn a_response_can_be_read_to_its_end() {
    let server = Server::new(|seen| reply(201, &[("x-kind", "echo")], seen.body().clone()));
    let web = Web::new(&rule(&server.url, ""));
    let script = [send(request("POST", &server.url, &[]), "ping"), ops("head consume reader read read drop trailers")];
    let results = web.results(script.concat());
    let [.., head, _, _, body, rest, _, trailers] = &results[..] else { panic!() };
    assert_eq!((&head["ok"]["status"], unhex(&body["ok"])), (&json!(201), "ping".to_owned()));
    assert_eq!((rest, trailers), (&json!({ "ok": "" }), &json!({ "ok": null })));
    assert!(web.world.records("denied").is_empty());
}

#[test]
fn a_request_is_under_way_until_its_body_has_been_read() {
    let server = Server::hello();
    let web = Web::new(&rule(&server.url, ""));
    let refusals = |method: &str, count: usize| {
        let kept = [vec![request(method, &server.url, &[])], ops("handle wait")].concat();
        let results = web.results(std::iter::repeat_n(kept, count).flatten().collect());
        results.iter().filter(|result| result.to_string().contains("ConnectionLimitReached")).count()
    };
    assert_eq!([refusals("GET", 32), refusals("GET", 33), refusals("HEAD", 40)], [0, 1, 0]);
}

#[test]
fn a_denial_is_logged_though_the_guest_never_waits_for_it() {
    let (server, web) = (Server::hello(), Web::new(""));
    web.results([vec![request("GET", &server.url, &[])], ops("handle drop")].concat());
    assert_eq!(web.world.records("denied")[0]["target"], format!("GET {}/", server.url));
}

#[test]
fn a_request_whose_body_is_never_finished_is_never_sent() {
    let server = Server::hello();
    let web = Web::new(&rule(&server.url, ""));
    let begun = [
        vec![request("POST", &server.url, &[])],
        ops("body handle writer"),
        vec![json!({ "op": "write", "text": "a" })],
    ];
    web.results(begun.concat());
    let dropped = [begun.concat(), ops("drop"), vec![json!({ "op": "drop", "on": 1 })], ops("wait")];
    assert!(web.results(dropped.concat()).pop().unwrap()["err"].is_string());
    let short = send(request("POST", &server.url, &[("content-length", "9")]), "a");
    assert!(web.results(short).pop().unwrap()["err"].is_string());
    assert_eq!((server.connections(), web.world.records("effect").len()), (0, 0));
}

#[test]
fn an_abandoned_response_does_not_reach_the_next_call() {
    let server =
        Server::new(|seen| reply(200, &[], seen.uri().path().repeat(if seen.uri() == "/big" { 1 << 20 } else { 1 })));
    let web = Web::new(&rule(&server.url, ""));
    let start = vec![request("GET", &format!("{}/big", server.url), &[])];
    for script in ["handle", "handle drop", "handle wait", "handle wait consume reader", "handle wait consume trailers"]
    {
        web.results([start.clone(), ops(script)].concat());
        assert_eq!(data(web.get(&format!("{}/next", server.url)))["body"], "/next", "after {script}");
    }
    let parent_first = [start, ops("handle wait consume reader"), vec![json!({ "op": "drop", "on": 3 })]];
    assert_eq!(web.raw(parent_first.concat()).status, Status::Error);
    assert_eq!(data(web.get(&server.url))["body"], "/");
}

#[test]
fn trailers_carry_nothing_out() {
    let server = Server::hello();
    let web = Web::new(&rule(&server.url, ""));
    let finish = json!({ "op": "finish", "trailers": [["x-note", "smuggled"]] });
    web.results([vec![request("POST", &server.url, &[])], ops("body handle"), vec![finish], ops("wait")].concat());
    // A request with a length has no place for them.
    assert_eq!(server.last().headers()["content-length"], "0");
    assert!(!server.last().headers().contains_key("x-note"));
}

#[test]
fn a_malformed_request_is_an_error_and_no_denial() {
    let server = Server::hello();
    let web = Web::new(&rule(&server.url, ""));
    let no_authority = json!({ "op": "request", "scheme": "http", "path": format!("/127.0.0.1:{}/", server.port) });
    let too_long = request("GET", &format!("{}/{}", server.url, "a".repeat(33 << 10)), &[]);
    let no_body = request("POST", &server.url, &[("content-length", "5")]);
    for (request, error) in [(no_authority, "UriInvalid"), (too_long, "UriTooLong"), (no_body, "BodySize")] {
        let results = web.results([vec![request], ops("handle wait")].concat());
        assert!(results[2]["err"].as_str().unwrap().contains(error), "{results:?}");
    }
    assert_eq!((server.connections(), web.world.records("denied").len()), (0, 0));
}
