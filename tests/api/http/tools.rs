//! What `http_request` and `fetch` make of a response.

use std::time::Duration;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use http_body::Frame;
use serde_json::{Value, json};
use toolmoat::{Content, DenialKind, Outcome, Status};
use toolmoat_tests::Checks;

use super::servers::{Server, reply, slowly};
use super::{Web, aws_key, data, ends, gzip, rule};

const TEXT: &str = "hello hello hello hello brotli";
const BROTLI: &str = "1b1d00f88d946ede445586d66c20696fd31049e6a903521af178d10c";

/// A server with one answer, and a host that may ask for it.
fn serving(headers: &'static [(&str, &str)], body: impl Into<Vec<u8>>, tables: &str) -> (Server, Web) {
    let body = body.into();
    let server = Server::new(move |_| reply(200, headers, body.clone()));
    let web = Web::with(&rule(&server.url, ""), tables);
    (server, web)
}

fn fetch(web: &Web, url: &str, mut arguments: Value) -> Outcome {
    arguments["url"] = url.into();
    web.host.call_blocking("fetch", arguments)
}

#[test]
fn any_status_is_a_result_with_its_headers() {
    let server = Server::new(|_| reply(404, &[("Vary", "a"), ("vary", "b")], "no such page"));
    let web = Web::new(&rule(&server.url, ""));
    let result = data(web.get(&server.url));
    assert_eq!(
        [&result["status"], &result["headers"]["vary"], &result["body"]],
        [&json!(404), &json!("a, b"), &json!("no such page")]
    );
    let head = data(web.request(json!({ "url": server.url, "method": "head" })));
    assert_eq!([&head["headers"]["content-length"], &head["body"]], ["12", ""]);
    ends(&fetch(&web, &server.url, json!({})), Status::Error, "status 404");
    assert!(
        web.host.tools().iter().any(|tool| tool.name() == "http_request" && tool.description().contains(&server.url))
    );
}

#[test]
fn a_compressed_body_is_decoded_wherever_it_is_cut() {
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), flate2::Compression::fast());
    std::io::Write::write_all(&mut zlib, TEXT.as_bytes()).unwrap();
    let members = [gzip(&TEXT[..7]), gzip(&TEXT[7..])].concat();
    for (coding, bytes) in
        [("GZIP", members), ("br", hex::decode(BROTLI).unwrap()), ("deflate", zlib.finish().unwrap())]
    {
        let server = Server::new(move |seen| {
            let length = match seen.uri().path() {
                "/short" => bytes.len() - 5,
                "/empty" => 0,
                _ => bytes.len(),
            };
            let frames: Vec<_> = bytes[..length].iter().map(|byte| Frame::data(vec![*byte].into())).collect();
            slowly(reply(200, &[("content-encoding", coding)], ""), Duration::ZERO, frames.into_iter())
        });
        let web = Web::new(&rule(&server.url, ""));
        let result = data(web.get(&server.url));
        assert_eq!((&result["body"], &result["headers"]["content-encoding"]), (&json!(TEXT), &Value::Null), "{coding}");
        assert_eq!(data(web.get(&format!("{}/empty", server.url)))["body"], "");
        ends(&web.get(&format!("{}/short", server.url)), Status::Error, "broke off");
    }
}

#[test]
fn a_declared_character_set_is_decoded() {
    let (server, web) = serving(&[("content-type", "text/plain; charset=shift_jis")], b"\x93\xfa\x96\x7b", "");
    assert_eq!(data(web.get(&server.url))["body"], "日本");
    let guarded = Web::new(&rule(&server.url, "headers = { A = '${desk}' }"));
    assert_eq!(data(guarded.get(&server.url))["body"], "日本");
}

#[test]
fn a_binary_body_goes_both_ways_and_is_still_redacted() {
    let server = Server::new(|seen| reply(200, &[], [seen.body(), aws_key().as_bytes()].concat()));
    let bytes: Vec<u8> = (0..=255).collect();
    let arguments =
        json!({ "url": server.url, "method": "POST", "body": BASE64_STANDARD.encode(&bytes), "body_is_base64": true });
    let result = data(Web::new(&rule(&server.url, "")).request(arguments));
    let returned = BASE64_STANDARD.decode(result["body"].as_str().unwrap()).unwrap();
    assert_eq!((&result["body_is_base64"], &returned[..256]), (&json!(true), &bytes[..]));
    assert!(returned[256..].starts_with(b"[REDACTED:"));
}

#[test]
fn a_long_body_is_cut_and_no_cut_shows_part_of_a_credential() {
    let (server, web) =
        serving(&[], format!("\"é\" {}\n", aws_key()).repeat(20_000), "[tools.web.limits]\noutput = '2KiB'");
    let outcome = web.get(&server.url);
    assert!(
        outcome.truncated && outcome.text().len() <= 2048 && !outcome.text().contains("AKIA"),
        "{}",
        outcome.text()
    );
    assert!(data(outcome)["body"].as_str().unwrap().len() > 1024);
    for start in 0..30 {
        let piece = fetch(&web, &server.url, json!({ "start_index": start * 3, "max_length": 4 }));
        assert!(piece.status == Status::Ok && !["AKI", "Q7Z", "4TB"].iter().any(|part| piece.text().contains(part)));
    }
}

#[test]
fn odd_arguments_are_explained() {
    let server = Server::hello();
    let web = Web::new(&rule(&server.url, ""));
    let cases = [
        (json!({ "url": "example.test/page" }), "is not a URL"),
        (json!({ "url": server.url, "method": "GET /x" }), "not an HTTP method"),
        (json!({ "url": server.url, "headers": { "A": "b\r\nHost: c" } }), "line break"),
        (json!({ "url": server.url, "method": "POST", "body": "!", "body_is_base64": true }), "not base64"),
    ];
    for (arguments, words) in cases {
        ends(&web.request(arguments), Status::Error, words);
    }
    for url in ["data:text/plain,x", "mailto:a@b.test", &server.url.replace("http", "ftp")] {
        web.get(url).denied(DenialKind::InvalidRequest);
    }
    assert_eq!(server.connections(), 0);
}

#[test]
fn fetch_gives_markdown_in_stretches_that_add_up() {
    let html = "<title>T</title><script>x()</script><h1>Café</h1><p>See <a href=/b>this</a>, 日本語.";
    let (server, web) = serving(&[("content-type", "text/html")], html, "");
    let whole = format!("# Café\n\nSee [this]({}/b), 日本語.", server.url);
    assert_eq!(fetch(&web, &server.url, json!({})).text(), whole);
    assert_eq!(fetch(&web, &server.url, json!({ "raw": true })).text(), html);

    let mut joined = String::new();
    for start in (0..whole.chars().count()).step_by(7) {
        let outcome = fetch(&web, &server.url, json!({ "start_index": start, "max_length": 7 }));
        let Content::Text(text) = &outcome.content[0] else { panic!() };
        joined.push_str(text);
        assert_eq!(outcome.text().contains(&format!("start_index={}", start + 7)), joined != whole);
    }
    assert_eq!(joined, whole);
    ends(&fetch(&web, &server.url, json!({ "start_index": 999 })), Status::Error, "past the end");
}

#[test]
fn fetch_returns_a_picture_and_names_other_binary_types() {
    let (server, web) = serving(&[("content-type", "image/jpeg")], crate::picture::png(1, 1, false), "");
    let outcome = fetch(&web, &server.url, json!({}));
    assert!(matches!(&outcome.content[..], [Content::Image { media_type, .. }] if media_type == "image/png"));
    let (server, web) = serving(&[("content-type", "image/png")], b"\x89PNG\r\n\x1a\n\0", "");
    ends(&fetch(&web, &server.url, json!({})), Status::Error, "a damaged image");
    let (server, web) = serving(&[("content-type", "application/pdf")], b"%PDF\0", "");
    ends(&fetch(&web, &server.url, json!({})), Status::Error, "application/pdf");
}
