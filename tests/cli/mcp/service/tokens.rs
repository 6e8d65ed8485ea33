//! A token stands for one conversation, for as long as that lasts, and for nothing else.

use std::fs;

use super::*;

const JOBS: &str = "[tools.command]\ncomponent = 'builtin:command'\nwrite = ['tickets']\n\
                    commands = [{ run = 'flock', subprocesses = true, background = true }]";

#[test]
fn each_kind_of_token_opens_its_own_routes_only() {
    let desk = HelpDesk::new();
    let shared = "every-client-knows-this";
    desk.world.put("../shared", shared);
    for (args, is_shared) in [(&[][..], false), (&["--token-file", "shared"], true)] {
        let server = desk.serve(args);
        let chat = server.begin_for("ada");
        let opens = |token: &str| {
            let bearer = format!("Bearer {token}");
            let headers = Vec::from_iter((!token.is_empty()).then_some(("authorization", bearer.as_str())));
            let [approvals, metrics] = ["GET /approvals", "GET /metrics"].map(|line| server.send(line, &headers, b""));
            let statuses = [server.post(&headers, &read(1, "who.txt")).status, approvals.status, metrics.status];
            assert!(statuses.iter().all(|status| [200, 401].contains(status)), "{statuses:?}");
            statuses.map(|status| status == 200)
        };
        assert_eq!(opens(chat.token()), [true, false, false]);
        assert_eq!(opens(ADMIN), [false, true, !is_shared]);
        assert_eq!(opens(shared), [is_shared, false, is_shared]);
        let last = if chat.token().ends_with('0') { '1' } else { '0' };
        for wrong in ["", &chat.id, &format!("{}{last}", &chat.token()[..chat.token().len() - 1])] {
            assert_eq!(opens(wrong), [false; 3], "{wrong}");
        }
        for line in ["POST /conversations", &format!("DELETE /conversations/{}", chat.id)] {
            assert_eq!(server.send(line, &[("authorization", &chat.bearer)], b"").status, 401);
        }
    }
    assert_eq!(Listening::start(&desk.world, &[]).admin("POST /conversations", "").0, 404);
}

#[test]
fn a_token_alone_decides_the_workspace_secrets_variables_and_labels() {
    let desk = HelpDesk::new();
    let server = desk.serve(&[]);
    let begin = |tenant: &str, ticket: u32| {
        let secrets = json!({ "desk": format!("the key of {tenant}") });
        server.begin(json!({ "tenant": tenant, "workspace": tenant, "secrets": secrets, "vars": { "ticket": ticket } }))
    };
    let (first, second, bob) = (begin("ada", 1), begin("ada", 2), begin("bob", 1));
    let tickets = [&first, &second, &bob].map(|chat| chat.read(&server, "tickets/1"));
    assert!(tickets[0] == "tickets/1 of ada" && tickets[1].starts_with("denied") && tickets[2] == "tickets/1 of bob");
    let listed = second.post(&server, &[], &request(1, "tools/list", json!({}))).text();
    assert!(listed.contains("/tickets/2") && !listed.contains("/tickets/1"), "{listed}");

    first.read(&server, "inbox.txt");
    assert_eq!(
        [&first, &second, &bob].map(|chat| chat.is_denied(&server, &desk.post_to("/send"))),
        [true, false, false]
    );
    let keys = Vec::from_iter(desk.site.requests().into_iter().map(|request| request.headers["x-key"].clone()));
    assert_eq!(keys, ["the key of ada", "the key of bob"]);

    let mut named = read(1, "who.txt");
    named["params"]["_meta"] = json!({ "tenant": "bob", "conversation": bob.id, "toolmoat/conversation": bob.id });
    let headers = [("x-tenant", "bob"), ("x-conversation", &bob.id), ("mcp-session-id", &bob.id)];
    assert_eq!(text(&first.post(&server, &headers, &named).next()), "who.txt of ada");
    let record = desk.world.records("call").pop().unwrap();
    assert_eq!((&record["tenant"], &record["conversation"]), (&json!("ada"), &json!(first.id)));
}

#[test]
fn a_session_id_or_a_cancellation_reaches_no_other_conversation() {
    let desk = HelpDesk::new();
    let server = desk.serve(&[]);
    let (own, other, session) = (server.begin_for("ada"), server.begin_for("ada"), [("mcp-session-id", "the-same")]);
    let running = own.post(&server, &session, &wait(1, FOR_EVER));
    assert_eq!(other.post(&server, &session, &cancellation(1)).status, 202);
    assert_eq!(text(&other.post(&server, &session, &read(1, "who.txt")).next()), "who.txt of ada");
    assert_eq!(own.post(&server, &session, &read(1, "who.txt")).next()["error"]["code"], -32600, "it still runs");
    own.post(&server, &session, &cancellation(1));
    assert!(was_cancelled(running));
}

#[test]
fn no_token_or_secret_is_stored_logged_or_shown() {
    let desk = HelpDesk::new();
    let (secret, shared) = ("the key of ada", "every-client-knows-this");
    desk.world.put("../shared", shared);
    let mut server = desk.serve(&["--token-file", "shared"]);
    let chat = server.begin(json!({ "workspace": desk.world.home.join("keys"), "secrets": { "desk": secret } }));
    let hidden = [ADMIN, shared, chat.token(), secret];
    desk.world.put("../keys/who.txt", format!("plain {}", hidden.join(" and ")));
    assert!(chat.read(&server, "admin").starts_with("denied"));
    let mut seen = chat.read(&server, "who.txt");
    assert!(seen.starts_with("plain [REDACTED"), "{seen}");
    hidden.iter().for_each(|value| seen += &chat.read(&server, value));

    let files = [desk.stored("tokens"), desk.stored("conversations"), vec![desk.world.audit.clone()]].concat();
    assert_eq!(files.len(), 4);
    seen.extend(files.iter().map(|file| fs::read_to_string(file).unwrap()));
    server.served.signal(Signal::TERM);
    server.served.exit_code();
    seen.extend(server.remarks.0.iter());
    for value in hidden {
        assert!(!seen.contains(value) && !seen.contains(&hex::encode(value)), "{value} is in {seen}");
    }
}

#[test]
fn a_token_outlasts_a_reload_and_a_restart_and_then_expires() {
    let desk = HelpDesk::new();
    let server = desk.serve(&["--max-running", "1"]);
    let (chat, brief) = (server.begin_for("ada"), server.begin(json!({ "ttl": 1 })));
    chat.read(&server, "inbox.txt");

    let running = chat.post(&server, &[], &wait(1, FOR_EVER));
    std::thread::scope(|scope| {
        let address = server.address.clone();
        let (body, bearer) = (read(2, "tickets/2").to_string(), chat.bearer.clone());
        let queued = scope.spawn(move || {
            let headers = [("authorization", bearer.as_str())];
            wire::send(&address, "POST /mcp", &headers, body.as_bytes()).next()
        });
        let metrics = || server.send("GET /metrics", &[("authorization", &format!("Bearer {ADMIN}"))], b"").text();
        eventually(|| metrics().contains("toolmoat_calls_in_flight 2").then_some(()));
        desk.grant("['inbox.txt', 'tickets']", "");
        server.served.signal(Signal::HUP);
        server.remarks.find("reloaded");
        drop(running);
        assert_eq!(text(&queued.join().unwrap()), "tickets/2 of ada", "its own workspace, under the new policy");
    });
    assert!(chat.read(&server, "who.txt").starts_with("denied"));
    eventually(|| (brief.status(&server) == 401).then_some(()));
    drop(server);

    let server = desk.serve(&[]);
    assert!(chat.read(&server, "tickets/1") == "tickets/1 of ada" && chat.is_denied(&server, &desk.post_to("/send")));
    eventually(|| (["tokens", "conversations"].map(|kind| desk.stored(kind).len()) == [1, 2]).then_some(()));
}

#[test]
fn a_replaced_workspace_is_followed_unless_it_is_a_link() {
    let desk = HelpDesk::new();
    let server = desk.serve(&[]);
    let (chat, dir) = (server.begin_for("ada"), desk.world.ws.join("ada"));
    fs::rename(&dir, desk.world.ws.join("old")).unwrap();
    std::os::unix::fs::symlink("bob", &dir).unwrap();
    assert_eq!(chat.status(&server), 503);
    server.remarks.find("has become a link");
    for workspace in [json!("ada"), json!("ada/tickets"), json!(dir)] {
        let (status, reply) = server.admin("POST /conversations", json!({ "workspace": workspace }));
        assert!(status == 400 && reply.to_string().contains("a link leads it"), "nor by a new conversation: {reply}");
    }
    server.begin(json!({ "workspace": "./bob/tickets/" }));
    fs::remove_file(&dir).unwrap();
    desk.world.put("ada/who.txt", "restored");
    assert_eq!(chat.read(&server, "who.txt"), "restored");
}

#[test]
fn ending_a_conversation_ends_its_token_calls_jobs_and_approvals_and_no_other_s() {
    let desk = HelpDesk::new();
    desk.grant("['who.txt']", JOBS);
    let server = desk.serve(&[]);
    let (ended, kept) = (server.begin_for("ada"), server.begin_for("ada"));
    let is_locked = |file: &str| fs::File::open(desk.world.ws.join("ada").join(file)).unwrap().try_lock().is_err();
    let [job, _] = [(&ended, "tickets/1"), (&kept, "tickets/2")].map(|(chat, file)| {
        assert!(chat.is_denied(&server, &desk.post_to("/refunds")));
        let start = call(1, "start_command", json!({ "argv": ["flock", file, "sleep", "600"] }));
        let started = chat.post(&server, &[], &start).next();
        assert_eq!(started["result"]["isError"], false, "{started}");
        eventually(|| is_locked(file).then_some(()));
        started["result"]["structuredContent"]["job_id"].clone()
    });
    for tool in ["read_output", "stop_command"] {
        assert!(kept.ask(&server, &call(1, tool, json!({ "id": job }))).contains("no job or output has that id"));
    }
    let running = ended.post(&server, &[], &wait(1, FOR_EVER));

    assert_eq!(
        [server.end(&ended), server.end(&ended), ended.status(&server), kept.status(&server)],
        [204, 404, 401, 200]
    );
    assert!(was_cancelled(running));
    eventually(|| (!is_locked("tickets/1")).then_some(()));
    assert!(is_locked("tickets/2"));
    assert_eq!(["tokens", "conversations", "approvals"].map(|kind| desk.stored(kind).len()), [1, 2, 1]);

    assert!(desk.world.cli(&["conversation", "end", &kept.id, "--tenant", "ada"]).status.success());
    assert_eq!(kept.status(&server), 401);
    eventually(|| (!is_locked("tickets/2")).then_some(()));
}
