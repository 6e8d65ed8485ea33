//! MCP over Streamable HTTP, and the service around it.

use std::io::Write;
use std::net::TcpStream;
use std::process::Command;

use super::wire::Listening;
use super::*;

const TOKEN: &str = "correct-horse-battery-staple";

#[test]
fn every_revision_is_served_by_whichever_replica() {
    let world = world();
    let (one, other) = (Listening::start(&world, &[]), Listening::start(&world, &[]));
    for revision in HANDSHAKES {
        let mut hello = one.post(&[], &initialize(revision));
        assert_eq!(hello.next()["result"]["protocolVersion"], revision);
        let headers = [("mcp-session-id", hello.header("mcp-session-id").unwrap()), ("mcp-protocol-version", revision)];
        assert_eq!(text(&other.post(&headers, &read(1, "notes.md")).next()), "plain notes\n");
    }
    assert_eq!(one.post(&[("mcp-protocol-version", "2099-01-01")], &read(1, "notes.md")).status, 400);
    assert_eq!(one.post(&[], &stateless(read(1, "notes.md"))).next()["result"]["resultType"], "complete");
}

#[test]
fn foreign_hosts_and_origins_are_refused() {
    let world = world();
    let server = Listening::start(&world, &["--allow-host", "Tools.test", "--allow-origin", "https://app.test:443/"]);
    let own = format!("http://{}", server.address);
    let rows: &[(&[(&str, &str)], u16)] = &[
        (&[], 200),
        (&[("host", "LOCALHOST:1")], 200),
        (&[("host", "[::1]:1")], 200),
        (&[("host", "tools.test")], 200),
        (&[("host", "evil.test")], 403),
        (&[("host", "localhost.evil.test")], 403),
        (&[("host", "evil.test@localhost")], 403),
        (&[("host", "sub.tools.test")], 403),
        (&[("host", "")], 403),
        (&[("host", "localhost"), ("host", "evil.test")], 403),
        (&[("host", "evil.test"), ("origin", "http://evil.test")], 403),
        (&[("origin", &own)], 200),
        (&[("origin", "https://app.test")], 200),
        (&[("origin", "http://app.test")], 403),
        (&[("origin", "https://app.test:8443")], 403),
        (&[("origin", "http://127.0.0.1:1")], 403),
        (&[("origin", "null")], 403),
    ];
    for (headers, status) in rows {
        assert_eq!(server.post(headers, &read(1, "notes.md")).status, *status, "{headers:?}");
        assert_eq!(server.send("GET /metrics", headers, b"").status, *status, "{headers:?}");
    }
    assert_eq!(world.records("call").len(), rows.iter().filter(|row| row.1 == 200).count());

    let preflight = |origin| server.send("OPTIONS /mcp", &[("origin", origin)], b"");
    assert_eq!(preflight("https://app.test").header("access-control-allow-origin"), Some("https://app.test"));
    assert_eq!(preflight("https://evil.test").header("access-control-allow-origin"), None);
}

#[test]
fn a_token_guards_all_but_the_health_route() {
    let world = world();
    let as_powershell_saves_it =
        Vec::from_iter(format!("\u{feff}{TOKEN}\r\n").encode_utf16().flat_map(u16::to_le_bytes));
    let file = world.put("../token", as_powershell_saves_it);
    let server = Listening::start(&world, &["--token-file", file.to_str().unwrap()]);
    for (value, status) in [
        (format!("Bearer {TOKEN}"), 200),
        (format!("bearer {TOKEN}"), 200),
        (format!("Bearer {TOKEN}s"), 401),
        (format!("Bearer {}", &TOKEN[1..]), 401),
        (format!("Basic {TOKEN}"), 401),
        ("Bearer ".to_owned(), 401),
    ] {
        assert_eq!(server.post(&[("authorization", &value)], &read(1, "notes.md")).status, status, "{value}");
        assert_eq!(server.send("GET /metrics", &[("authorization", &value)], b"").status, status, "{value}");
    }
    assert_eq!(server.post(&[], &read(1, "notes.md")).header("www-authenticate"), Some("Bearer"));
    assert_eq!(world.records("call").len(), 2);
    assert_eq!(server.send("GET /health", &[("host", "pod.test")], b"").text(), "ok\n");
}

#[test]
fn unsafe_settings_do_not_start() {
    let world = world();
    let (short, inside) = (world.put("../short", "secret\n"), world.put("token", TOKEN));
    let taken = Listening::start(&world, &[]);
    for (args, cause) in [
        // No machine has this address, which is kept for documentation, so nothing listens even if the guard fails.
        (vec!["--http", "192.0.2.1:0"], "needs a bearer token"),
        (vec!["--http", "0", "--token-file", short.to_str().unwrap()], "16 or more"),
        (vec!["--http", "0", "--token-file", inside.to_str().unwrap()], "inside the workspace"),
        (vec!["--http", "0", "--token-file", "absent"], "cannot read the token file"),
        (vec!["--http", "0", "--allow-origin", "*"], "give one origin"),
        (vec!["--http", "0", "--allow-host", "https://tools.test"], "give one name"),
        (vec!["--http", "65536"], "give a port"),
        (vec!["--http", &taken.address], "cannot listen"),
    ] {
        let mut served = Served::start(&world, &args);
        served.remarks().find(cause);
        assert_eq!(served.exit_code(), Some(2), "{args:?}");
    }
}

#[test]
fn a_bad_request_gets_an_error_and_the_server_goes_on() {
    let world = world();
    let server = Listening::start(&world, &["--max-request", "1KiB"]);
    let padded = |length| format!("{:length$}", read(1, "notes.md").to_string()).into_bytes();
    let chunked = |length| [format!("{length:x}\r\n").into(), padded(length), b"\r\n0\r\n\r\n".into()].concat();
    let status = |headers: &[(&str, &str)], body: &[u8]| server.send("POST /mcp", headers, body).status;
    assert_eq!(status(&[], &padded(1025)), 413);
    assert_eq!(status(&[("transfer-encoding", "chunked")], &chunked(1025)), 413);
    assert_eq!(status(&[("content-length", "999999999999")], b""), 413);
    assert_eq!(status(&[("content-type", "text/plain")], &padded(0)), 415);
    for body in [&b""[..], b"{", b"[]", b"\xff", &b"[".repeat(1000)] {
        assert_eq!(status(&[], body), 400);
    }
    assert_eq!(server.send("GET /mcp", &[], b"").status, 405);
    assert_eq!(server.send("GET /", &[], b"").status, 404);
    assert_eq!(status(&[], &padded(1024)), 200);
    assert_eq!(status(&[("transfer-encoding", "chunked")], &chunked(1024)), 200);
}

#[test]
fn a_head_is_bounded() {
    let world = world();
    let server = Listening::start(&world, &[]);
    assert_eq!(server.send("GET /health", &[("x-pad", &"a".repeat(60 << 10))], b"").status, 200);
    // It stops at the limit, since bytes that the server left unread would reset the connection.
    let mut head = b"GET /health HTTP/1.1\r\nx-pad: ".to_vec();
    head.resize(64 << 10, b'a');
    let mut stream = TcpStream::connect(&server.address).unwrap();
    stream.write_all(&head).unwrap();
    assert_eq!(status_on(&stream), "431");
}

/// The status of the response that comes next.
fn status_on(mut stream: &TcpStream) -> String {
    let mut start = [0; 12];
    stream.set_read_timeout(Some(PATIENCE)).unwrap();
    stream.read_exact(&mut start).unwrap();
    String::from_utf8_lossy(&start[9..]).into_owned()
}

/// A connection that has sent all of a request of `length` bytes but the last.
fn unfinished(server: &Listening, length: usize) -> TcpStream {
    let head = format!("POST /mcp HTTP/1.1\r\nhost: localhost\r\ncontent-length: {length}\r\n\r\n");
    let mut stream = TcpStream::connect(&server.address).unwrap();
    // One that is refused breaks off.
    _ = stream.write_all(&[head.into_bytes(), vec![b' '; length - 1]].concat());
    stream
}

#[test]
fn the_bodies_in_memory_are_bounded_together() {
    let world = world();
    let server = Listening::start(&world, &["--max-request", "8MiB"]);
    let refused = || server.send("GET /metrics", &[], b"").text().contains(r#"refusals_total{reason="memory"}"#);
    let mut held = Vec::from_iter((0..8).map(|_| unfinished(&server, 8 << 20)));
    assert!(!refused());
    held.push(unfinished(&server, 8 << 20));
    eventually(|| refused().then_some(()));
    drop(held);
    eventually(|| (server.post(&[], &read(1, "notes.md")).status == 200).then_some(()));
}

#[test]
fn connections_leave_half_of_the_descriptors_to_calls() {
    let world = world();
    let (plain, mut limited) = (world.command(), Command::new("sh"));
    limited
        .args(["-c", r#"ulimit -n 100 && exec "$0" serve --policy toolmoat.toml --http 0"#])
        .arg(plain.get_program());
    limited.envs(plain.get_envs().filter_map(|(name, value)| Some((name, value?)))).current_dir(&world.home);
    let mut served = Served { child: limited.stderr(Stdio::piped()).spawn().unwrap() };
    let remarks = served.remarks();
    let address = remarks.find("listening on").split('/').nth(2).unwrap().to_owned();

    let mut open = Vec::from_iter((0..51).map(|_| TcpStream::connect(&address).unwrap()));
    assert_eq!(status_on(&open[50]), "503");
    open[49].write_all(b"GET /health HTTP/1.1\r\nhost: localhost\r\n\r\n").unwrap();
    assert_eq!(status_on(&open[49]), "200");
}

#[test]
#[ignore = "it waits for a minute"]
fn a_body_that_never_ends_is_given_up() {
    let world = world();
    let server = Listening::start(&world, &[]);
    assert_eq!(status_on(&unfinished(&server, 2)), "408");
}

#[test]
fn metrics_count_calls_denials_and_latency() {
    let world = world();
    let server = Listening::start(&world, &[]);
    for message in [read(1, "notes.md"), read(1, "notes.md"), read(1, "other.md"), call(1, "made_up", json!({}))] {
        server.post(&[], &message).next();
    }
    server.post(&[("origin", "null")], &read(1, "notes.md"));
    let _running = server.post(&[], &wait(1, FOR_EVER));
    let metrics = server.send("GET /metrics", &[], b"").text();
    for line in [
        r#"toolmoat_calls_total{tool="read_file",status="ok"} 2"#,
        r#"toolmoat_calls_total{tool="read_file",status="denied"} 1"#,
        r#"toolmoat_calls_total{tool="(unknown)",status="error"} 1"#,
        r#"toolmoat_denials_total{capability="workspace"} 1"#,
        r#"toolmoat_denials_total{capability="http"} 0"#,
        r#"toolmoat_denials_total{capability="call"} 0"#,
        r#"toolmoat_call_duration_seconds_count{tool="read_file"} 3"#,
        r#"toolmoat_http_refusals_total{reason="origin"} 1"#,
        "toolmoat_calls_in_flight 1",
    ] {
        assert!(metrics.lines().any(|each| each == line), "{line} is not in {metrics}");
    }
}

#[test]
fn hanging_up_cancels_a_call() {
    let world = world();
    let server = Listening::start(&world, &[]);
    let mut running = server.post(&[], &stateless(wait(1, FOR_EVER)));
    assert_eq!(running.next()["method"], "notifications/progress");
    assert_eq!(text(&server.post(&[], &read(1, "notes.md")).next()), "plain notes\n");
    drop(running);
    assert_eq!(ended_wait(&world), "error");
}

#[test]
fn a_client_cancels_its_own_call_and_no_other() {
    let world = world();
    let server = Listening::start(&world, &[]);
    let session = || server.post(&[], &initialize("2025-11-25")).header("mcp-session-id").unwrap().to_owned();
    let (mine, theirs) = (session(), session());
    let mut long = server.post(&[("mcp-session-id", &mine)], &wait(1, FOR_EVER));
    let mut short = server.post(&[("mcp-session-id", &theirs)], &wait(1, 500));
    assert_eq!(server.post(&[("mcp-session-id", &mine)], &cancellation(1)).status, 202);
    for (response, failed) in [(&mut long, true), (&mut short, false)] {
        assert_eq!(response.next()["method"], "notifications/progress");
        assert_eq!(response.next()["result"]["isError"], failed);
    }
}

#[test]
fn sighup_reloads_under_a_running_call_and_tells_subscribers() {
    let world = world();
    let server = Listening::start(&world, &[]);
    let mut changes = server.post(&[], &subscription(1));
    assert_eq!(changes.next()["method"], "notifications/subscriptions/acknowledged");
    let mut running = server.post(&[], &wait(1, 500));
    running.next();
    world.write_policy(&FILES.replace("notes.md", "other.md"));
    server.served.signal(Signal::HUP);
    server.remarks.find("reloaded the policy");
    assert_eq!(changes.next()["method"], "notifications/tools/list_changed");
    assert_eq!(text(&server.post(&[], &read(1, "other.md")).next()), "other notes\n");
    assert_eq!(server.post(&[], &wait(1, 0)).next()["error"]["code"], -32602);
    assert_eq!(running.next()["result"]["isError"], false);
}

#[test]
fn sigterm_lets_calls_end_until_the_drain_is_over() {
    let world = world();
    let mut server = Listening::start(&world, &["--drain", "3s"]);
    let mut calls = [FOR_EVER, 300].map(|ms| server.post(&[], &wait(1, ms)));
    let _idle = TcpStream::connect(&server.address).unwrap();
    server.served.signal(Signal::TERM);
    for (response, failed) in calls.iter_mut().zip([true, false]) {
        assert_eq!(response.next()["method"], "notifications/progress");
        assert_eq!(response.next()["result"]["isError"], failed);
    }
    assert_eq!((server.served.exit_code(), ended_wait(&world)), (Some(0), json!("error")));
}
