//! MCP on standard input and output.

use std::collections::BTreeMap;
use std::io::Write;

use super::wire::Piped;
use super::*;

#[test]
fn every_revision_with_a_handshake_is_served() {
    let world = world();
    for (asked, agreed) in HANDSHAKES.map(|each| (each, each)).into_iter().chain([("2099-01-01", "2025-11-25")]) {
        let mut client = Piped::start(&world, &[]);
        assert_eq!(client.ask(&initialize(asked))["result"]["protocolVersion"], agreed);
        let result = json!({ "content": [{ "type": "text", "text": "plain notes\n" }], "isError": false });
        assert_eq!(
            without_call_id(client.ask(&read(1, "notes.md"))),
            json!({ "jsonrpc": "2.0", "id": 1, "result": result })
        );
    }
}

#[test]
fn a_result_names_its_audit_record() {
    let world = world();
    let reply = Piped::greeted(&world, &[]).ask(&read(1, "other.md"));
    assert_eq!(reply["result"]["_meta"]["toolmoat/call_id"].as_str().unwrap(), world.records("call")[0]["call_id"]);
}

#[test]
fn a_call_needs_a_handshake_or_its_own_revision() {
    let world = world();
    let mut client = Piped::start(&world, &[]);
    assert_eq!(client.ask(&read(1, "notes.md"))["error"]["code"], -32602);
    let mut unknown = stateless(read(2, "notes.md"));
    unknown["params"]["_meta"]["io.modelcontextprotocol/protocolVersion"] = "2099-01-01".into();
    assert_eq!(client.ask(&unknown)["error"]["code"], -32022);
    let reply = client.ask(&stateless(read(3, "notes.md")));
    assert_eq!((text(&reply), &reply["result"]["resultType"]), ("plain notes\n", &json!("complete")));
}

#[test]
fn a_revision_named_in_a_request_changes_no_reply() {
    let world = world();
    let mut client = Piped::greeted(&world, &[]);
    for message in [
        read(1, "notes.md"),
        read(1, "other.md"),
        call("one", "wait", json!({ "ms": "0" })),
        call(1, "wait", json!({})),
        call(1, "test_multiple_content_types", json!({})),
        call(1, "no_such_tool", json!({})),
    ] {
        let mut naming = message.clone();
        naming["params"]["_meta"] = json!({ "io.modelcontextprotocol/protocolVersion": "2025-06-18" });
        assert_eq!(without_call_id(client.ask(&message)), without_call_id(client.ask(&naming)));
    }
}

#[test]
fn the_list_is_the_one_that_the_command_line_prints() {
    let world = world();
    let tools: Value = serde_json::from_slice(&world.cli(&["tools", "--json"]).stdout).unwrap();
    let list = request(1, "tools/list", json!({}));
    assert_eq!(Piped::greeted(&world, &[]).ask(&list)["result"], json!({ "tools": tools }));
    let result = Piped::start(&world, &[]).ask(&stateless(list))["result"].take();
    assert_eq!((&result["resultType"], &result["tools"]), (&json!("complete"), &tools));
}

#[test]
fn tools_have_annotations_and_results_that_clients_can_read() {
    let world = world();
    let mut client = Piped::greeted(&world, &[]);
    let list = client.ask(&request(1, "tools/list", json!({})));
    let tool = list["result"]["tools"].as_array().unwrap().iter().find(|tool| tool["name"] == "wait").unwrap();
    let hints =
        json!({ "readOnlyHint": true, "destructiveHint": false, "idempotentHint": false, "openWorldHint": false });
    assert_eq!((&tool["annotations"], &tool["outputSchema"]["type"]), (&hints, &json!("object")));

    let reply = client.ask(&call(2, "wait", json!({ "ms": 0 })));
    assert_eq!((text(&reply), &reply["result"]["structuredContent"]), (r#"{"ms":0}"#, &json!({ "ms": 0 })));
    assert_eq!(client.ask(&call(3, "test_audio_content", json!({})))["result"]["content"][0]["type"], "audio");
    assert_eq!(client.ask(&call(4, "unknown_block", json!({})))["result"]["content"][0]["type"], "text");
    assert_eq!(client.ask(&call(5, "no_such_tool", json!({})))["error"]["code"], -32602);
}

#[test]
fn a_bad_line_gets_an_error_and_the_server_goes_on() {
    let holding = |value: &[u8]| {
        let start = br#"{"jsonrpc":"2.0","method":"tools/call","params":{"name":"wait","arguments":{"id":1,"ms":"#;
        [start, value, br#"}},"id":7}"#].concat()
    };
    let rows: Vec<(Vec<u8>, i64, Value)> = vec![
        (b"hello".into(), -32700, Value::Null),
        (b"\0\xff\xfe".into(), -32700, Value::Null),
        (br#"{"id":"a,}\"","method":"ping","#.into(), -32700, json!("a,}\"")),
        (holding(b"\"\xff\""), -32700, json!(7)),
        (holding(br#""\ud800""#), -32700, json!(7)),
        (holding(b"1e999"), -32700, json!(7)),
        (holding(&[b"[".repeat(100_000), b"]".repeat(100_000)].concat()), -32700, json!(7)),
        (holding(&[b"\"".into(), b"x".repeat(2 << 20), b"\"".into()].concat()), -32600, json!(7)),
        (holding(&[b"[".into(), b"0,".repeat(300_000), b"0]".into()].concat()), -32600, json!(7)),
        (b"null".into(), -32600, Value::Null),
        (b"[]".into(), -32600, Value::Null),
        (br#"{"jsonrpc":"1.0","id":7,"method":"ping"}"#.into(), -32600, json!(7)),
        (br#"{"jsonrpc":"2.0","id":7}"#.into(), -32600, json!(7)),
        (br#"{"jsonrpc":"2.0","id":null,"method":"ping"}"#.into(), -32600, Value::Null),
        (br#"{"jsonrpc":"2.0","id":1.5,"method":"ping"}"#.into(), -32600, Value::Null),
        (br#"{"jsonrpc":"2.0","id":7,"method":"initialize","params":{}}"#.into(), -32602, json!(7)),
        (br#"{"jsonrpc":"2.0","id":7,"method":"tools/call"}"#.into(), -32602, json!(7)),
        (br#"{"jsonrpc":"2.0","id":7,"method":"tools/call","params":[1]}"#.into(), -32602, json!(7)),
        (call(7, "wait", json!("text")).to_string().into(), -32602, json!(7)),
    ];
    let world = world();
    let mut client = Piped::start(&world, &["--max-request", "1MiB"]);
    for _before_and_after_the_handshake in 0..2 {
        for (line, code, id) in &rows {
            client.send_line(line);
            let (reply, shown) = (client.next(), String::from_utf8_lossy(&line[..line.len().min(120)]));
            assert_eq!((&reply["error"]["code"], reply.get("id")), (&json!(code), Some(id)), "{shown}: {reply}");
        }
        // These call for no reply.
        client.send_line(b" \r");
        client.send(&json!({ "jsonrpc": "2.0", "id": 1, "result": {} }));
        client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/unknown" }));
        client.send(&cancellation(99));
        client.send_line(format!("\u{feff}{}\r", initialize("2025-06-18")).as_bytes());
        assert_eq!(client.next()["result"]["serverInfo"]["name"], "toolmoat");
    }
    assert_eq!(client.ask(&request(1, "no/such/method", json!({})))["error"]["code"], -32601);
    let mut longest = read(2, "notes.md").to_string();
    longest += &" ".repeat((1 << 20) - longest.len());
    client.send_line(longest.as_bytes());
    assert_eq!(text(&client.next()), "plain notes\n");
    client.send_line(format!("{longest} ").as_bytes());
    assert!(client.next()["error"]["message"].as_str().unwrap().starts_with("limit"));
}

#[test]
fn a_slow_call_holds_up_no_other_and_can_be_cancelled() {
    let world = world();
    let mut client = Piped::greeted(&world, &[]);
    let report = client.ask(&wait(1, FOR_EVER));
    assert_eq!(report["params"], json!({ "progressToken": 1, "progress": 1.0, "message": "begun" }));
    assert_eq!(text(&client.ask(&read(2, "notes.md"))), "plain notes\n");
    assert_eq!(client.ask(&read(1, "notes.md"))["error"]["code"], -32600, "that id is in use");
    client.send(&cancellation(1));
    assert_eq!(ended_wait(&world), "error");
    assert_eq!(client.ask(&request(3, "ping", json!({})))["id"], 3, "a cancelled call gets no reply");
}

#[test]
fn progress_never_follows_its_reply() {
    let world = world();
    let mut client = Piped::greeted(&world, &[]);
    for id in 1..=50 {
        assert_eq!(client.ask(&wait(id, 0))["params"]["progressToken"], id);
        assert_eq!(client.next()["id"], id);
    }
}

#[test]
fn a_burst_of_quick_and_slow_calls_is_answered_in_full() {
    let world = world();
    let mut client = Piped::greeted(&world, &[]);
    let sent = BTreeMap::from_iter((1..=300).map(|id| (id, if id % 7 == 0 { id % 40 } else { 0 })));
    sent.iter().for_each(|(id, ms)| client.send(&call(*id, "wait", json!({ "ms": ms }))));
    let pair = |reply: Value| Some((reply["id"].as_u64()?, reply["result"]["structuredContent"]["ms"].as_u64()?));
    assert_eq!(BTreeMap::from_iter(sent.iter().filter_map(|_| pair(client.next()))), sent);
}

#[test]
fn a_call_past_the_queue_is_a_limit() {
    let world = world();
    let mut client = Piped::greeted(&world, &["--max-running", "1", "--max-waiting", "0"]);
    assert_eq!(text(&client.ask(&read(1, "notes.md"))), "plain notes\n");
    client.ask(&wait(2, FOR_EVER));
    assert!(text(&client.ask(&read(3, "notes.md"))).starts_with("limit"));
}

#[test]
#[cfg(target_os = "linux")]
fn a_burst_of_asynchronous_calls_starts_no_more_threads_than_may_run() {
    let world = world();
    let mut client = Piped::greeted(&world, &["--max-running", "3"]);
    (0..100).for_each(|id| client.send(&call(id, "wait", json!({ "ms": 2 }))));
    (0..100).for_each(|_| assert_eq!(text(&client.next()), r#"{"ms":2}"#));
    let threads = std::fs::read_dir(format!("/proc/{}/task", client.served.child.id())).unwrap().flatten();
    let names = threads.filter_map(|thread| std::fs::read_to_string(thread.path().join("comm")).ok());
    let count = names.filter(|name| name.trim() == "toolmoat-call").count();
    assert!((1..=3).contains(&count), "{count}");
}

#[test]
fn the_fix_goes_to_the_operator_and_not_to_the_model() {
    let world = world();
    let mut client = Piped::greeted(&world, &[]);
    let reply = client.ask(&read(1, "other.md"));
    assert!(reply["result"]["isError"] == true && text(&reply).starts_with("denied"), "{reply}");
    assert!(!reply.to_string().contains("read = ["), "{reply}");
    assert_eq!(text(&client.ask(&call(2, "test_logging_tool", json!({})))), "logged");
    let remarks = client.served.remarks();
    remarks.find(r#"to allow it, add to [tools.files]: read = ["other.md"]"#);
    remarks.find("for the operator");
}

#[test]
fn a_stderr_that_nobody_reads_stalls_nothing() {
    let world = world();
    let mut client = Piped::greeted(&world, &[]);
    let path = format!("../{}", "long/".repeat(60));
    (1..=1500).for_each(|id| assert!(text(&client.ask(&read(id, &path))).starts_with("denied")));
    drop(client.served.child.stdin.take());
    assert_eq!(client.served.exit_code(), Some(0));
}

#[test]
fn no_message_changes_a_grant() {
    let world = world();
    let mut client = Piped::start(&world, &[]);
    let mut hello = initialize("2025-06-18");
    hello["params"]["capabilities"] = json!({ "roots": { "listChanged": true } });
    client.ask(&hello);
    client.send(&json!({ "jsonrpc": "2.0", "method": "notifications/roots/list_changed" }));
    let roots = json!({ "roots": [{ "uri": format!("file://{}", world.home.display()) }] });
    client.send(&json!({ "jsonrpc": "2.0", "id": 0, "result": roots }));
    assert!(text(&client.ask(&read(1, "other.md"))).starts_with("denied"));
    assert_eq!(text(&client.ask(&read(2, "notes.md"))), "plain notes\n");
}

#[test]
fn a_policy_in_the_current_directory_is_not_served_unless_named() {
    let world = world();
    world.put("toolmoat.toml", "version = 1\n[tools.files]\ncomponent = 'builtin:files'\nwrite = ['.']\n");
    let script = world.put("script", stateless(request(1, "tools/list", json!({}))).to_string());
    for (args, writes) in [(&["serve"][..], false), (&["serve", "--policy", "toolmoat.toml"], true)] {
        let input = std::fs::File::open(&script).unwrap();
        let done = world.command().args(args).current_dir(&world.ws).stdin(input).output().unwrap();
        let list = String::from_utf8(done.stdout).unwrap();
        assert!(list.contains(r#""name":"read_file""#), "{list}");
        assert_eq!(list.contains(r#""name":"write_file""#), writes);
        assert_eq!(String::from_utf8_lossy(&done.stderr).contains("not in force"), !writes);
    }
}

#[test]
fn sighup_reloads_a_good_policy_and_keeps_the_old_for_a_bad_one() {
    let world = world();
    let mut client = Piped::greeted(&world, &[]);
    let remarks = client.served.remarks();
    grant(&world, &FILES.replace("read =", "raed ="));
    client.served.signal(Signal::HUP);
    remarks.find("the old one stays in force");
    assert_eq!(text(&client.ask(&read(1, "notes.md"))), "plain notes\n");

    grant(&world, &FILES.replace("notes.md", "other.md"));
    client.served.signal(Signal::HUP);
    assert_eq!(client.next()["method"], "notifications/tools/list_changed");
    assert!(text(&client.ask(&read(2, "notes.md"))).starts_with("denied"));
    assert_eq!(text(&client.ask(&read(3, "other.md"))), "other notes\n");
}

#[test]
fn sigterm_lets_calls_end_refuses_new_ones_and_then_cancels() {
    let world = world();
    let mut client = Piped::start(&world, &["--drain", "10m"]);
    client.ask(&subscription(9));
    client.ask(&stateless(wait(1, FOR_EVER)));
    client.ask(&stateless(wait(2, 1500)));
    client.served.signal(Signal::TERM);
    let mut ended = [client.next(), client.next()];
    ended.sort_by_key(|reply| reply["id"].as_u64());
    assert_eq!((&ended[0]["result"]["isError"], &ended[1]["id"]), (&json!(false), &json!(9)));

    let refused = client.ask(&stateless(read(3, "notes.md")));
    assert!(refused["error"]["message"].as_str().unwrap().contains("shutting down"));
    client.served.signal(Signal::TERM);
    assert_eq!(client.next()["result"]["isError"], true);
    assert_eq!((client.served.exit_code(), ended_wait(&world)), (Some(0), json!("error")));
}

#[test]
fn the_end_of_the_input_ends_the_server_after_its_replies() {
    let world = world();
    let mut client = Piped::greeted(&world, &[]);
    client.ask(&wait(1, FOR_EVER));
    client.send(&call(2, "wait", json!({ "ms": 50 })));
    drop(client.served.child.stdin.take());
    assert_eq!([client.next(), client.next()].map(|reply| reply["result"]["isError"].clone()), [false, true]);
    assert_eq!((client.served.exit_code(), ended_wait(&world)), (Some(0), json!("error")));
}

#[test]
fn a_client_that_closes_its_reading_end_has_left() {
    let world = world();
    let mut served = Served::start(&world, &[]);
    drop(served.child.stdout.take());
    writeln!(served.child.stdin.as_ref().unwrap(), "{}", initialize("2025-06-18")).unwrap();
    assert_eq!(served.exit_code(), Some(0));
}

#[test]
fn every_character_of_a_result_survives_at_every_alignment() {
    let world = world();
    let mut client = Piped::greeted(&world, &[]);
    let characters = (1..=0x7f_u8).map(char::from).chain("é¢\u{2028}🦀".chars());
    let spaced = |character| (0..=9).map(move |gap| format!("{character}{}", "!".repeat(gap)));
    // A NUL this far into a file leaves it text.
    let contents = characters.flat_map(spaced).collect::<String>() + &"-".repeat(8000) + "\0\"\\\n";
    world.put("notes.md", &contents);
    assert_eq!(text(&client.ask(&read(1, "notes.md"))), contents);
}
