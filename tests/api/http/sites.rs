//! What real sites and networks do: refreshes, cookies, signed redirects, rare codings and plain proxies.

use std::io::Write;

use flate2::Compression;
use serde_json::json;
use toolmoat::Status;
use toolmoat_tests::{Checks, aws_key};

use super::servers::{Proxy, Server, reply, self_signed};
use super::{TOKEN, Web, data, ends, gzip, rule};

#[test]
fn a_meta_refresh_is_followed_and_each_hop_is_judged() {
    let server = Server::new(|seen| match seen.uri().query() {
        Some(to) => {
            reply(200, &[("content-type", "text/html")], format!("<meta http-equiv=Refresh content='0; URL={to}'>"))
        }
        None => reply(200, &[], "arrived"),
    });
    let web = Web::new(&rule(&format!("{}/in", server.url), ""));
    let fetch = |to: &str| web.host.call_blocking("fetch", json!({ "url": format!("{}/in?{to}", server.url) }));
    assert_eq!(fetch("/in/next").text(), "arrived");
    let refused = fetch("/out");
    assert_eq!(refused.says("/out, which could not be fetched").denials.len(), 1);
}

#[test]
fn a_servers_own_cookie_and_signed_address_go_back_to_it_and_a_callers_do_not() {
    let server = Server::new(|seen| match seen.uri().path() {
        "/start" => {
            let (to, cookie) = (format!("/signed?k={}", aws_key()), format!("id={}; Path=/", aws_key()));
            reply(302, &[("location", &to), ("set-cookie", &cookie), ("set-cookie", "far=1; Path=/far")], "")
        }
        _ => reply(200, &[], "hello"),
    });
    let web = Web::new(&rule(&server.url, ""));
    assert_eq!(data(web.get(&format!("{}/start", server.url)))["body"], "hello");
    assert_eq!(server.last().headers()["cookie"], format!("id={}", aws_key()));

    web.get(&format!("{}/signed?k={}", server.url, aws_key())).is(Status::Denied);
    web.request(json!({ "url": server.url, "headers": { "Cookie": format!("id={}", aws_key()) } })).is(Status::Denied);
}

#[test]
fn every_coding_that_curl_reads_is_read() {
    let mut raw = flate2::write::DeflateEncoder::new(Vec::new(), Compression::fast());
    let mut zlib = flate2::write::ZlibEncoder::new(Vec::new(), Compression::fast());
    raw.write_all(b"hello").and(zlib.write_all(b"hello")).unwrap();
    // Each of these two holds its five bytes uncompressed.
    let (zstd, brotli) = (b"\x28\xb5\x2f\xfd\x20\x05\x29\0\0hello", b"\x0b\x02\x80hello\x03");
    for (coding, body) in [
        ("deflate", raw.finish().unwrap()),
        ("deflate", zlib.finish().unwrap()),
        ("zstd", zstd.to_vec()),
        ("br", brotli.to_vec()),
        ("br, gzip", gzip(brotli)),
    ] {
        let server = Server::new(move |_| reply(200, &[("content-encoding", coding)], body.clone()));
        assert_eq!(data(Web::new(&rule(&server.url, "")).get(&server.url))["body"], "hello", "{coding}");
    }
}

#[test]
fn an_unknown_argument_sends_nothing() {
    let server = Server::hello();
    let outcome = Web::new(&rule(&server.url, "")).request(json!({ "url": server.url, "method": "POST", "json": {} }));
    ends(&outcome, Status::Error, "json");
    assert!(server.seen().is_empty());
}

#[test]
fn a_self_signed_certificate_in_ca_is_trusted_for_its_own_name_and_dates() {
    let (_, other) = self_signed("api.test", 4000);
    for (name, year, is_listed, status) in [
        ("api.test", 4000, true, Status::Ok),
        ("api.test", 4000, false, Status::Error),
        ("api.test", 2001, true, Status::Error),
        ("b.test", 4000, true, Status::Error),
    ] {
        let (acceptor, pem) = self_signed(name, year);
        let (server, world) = (Server::with_tls(acceptor, |_| reply(200, &[], "")), toolmoat_tests::World::new());
        let (url, ca) = (
            format!("https://api.test:{}", server.port),
            world.put("../ca.pem", if is_listed { &pem } else { &other }),
        );
        Web::build(world, &rule(&url, ""), &format!("[network]\nca = {ca:?}"), |builder| builder).get(&url).is(status);
    }
}

#[test]
fn plain_http_passes_a_proxy_that_opens_no_tunnel_and_still_goes_to_the_judged_address() {
    let server = Server::hello();
    let (proxy, host) = (Proxy::without_tunnels(server.port, TOKEN), format!("localhost:{}", server.port));
    let network = format!("[network]\nproxy = '{}'\nproxy_authorization = 'Basic ${{desk}}'", proxy.url);
    let url = format!("http://{host}/a");
    assert_eq!(data(Web::with(&rule(&url, ""), &network).get(&url))["body"], "hello");
    let address = format!("127.0.0.1:{}", server.port);
    assert_eq!(proxy.asked(), [format!("CONNECT {address}"), format!("GET http://{address}/a")]);

    let named = format!("http://api.test:{}/a", server.port);
    let outcome = Web::with(&rule(&named, ""), &network).get(&named);
    assert!(outcome.is(Status::Error).hints[0].contains("proxy_resolves"), "{:?}", outcome.hints);
    assert_eq!(server.seen().len(), 1);
}
