//! Names, TLS, proxies and kept connections.

use std::io;
use std::net::IpAddr;
use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering::SeqCst};
use std::time::Duration;

use http::Version;
use serde_json::json;
use tokio::io::{AsyncReadExt, AsyncWriteExt};
use toolmoat::{DenialKind, Status};
use toolmoat_core::egress::{Connector, HttpError, Origin, Stream};
use toolmoat_core::handles::System;
use toolmoat_tests::Checks;
use toolmoat_tests::World;
use toolmoat_tests::resolve_with;

use super::servers::{Authority, Proxy, Server, closed_port, listen, reply};
use super::{LOOPBACK, TOKEN, Web, builder, data, ends, raw, rule};

const VALID: i32 = 4000;

fn secure(authority: &Authority, name: &str, year: i32, protocol: &str) -> (Server, String) {
    let server = Server::with_tls(authority.acceptor(name, year, protocol), |_| reply(200, &[], "hello"));
    let url = format!("https://api.test:{}", server.port);
    (server, url)
}

/// A host that trusts the certificates in `pem`, with `more` under `[network]`.
fn trusting(pem: impl AsRef<[u8]>, rules: &str, more: &str) -> Web {
    let world = World::new();
    let file = world.put("../ca.pem", pem);
    Web::build(world, rules, &format!("[network]\nca = {file:?}\n{more}"), |builder| builder)
}

#[test]
fn tls_works_in_both_versions_of_http_and_keeps_its_connection() {
    let authority = Authority::new();
    for (protocol, version) in [("http/1.1", Version::HTTP_11), ("h2", Version::HTTP_2)] {
        let (server, url) = secure(&authority, "api.test", VALID, protocol);
        let web = trusting(authority.pem(), &rule(&url, ""), "");
        for _ in 0..3 {
            assert_eq!(data(web.request(json!({ "url": url, "method": "PUT", "body": "up" })))["body"], "hello");
        }
        assert_eq!(
            (server.last().version(), server.last().into_body(), server.connections()),
            (version, "up".into(), 1)
        );
    }
}

#[test]
fn a_certificate_that_is_foreign_expired_or_for_another_name_is_refused() {
    let (ours, theirs) = (Authority::new(), Authority::new());
    for (authority, name, year) in [(&theirs, "api.test", VALID), (&ours, "api.test", 2001), (&ours, "b.test", VALID)] {
        let (server, url) = secure(authority, name, year, "h2");
        let web = trusting(ours.pem(), &rule(&url, ""), "");
        let outcome = web.get(&url);
        ends(&outcome, Status::Error, "certificate");
        assert!(outcome.hints[0].contains("[network] ca"), "{:?}", outcome.hints);
        assert!(server.seen().is_empty() && web.world.records("denied").is_empty());
    }
}

#[test]
fn a_ca_file_is_read_as_people_save_it_or_named_at_load() {
    let authority = Authority::new();
    let (_server, url) = secure(&authority, "api.test", VALID, "h2");
    let windows = format!("\u{feff}{}", authority.pem().replace('\n', "\r\n"));
    let wide: Vec<u8> = windows.encode_utf16().flat_map(u16::to_le_bytes).collect();
    for saved in [windows.into_bytes(), wide, format!("# ours\n{}{}", Authority::new().pem(), authority.pem()).into()] {
        data(trusting(saved, &rule(&url, ""), "").get(&url));
    }
    let world = World::new();
    let file = world.put("../ca.pem", "no certificate here");
    let error = builder(&world, "", &format!("[network]\nca = {file:?}")).build().err().unwrap().to_string();
    assert!(error.contains("ca.pem") && error.contains("holds no certificate"), "{error}");
}

#[test]
fn a_name_is_resolved_once_and_only_the_answer_that_was_judged_is_used() {
    let (server, look_ups) = (Server::hello(), Arc::new(AtomicUsize::new(0)));
    // The same port at another loopback address, where this test's own listener hangs up on whoever connects.
    let elsewhere = IpAddr::from([127, 0, 0, 2]);
    let Ok(second) = std::net::TcpListener::bind((elsewhere, server.port)) else {
        return toolmoat_tests::skip("this system has only one loopback address");
    };
    second.set_nonblocking(true).unwrap();
    let (url, count) = (format!("http://shifty.test:{}", server.port), look_ups.clone());
    let web = Web::build(World::new(), &rule(&url, ""), "", |builder| {
        resolve_with(builder, move |_| Ok(vec![[LOOPBACK, elsewhere][count.fetch_add(1, SeqCst) % 2]]))
    });

    data(web.get(&url));
    assert_eq!(look_ups.load(SeqCst), 1);
    assert!(second.accept().is_err());
    // The kept connection goes to an address that the second answer lacks, so it is passed over.
    std::thread::scope(|scope| {
        let call = scope.spawn(|| web.get(&url));
        while !call.is_finished() {
            drop(second.accept());
            std::thread::sleep(Duration::from_millis(1));
        }
        ends(&call.join().unwrap(), Status::Error, "closed the connection");
    });
    data(web.get(&url));
    assert_eq!((look_ups.load(SeqCst), server.seen().len(), server.connections()), (3, 2, 1));
}

#[test]
fn a_name_that_the_guest_chose_is_logged_before_it_is_looked_up() {
    let (server, world) = (Server::hello(), World::new());
    let (log, url) = (world.audit.clone(), |host: &str| format!("http://{host}:{}", server.port));
    let web = Web::build(world, &[rule(&url("*.a.test"), ""), rule(&url("b.test"), "")].join(","), "", |builder| {
        resolve_with(builder, move |name| {
            let logged = std::fs::read_to_string(&log)?.contains(&format!("\"look up {name}\""));
            if logged == (name == "data.a.test") { Ok(vec![LOOPBACK]) } else { Err(io::ErrorKind::NotFound.into()) }
        })
    });
    data(web.get(&url("data.a.test")));
    data(web.get(&url("b.test")));
    assert_eq!(web.world.records("effect").len(), 3);
}

#[test]
fn look_ups_that_hang_take_only_so_many_threads_and_stall_no_other_table() {
    let (server, begun, gate) = (Server::hello(), Arc::new(AtomicUsize::new(0)), Arc::new(std::sync::RwLock::new(())));
    let (count, waiting, _shut) = (begun.clone(), gate.clone(), gate.write().unwrap());
    let url = |label: &str| format!("http://{label}.a.test:{}", server.port);
    let web = Web::build(World::new(), &rule(&url("*"), ""), "[tools.raw.limits]\nconnect = '10ms'", |builder| {
        resolve_with(builder, move |name| {
            if name == "slow.a.test" {
                count.fetch_add(1, SeqCst);
                drop(waiting.read());
            }
            Ok(vec![LOOPBACK])
        })
    });
    let once = [vec![raw::request("GET", &url("slow"), &[])], raw::ops("handle wait")].concat();
    assert_eq!(web.results(vec![once; 40].concat()).pop().unwrap()["err"], "ErrorCode::DnsTimeout");
    data(web.get(&url("fast")));
    assert!((1..=32).contains(&begun.load(SeqCst)), "{begun:?}");
}

#[test]
fn only_a_get_is_sent_again_when_a_kept_connection_turns_out_closed() {
    // Each connection answers one request, and hangs up on the next.
    let (port, connections) = listen(|mut stream| async move {
        _ = stream.read(&mut [0; 4096]).await?;
        stream.write_all(b"HTTP/1.1 200 OK\r\ncontent-length: 0\r\n\r\n").await?;
        stream.read(&mut [0; 4096]).await
    });
    let url = format!("http://127.0.0.1:{port}");
    let web = Web::new(&rule(&url, ""));
    for _ in 0..3 {
        data(web.get(&url));
    }
    assert_eq!(connections.load(SeqCst), 3);
    ends(&web.request(json!({ "url": url, "method": "POST" })), Status::Error, "closed the connection");
    assert_eq!(connections.load(SeqCst), 3);
}

#[test]
fn a_head_that_browsers_forgive_is_read() {
    let (port, _) = listen(|mut stream| async move {
        _ = stream.read(&mut [0; 4096]).await?;
        stream.write_all(b"HTTP/1.0 200 OK\r\nA : 1\r\nB: 2\r\n 3\r\nno name: 4\r\n\r\nhello").await
    });
    let url = format!("http://127.0.0.1:{port}");
    let result = data(Web::new(&rule(&url, "")).get(&url));
    assert_eq!((&result["headers"], &result["body"]), (&json!({ "a": "1", "b": "2 3" }), &json!("hello")));
}

/// Connects to one loopback port, whatever the origin.
struct Divert(u16);

impl Connector for Divert {
    fn connect(&self, _: Origin) -> futures::future::BoxFuture<'static, Result<Stream, HttpError>> {
        let address = (LOOPBACK, self.0);
        Box::pin(async move { Ok(Stream::new(tokio::net::TcpStream::connect(address).await.unwrap())) })
    }
}

#[test]
fn a_diverted_request_meets_the_same_decisions() {
    let (server, (port, _held)) = (Server::hello(), closed_port());
    let (granted, inner) = (format!("https://api.test:{port}"), format!("https://inner.test:{port}"));
    let rules = format!("{}, '{inner}'", rule(&granted, "headers = { A = '${desk}' }"));
    let web = Web::build(World::new(), &rules, "", |builder| {
        let resolver = Arc::new(|_: &str| Ok(vec![LOOPBACK]));
        builder.system(System { resolver, connector: Arc::new(Divert(server.port)), ..System::default() })
    });
    assert_eq!(data(web.get(&granted))["body"], "hello");
    web.get(&inner).denied(DenialKind::PrivateAddress);
    web.get(&format!("https://other.test:{port}")).denied(DenialKind::NotGranted);
    let [seen] = &server.seen()[..] else { panic!("one request") };
    assert_eq!(["host", "a"].map(|name| &seen.headers()[name]), [&granted[8..], TOKEN]);
}

#[test]
fn each_way_of_failing_has_its_own_error_and_is_no_denial() {
    let ((closed, _held), plain) = (closed_port(), Server::hello());
    let (silent, _) = listen(|mut stream| async move { stream.read_to_end(&mut Vec::new()).await });
    let answering = |bytes: &'static [u8]| {
        let serve = move |mut stream: tokio::net::TcpStream| async move {
            _ = stream.read(&mut [0; 4096]).await?;
            stream.write_all(bytes).await
        };
        format!("http://127.0.0.1:{}", listen(serve).0)
    };
    let cases = [
        (format!("http://missing.test:{closed}"), "name lookup failed", "10s"),
        (format!("http://slow.test:{closed}"), "name lookup timed out", "50ms"),
        (format!("http://127.0.0.1:{closed}"), "connection was refused", "10s"),
        (format!("https://127.0.0.1:{silent}"), "connecting timed out", "50ms"),
        (format!("https://127.0.0.1:{}", plain.port), "TLS handshake failed", "10s"),
        (answering(b"SSH-2.0-server\r\n\r\n"), "not valid HTTP", "10s"),
        (answering(b""), "closed the connection", "10s"),
        (answering(b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\nshort"), "broke off", "10s"),
    ];
    for (url, words, connect) in cases {
        let web = Web::build(
            World::new(),
            &rule(&url, ""),
            &format!("[tools.web.limits]\nconnect = '{connect}'"),
            |builder| {
                resolve_with(builder, |name| {
                    std::thread::sleep(Duration::from_secs(u64::from(name == "slow.test") * 5));
                    Err(io::ErrorKind::NotFound.into())
                })
            },
        );
        let outcome = web.get(&url);
        ends(&outcome, Status::Error, words);
        assert_eq!((outcome.hints.len(), web.world.records("denied").len()), (1, 0), "{url}");
    }
}

#[test]
fn a_proxy_is_given_the_checked_address_and_its_own_credential() {
    let authority = Authority::new();
    let (server, url) = secure(&authority, "api.test", VALID, "h2");
    let proxy = Proxy::new(server.port, TOKEN);
    let settings = format!("proxy = '{}'\nproxy_authorization = 'Basic ${{desk}}'", proxy.url);
    let inner = format!("https://inner.test:{}", server.port);
    let web = trusting(authority.pem(), &format!("{}, '{inner}'", rule(&url, "")), &settings);

    assert_eq!(data(web.get(&url))["body"], "hello");
    web.get(&inner).denied(DenialKind::PrivateAddress);
    web.get(&format!("https://other.test:{}", server.port)).denied(DenialKind::NotGranted);
    assert_eq!(proxy.asked(), [format!("CONNECT 127.0.0.1:{}", server.port)]);
    assert!(!server.last().headers().contains_key("proxy-authorization"));

    let anonymous = trusting(authority.pem(), &rule(&url, ""), &format!("proxy = '{}'", proxy.url)).get(&url);
    ends(&anonymous, Status::Error, "proxy");
    assert!(anonymous.hints[0].contains("authorization required"), "{:?}", anonymous.hints);
    data(trusting(authority.pem(), &rule(&url, ""), &format!("{settings}\nno_proxy = ['*.test']")).get(&url));
    assert_eq!(proxy.asked().len(), 2);
}

#[test]
fn a_proxy_is_given_names_where_the_policy_says_so() {
    let authority = Authority::new();
    let ((tls, tls_url), plain) = (secure(&authority, "api.test", VALID, "h2"), Server::hello());
    let plain_url = format!("http://api.test:{}/a", plain.port);
    let cases = [
        (tls.port, &tls_url, format!("CONNECT api.test:{}", tls.port)),
        (plain.port, &plain_url, format!("GET {plain_url}")),
    ];
    for (port, url, asked) in cases {
        let proxy = Proxy::new(port, TOKEN);
        let settings =
            format!("proxy = '{}'\nproxy_authorization = 'Basic ${{desk}}'\nproxy_resolves = true", proxy.url);
        assert_eq!(data(trusting(authority.pem(), &format!("'{url}'"), &settings).get(url))["body"], "hello");
        assert_eq!(proxy.asked(), [asked]);
    }
}
