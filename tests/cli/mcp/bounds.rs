//! What clients can make a server hold, and what becomes of its calls when the world changes under it.

use super::wire::{Listening, Piped};
use super::*;

/// Half a mebibyte that takes most of the smallest budget once it is parsed.
fn heavy(id: u64) -> Value {
    call(id, "read_file", json!({ "path": "notes.md", "padding": vec![[0]; 100_000] }))
}

#[test]
fn waiting_calls_count_as_parsed_on_stdio() {
    let world = world();
    let mut client = Piped::greeted(&world, &["--max-running", "1", "--max-request", "1MiB"]);
    client.ask(&wait(1, FOR_EVER));
    client.send(&heavy(2));
    let refused = client.ask(&heavy(3));
    assert_eq!((&refused["id"], &refused["error"]["code"]), (&json!(3), &json!(-32600)));
    assert_eq!(client.ask(&cancellation(1))["id"], 2);
    assert!(client.ask(&heavy(4))["result"].is_object(), "the budget was given back");
}

#[test]
fn waiting_calls_count_as_parsed_over_http() {
    let world = world();
    let server = Listening::start(&world, &["--max-request", "1MiB"]);
    let mut slow = wait(1, FOR_EVER);
    slow["params"]["_meta"]["padding"] = heavy(0)["params"]["arguments"]["padding"].take();
    let running = server.post(&[], &slow);
    assert_eq!([heavy(2), read(3, "notes.md")].map(|message| server.post(&[], &message).status), [503, 200]);
    drop(running);
    eventually(|| (server.post(&[], &heavy(4)).status == 200).then_some(()));
}

#[test]
fn no_call_starts_while_unread_replies_take_half_of_the_budget() {
    let world = world();
    world.put("notes.md", format!("{}\n", ".".repeat(1023)).repeat(20 << 10));
    grant(&world, &format!("{FILES}limits = {{ output = '32MiB', timeout = '5m' }}"));
    let server = Listening::start(&world, &["--max-request", "1MiB"]);
    let is_refused = || server.post(&[], &call(9, "wait", json!({ "ms": 0 }))).next()["error"].is_object();
    let first = server.post(&[], &read(1, "notes.md"));
    assert!(!is_refused());
    let second = server.post(&[], &read(2, "notes.md"));
    assert!(is_refused());
    drop((first, second));
    eventually(|| (!is_refused()).then_some(()));
}

#[test]
fn a_call_that_waited_through_a_reload_runs_under_the_new_policy() {
    let world = world();
    let mut client = Piped::greeted(&world, &["--max-running", "1"]);
    client.ask(&wait(1, FOR_EVER));
    client.send(&read(2, "notes.md"));
    client.ask(&request(3, "ping", json!({})));
    grant(&world, &FILES.replace("notes.md", "other.md"));
    client.served.signal(Signal::HUP);
    assert_eq!(client.next()["method"], "notifications/tools/list_changed");
    assert!(text(&client.ask(&cancellation(1))).starts_with("denied"));
}

#[test]
fn a_replaced_workspace_fails_calls_and_the_health_route_until_a_reload() {
    let world = world();
    let server = Listening::start(&world, &[]);
    let health = || server.send("GET /health", &[], b"").status;
    assert_eq!(health(), 200);
    std::fs::rename(&world.ws, world.home.join("old")).unwrap();
    world.put("notes.md", "new notes\n");
    assert_eq!((health(), &server.post(&[], &read(1, "notes.md")).next()["result"]["isError"]), (503, &json!(true)));
    server.served.signal(Signal::HUP);
    server.remarks.find("reloaded");
    assert_eq!((health(), text(&server.post(&[], &read(2, "notes.md")).next())), (200, "new notes\n"));
}

#[test]
fn headers_that_arrive_whole_are_held_to_the_limit_too() {
    let world = world();
    let server = Listening::start(&world, &[]);
    let head = format!("GET /health HTTP/1.1\r\nx-pad: {}\r\n\r\n", "a".repeat(64 << 10));
    let mut stream = std::net::TcpStream::connect(&server.address).unwrap();
    std::io::Write::write_all(&mut stream, head.as_bytes()).unwrap();
    assert!(Lines::of(stream).next().starts_with("HTTP/1.1 431"));
}
