//! The spans that the binary exports, as a collector on loopback receives them.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader, Write};
use std::process::{Command, Stdio};

use rustix::process::{Pid, Signal, kill_process};
use serde_json::json;
use toolmoat_tests::{Page, Site, World};

use crate::policy::ends;

const FILES: &str = "[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\n";
const ENDPOINT: &str = "OTEL_EXPORTER_OTLP_ENDPOINT";

fn traceparent(id: u8) -> String {
    format!("00-{id:032x}-{id:016x}-01")
}

fn collector() -> Site {
    let site = Site::start();
    site.page("/v1/traces", Page::new(200, ""));
    site
}

fn command(world: &World, collector: &Site) -> Command {
    let mut command = world.command();
    command.env(ENDPOINT, &collector.url).env("NO_PROXY", "127.0.0.1").env_remove("TRACEPARENT");
    command
}

/// The values of the field `number` in a protobuf message, for a field that has a length.
fn fields(mut message: &[u8], number: usize) -> Vec<&[u8]> {
    fn varint(bytes: &mut &[u8]) -> usize {
        let digits = bytes.split_off(..=bytes.iter().position(|byte| *byte < 128).unwrap()).unwrap();
        digits.iter().rev().fold(0, |sum, byte| sum << 7 | usize::from(byte & 127))
    }
    let mut found = Vec::new();
    while !message.is_empty() {
        let tag = varint(&mut message);
        let length = match tag & 7 {
            0 => {
                varint(&mut message);
                0
            }
            1 => 8,
            2 => varint(&mut message),
            _ => 4,
        };
        found.extend(message.split_off(..length).filter(|_| tag >> 3 == number));
    }
    found
}

fn text(message: &[u8], number: usize) -> String {
    String::from_utf8(fields(message, number).concat()).unwrap()
}

#[derive(Debug)]
struct Span {
    name: String,
    /// As a `traceparent`.
    parent: Option<String>,
    attributes: BTreeMap<String, String>,
    events: Vec<String>,
}

fn spans(collector: &Site) -> Vec<Span> {
    let attribute = |pair| (text(pair, 1), text(fields(pair, 2)[0], 1));
    let requests = collector.requests();
    let scopes = requests.iter().flat_map(|request| fields(&request.body, 1)).flat_map(|resource| fields(resource, 2));
    let spans = scopes.flat_map(|scope| fields(scope, 2)).map(|span| Span {
        name: text(span, 5),
        parent: fields(span, 4)
            .pop()
            .map(|id| format!("00-{}-{}-01", hex::encode(fields(span, 1)[0]), hex::encode(id))),
        attributes: fields(span, 9).into_iter().map(attribute).collect(),
        events: fields(span, 11).into_iter().map(|event| text(event, 2)).collect(),
    });
    spans.collect()
}

#[test]
fn no_argument_result_or_secret_is_in_any_exported_byte() {
    let (world, site, collector) = (World::new(), Site::start(), collector());
    let (canary, secret) = ("canary7f3a91c2", "secret5be044d8");
    world.put(canary, canary);
    site.page(&format!("/{canary}"), Page::new(200, format!("{canary} {secret}")));
    world.write_policy(&format!(
        "secrets.key = {{ env = 'KEY' }}\n{FILES}[tools.web]\ncomponent = 'builtin:http'
         http = [{{ url = '{}', headers = {{ X-Key = '${{key}}' }} }}]",
        site.url
    ));
    let rows = [
        ("read_file", json!({ "path": canary }), "ok", "", None),
        ("read_file", json!({ "path": format!("../{canary}") }), "denied", "denied", Some("toolmoat.denied")),
        ("read_file", json!({ canary: secret }), "error", "invalid_arguments", None),
        (
            "http_request",
            json!({ "url": format!("{}/{canary}?{canary}", site.url) }),
            "ok",
            "",
            Some("toolmoat.effect"),
        ),
        (canary, json!({}), "error", "unknown_tool", None),
    ];
    for (tool, arguments, status, failure, event) in rows {
        let mut call = command(&world, &collector);
        call.env("KEY", secret).env("TRACEPARENT", traceparent(1)).args(["call", tool, &arguments.to_string()]);
        let done = call.output().unwrap();
        let span = spans(&collector).pop().unwrap_or_else(|| panic!("{done:?}"));
        let get = |key: &str| span.attributes.get(key).map_or("", String::as_str);
        assert_eq!((get("toolmoat.status"), get("error.type")), (status, failure), "{span:?}");
        assert_eq!(get("toolmoat.call.id"), world.records("call").pop().unwrap()["call_id"]);
        assert_eq!(get("toolmoat.denial.kind").is_empty(), status != "denied");
        assert_eq!(span.name, format!("execute_tool {}", tool.replace(canary, "")).trim_end());
        assert_eq!((span.parent, span.events.first().map(String::as_str)), (Some(traceparent(1)), event));
    }
    assert_eq!(site.requests()[0].headers["x-key"], secret);
    for request in collector.requests() {
        let all = format!("{} {:?} {}", request.path, request.headers, String::from_utf8_lossy(&request.body));
        assert!(all.contains("service.name") && ![canary, secret, &world.canary].iter().any(|it| all.contains(it)));
    }
}

#[test]
fn a_server_continues_the_trace_of_the_message_or_else_of_the_header() {
    let (world, collector) = (World::new(), collector());
    world.write_policy(FILES);
    let mut server = command(&world, &collector)
        .args(["serve", "--policy", "toolmoat.toml", "--http", "0"])
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    let mut remarks = BufReader::new(server.stderr.take().unwrap()).lines().map_while(Result::ok);
    let listening = remarks.find(|line| line.contains("listening on")).unwrap();
    let rows = [
        (traceparent(1), json!(null), Some(traceparent(1))),
        (traceparent(1), json!(traceparent(2)), Some(traceparent(2))),
        (traceparent(3), json!("00-zz"), Some(traceparent(3))),
        ("nonsense".to_owned(), json!(7), None),
    ];
    let replies = rows.each_ref().map(|(header, meta, _)| {
        let params =
            json!({ "name": "read_file", "arguments": { "path": "notes.md" }, "_meta": { "traceparent": meta } });
        let body = json!({ "jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": params }).to_string();
        let mut stream = std::net::TcpStream::connect(listening.split('/').nth(2).unwrap()).unwrap();
        let head = "POST /mcp HTTP/1.1\r\nhost: localhost\r\nconnection: close\r\ncontent-type: application/json\r\n\
                    accept: application/json, text/event-stream";
        write!(stream, "{head}\r\ntraceparent: {header}\r\ncontent-length: {}\r\n\r\n{body}", body.len()).unwrap();
        std::io::read_to_string(stream).unwrap()
    });
    kill_process(Pid::from_child(&server), Signal::TERM).unwrap();
    assert!(server.wait().unwrap().success());
    assert!(replies.iter().all(|reply| reply.contains("plain notes")), "{replies:?}");
    let spans = spans(&collector);
    assert_eq!(Vec::from_iter(spans.iter().map(|span| span.parent.clone())), rows.map(|row| row.2));
    assert_eq!((&*spans[0].name, &*spans[0].attributes["mcp.method.name"]), ("tools/call read_file", "tools/call"));
}

#[test]
fn a_setting_that_cannot_be_used_is_reported_and_costs_no_call() {
    let (world, collector) = (World::new(), collector());
    world.write_policy(FILES);
    collector.page("/own", Page::new(200, ""));
    collector.page("/refuses", Page::new(401, ""));
    let traces = "OTEL_EXPORTER_OTLP_TRACES_ENDPOINT";
    for (name, value, path, warning) in [
        (ENDPOINT, format!("{}/", collector.url), Some("/v1/traces"), None),
        (traces, format!("{}/own", collector.url), Some("/own"), None),
        (traces, format!("{}/refuses", collector.url), Some("/refuses"), Some("401")),
        (ENDPOINT, format!("127.0.0.1:{}", collector.port), None, Some("is not a URL")),
        ("OTEL_EXPORTER_OTLP_PROTOCOL", "grpc".to_owned(), None, Some("http/protobuf")),
        ("OTEL_SDK_DISABLED", "true".to_owned(), None, None),
        ("OTEL_TRACES_EXPORTER", "none".to_owned(), None, None),
    ] {
        let before = collector.requests().len();
        let done = command(&world, &collector).env(name, &value).args(["call", "read_file", "path=notes.md"]).output();
        let done = done.unwrap();
        ends(&done, 0, warning.unwrap_or("plain notes"));
        assert_eq!(String::from_utf8_lossy(&done.stderr).lines().count(), usize::from(warning.is_some()), "{done:?}");
        assert_eq!(collector.requests().get(before).map(|request| &*request.path), path, "{name}={value}");
    }
}
