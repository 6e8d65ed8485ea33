//! Jobs, long output and the kept home: what outlives a call, and for whom.

use std::time::Duration;

use serde_json::{Value, json};
use toolmoat::{Conversation, DenialKind, Host, LimitKind, Outcome, Status, Tenant};
use toolmoat_tests::{Checks, World, aws_key};

use super::{SHELL, bash, host, run};

const JOBS: &str = "[{ run = 'bash', subprocesses = true, background = true }, 'seq']";

fn start(host: &Host, script: &str) -> Outcome {
    host.call_blocking("start_command", json!({ "argv": ["bash", "-c", script] }))
}

fn read(host: &Host, id: &Value, mut more: Value) -> Outcome {
    more["id"] = id.clone();
    host.call_blocking("read_output", more)
}

/// The job's output, once it holds `words`.
#[track_caller]
fn output_with(host: &Host, id: &Value, words: &str) -> String {
    let mut texts =
        (0..3000).map(|_| read(host, id, json!({})).text()).inspect(|_| std::thread::sleep(Duration::from_millis(10)));
    texts.find(|text| text.contains(words)).unwrap_or_else(|| panic!("{:?}", read(host, id, json!({}))))
}

#[test]
fn a_job_serves_its_own_conversation_and_stops() {
    let world = World::new();
    let host = host(&world, JOBS, "");
    let [ours, theirs] = ["a", "b"].map(|name| host.conversation(Conversation::new(name)).unwrap());
    let serve = "import socket; s = socket.create_server(('127.0.0.1', 0)); print(s.getsockname()[1], 'up', flush=True)
while True: s.accept()[0].sendall(b'served')";
    let id = &start(&ours, &format!("exec /usr/bin/python3 -ISc \"{serve}\"")).data()["job_id"].clone();
    let fetch = format!("cat < /dev/tcp/127.0.0.1/{}", output_with(&ours, id, "up").split(' ').next().unwrap());
    assert_eq!([&ours, &theirs].map(|host| bash(host, &fetch).data()["stdout"].clone()), ["served", ""]);
    read(&theirs, id, json!({})).is(Status::Error);
    theirs.call_blocking("stop_command", json!({ "id": id })).is(Status::Error);

    assert_eq!(ours.call_blocking("stop_command", json!({ "id": id })).data()["exit_code"], 137);
    assert_eq!(bash(&ours, &fetch).data()["stdout"], "");
    read(&ours, id, json!({})).says("up\n[exit code 137]");
}

#[test]
fn only_a_rule_with_background_starts_a_job() {
    let world = World::new();
    let is_listed = |host: &Host| host.tools().iter().any(|tool| tool.name() == "start_command");
    let (with, without) = (host(&world, JOBS, ""), host(&world, SHELL, ""));
    assert_eq!([&with, &without].map(is_listed), [true, false]);
    with.call_blocking("start_command", json!({ "argv": ["seq", "1"] })).denied(DenialKind::NotGranted);
    with.call_blocking("start_command", json!({ "argv": ["bash"], "cwd": ".." })).denied(DenialKind::OutsideWorkspace);
    assert!(world.records("effect").is_empty());
    let started = start(&with, "echo -n done; exit 3");
    assert_eq!(output_with(&with, &started.data()["job_id"], "exit code"), "done\n[exit code 3]\n");
    assert_eq!(world.records("effect")[0]["call_id"], started.call_id);
}

#[test]
fn a_running_job_shows_redacted_output_and_refusals_and_never_a_file_that_is_hidden_later() {
    let world = World::new();
    world.put("out/key", format!("{}\n", aws_key()));
    let host = host(&world, JOBS, "");
    let script = "cat out/key; until [ -e out/go ]; do sleep 0.01; done; cat out/.env; echo on; sleep 60";
    let id = &start(&host, script).data()["job_id"].clone();
    output_with(&host, id, "[REDACTED");
    drop([world.put("out/.env", &world.canary), world.put("out/go", "")]);
    output_with(&host, id, "on\n");
    let text = output_with(&host, id, "refused this: \"out/.env\" is hidden");
    assert!(text.contains("still running"), "{text}");
    assert!(!text.contains(&world.canary), "{text}");
    assert_eq!(world.records("denied")[0]["target"], "out/.env");
}

#[test]
fn a_job_ends_with_its_timeout_its_conversation_and_its_host() {
    let world = World::new();
    let timed = host(&world, "[{ run = 'bash', background = true, timeout = '50ms' }]", "");
    output_with(&timed, &start(&timed, "while :; do :; done").data()["job_id"], "past its `timeout`");

    // The job holds a lock, which is free again once its processes are gone.
    let is_free = || std::fs::File::open(world.ws.join("notes.md")).unwrap().try_lock().is_ok();
    for ends_conversation in [true, false] {
        let host = host(&world, JOBS, "");
        let talk = host.conversation(Conversation::new("a")).unwrap();
        output_with(&talk, &start(&talk, "flock notes.md sh -c 'echo up; sleep 60'").data()["job_id"], "up\n");
        assert!(!is_free());
        if ends_conversation {
            host.end_conversation("a").unwrap();
        } else {
            drop((host, talk))
        }
        assert!((0..3000).inspect(|_| std::thread::sleep(Duration::from_millis(10))).any(|_| is_free()));
    }
}

#[test]
fn a_conversation_runs_a_bounded_number_of_jobs() {
    let world = World::new();
    let host = host(&world, JOBS, "");
    let ids: Vec<_> = (0..8).map(|_| start(&host, "exec sleep 60").data()["job_id"].clone()).collect();
    assert_eq!(start(&host, "true").limit, Some(LimitKind::Resources));
    host.call_blocking("stop_command", json!({ "id": ids[0] })).is(Status::Ok);
    start(&host, "true").is(Status::Ok);
}

#[test]
fn the_middle_of_a_cut_output_can_be_read_and_searched() {
    let world = World::new();
    let host = host(&world, "['seq']", "limits.output = '4KiB'");
    assert!(run(&host, &["seq", "10"]).data().get("output_id").is_none());
    let id = &run(&host, &["seq", "40000"]).data()["output_id"].clone();
    assert_eq!(read(&host, id, json!({ "pattern": "^20001$" })).text(), "20001:20001\n[exit code 0]\n");
    assert_eq!(
        read(&host, id, json!({ "offset": 900, "limit": 2 })).text(),
        "900\n901\n[exit code 0; go on from offset 902]\n"
    );
    assert!(!read(&host, id, json!({})).says("go on from").truncated);
    read(&host, id, json!({ "pattern": "(" })).is(Status::Error).says("`pattern`");
    read(&host.tenant(Tenant::new("other")).unwrap(), id, json!({})).is(Status::Error);
}

#[test]
fn a_calls_timeout_only_shortens() {
    let world = World::new();
    let host = host(&world, "[{ run = 'sleep', timeout = '300ms' }]", "");
    let sleep =
        |timeout: f64| host.call_blocking("run_command", json!({ "argv": ["sleep", "60"], "timeout": timeout }));
    sleep(0.05).is(Status::Limit).says("of 50ms");
    sleep(1e300).is(Status::Limit).says("of 300ms");
    sleep(-1.0).is(Status::Error);
}
