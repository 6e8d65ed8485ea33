//! What the rules let through, for either guest, and at each hop of a redirect.

use serde_json::{Map, Value, json};
use toolmoat::{DenialKind, Status};
use toolmoat_tests::Checks;

use super::servers::{Server, reply};
use super::{Web, aws_key, data, ends, raw, rule};

#[test]
fn any_guest_gets_the_verdicts_of_the_built_in_tool() {
    let (server, other) = (Server::hello(), Server::hello());
    let (base, port, key) = (&server.url, server.port, aws_key());
    let web =
        Web::new(&format!("'{base}/docs', {{ url = '{base}/in', methods = ['POST'] }}, 'http://inner.test:{port}'"));
    let check = |allowed: bool, method: &str, url: &str, headers: &[(&str, &str)], body: &str| {
        let before = server.seen().len();
        let fields: Map<String, Value> = headers.iter().map(|(name, value)| (name.to_string(), json!(value))).collect();
        let built_in = web.request(json!({ "method": method, "url": url, "headers": fields, "body": body }));
        let direct = web.raw(raw::send(raw::request(method, url, headers), body));
        let case = format!("{method} {url} {headers:?} {body}: {}", built_in.text());
        assert_eq!(built_in.status, if allowed { Status::Ok } else { Status::Denied }, "{case}");
        let reasons =
            |outcome: &toolmoat::Outcome| outcome.denials.iter().map(|it| it.reason.clone()).collect::<Vec<_>>();
        assert_eq!(reasons(&built_in), reasons(&direct), "{case}");
        assert_eq!(server.seen().len() - before, if allowed { 2 } else { 0 }, "{case}");
    };
    let (docs, inbox) = (&format!("{base}/docs"), &format!("{base}/in"));

    check(true, "GET", &format!("{docs}/a?b=c"), &[("x-note", "fine")], "");
    check(true, "head", &format!("http://0x7f.1:{port}/x/../docs"), &[], "");
    check(true, "POST", inbox, &[], "a note");
    check(false, "POST", docs, &[], "a note");
    check(false, "GET", docs, &[], "a note");
    for path in ["/admin", "/docs-internal", "/docs/../admin", "/docs/%2e%2e/admin", "/docs/..%2fadmin"] {
        check(false, "GET", &format!("{base}{path}"), &[], "");
    }
    for name in ["Host", "Connection", "Transfer-Encoding", "Upgrade", "TE", "X-HTTP-Method-Override"] {
        check(false, "GET", docs, &[(name, "x")], "");
    }
    check(false, "GET", &format!("{}/docs", other.url), &[], "");
    check(false, "GET", &format!("{base}@127.0.0.1:{}/docs", other.port), &[], "");
    check(false, "GET", &format!("https://127.0.0.1:{port}/docs"), &[], "");
    check(false, "GET", &format!("http://inner.test:{port}/"), &[], "");
    check(false, "GET", &format!("file://{}", web.world.outside.display()), &[], "");
    check(false, "GET", &format!("{docs}?q={key}"), &[], "");
    check(false, "POST", inbox, &[], &key);
    assert_eq!(other.connections(), 0);
}

#[test]
fn the_url_that_is_judged_is_the_one_logged_and_sent() {
    let server = Server::hello();
    let web = Web::new(&format!("'{}/docs'", server.url));
    web.results(raw::send(
        raw::request("get", &format!("http://2130706433:{}/x/../docs/./a?q=1#b", server.port), &[]),
        "",
    ));
    let (seen, effects) = (server.last(), web.world.records("effect"));
    assert_eq!((seen.method().as_str(), seen.uri().to_string()), ("GET", "/docs/a?q=1".to_owned()));
    assert_eq!(seen.headers()["host"], format!("127.0.0.1:{}", server.port));
    assert_eq!(effects[0]["target"], format!("GET {}/docs/a?q=1", server.url));
    assert_eq!(effects[0]["rule"], format!("GET, HEAD {}/docs", server.url));
}

#[test]
fn a_request_that_cannot_be_logged_is_not_sent() {
    let server = Server::hello();
    for (works, status) in [(false, Status::Error), (true, Status::Ok)] {
        let sink = move |_: &str| if works { Ok(()) } else { Err(std::io::ErrorKind::StorageFull.into()) };
        let web = Web::build(toolmoat_tests::World::new(), &rule(&server.url, ""), "", |builder| builder.audit(sink));
        assert_eq!((web.get(&server.url).status, server.connections()), (status, usize::from(works)));
    }
}

#[test]
fn an_international_name_is_sent_in_its_plain_form() {
    let server = Server::hello();
    let web = Web::new(&rule(&format!("http://bücher.test:{}", server.port), ""));
    data(web.get(&format!("http://BÜCHER.test:{}/größe a?q=ä|{{b}}^`\"", server.port)));
    assert_eq!(server.last().headers()["host"], format!("xn--bcher-kva.test:{}", server.port));
    assert_eq!(server.last().uri().path(), "/gr%C3%B6%C3%9Fe%20a");
}

/// Answers `/STATUS?LOCATION` with that redirect.
pub fn redirector() -> Server {
    Server::new(|seen| match seen.uri().path()[1..].parse() {
        Ok(status) => reply(status, &[("location", seen.uri().query().unwrap_or("#again"))], "moved"),
        Err(_) => reply(200, &[], "arrived"),
    })
}

#[test]
fn each_hop_of_a_redirect_is_judged() {
    let (server, other) = (redirector(), Server::hello());
    let web = Web::new(&format!("'{}'", server.url));
    let arrived = data(web.get(&format!("{}/302?/end", server.url)));
    assert_eq!((&arrived["body"], &arrived["url"]), (&json!("arrived"), &json!(format!("{}/end", server.url))));
    assert_eq!(web.world.records("effect").len(), 2);
    web.get(&format!("{}/302?{}", server.url, other.url)).denied(DenialKind::NotGranted);
    assert_eq!(web.world.records("denied")[0]["target"], format!("GET {}/", other.url));

    let script =
        [raw::send(raw::request("GET", &format!("{}/302?{}", server.url, other.url), &[]), ""), raw::ops("head")];
    assert_eq!(web.results(script.concat()).pop().unwrap()["ok"]["status"], 302, "the host follows none itself");
    assert_eq!(other.connections(), 0);
}

#[test]
fn a_redirect_changes_the_method_as_browsers_do() {
    let server = redirector();
    let web = Web::new(&rule(&server.url, ""));
    let cases = [
        (301, "POST", "GET"),
        (302, "POST", "GET"),
        (302, "PUT", "PUT"),
        (303, "PUT", "GET"),
        (307, "POST", "POST"),
        (308, "PUT", "PUT"),
    ];
    for (status, method, then) in cases {
        data(web.request(json!({ "url": format!("{}/{status}?/end", server.url), "method": method, "body": "{}" })));
        let (seen, kept) = (server.last(), then != "GET");
        assert_eq!((seen.method().as_str(), seen.uri().path()), (then, "/end"), "{status} {method}");
        assert_eq!((!seen.body().is_empty(), seen.headers().contains_key("content-type")), (kept, kept));
    }
}

#[test]
fn a_loop_of_redirects_ends() {
    let server = redirector();
    ends(
        &Web::new(&rule(&server.url, "")).get(&format!("{}/302", server.url)),
        Status::Error,
        "more than 10 redirects",
    );
    assert_eq!(server.seen().len(), 11);
}
