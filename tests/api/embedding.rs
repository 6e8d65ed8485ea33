//! What an agent service relies on: tenants, its own sink and secrets, cancellation and bounded load.

use std::io;
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use serde_json::{Value, json};
use toolmoat::{Call, Cancel, ErrorKind, FailureKind, Host, LimitKind, Policy, Status, Tenant};
use toolmoat_tests::{Checks, World, eventually};

use crate::process::{act, ops, policy};

const FILES: &str = "[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\nwrite = ['out/']\n";

/// A call that counts itself as started and then loops until it is cancelled.
fn spinner(started: &Arc<AtomicUsize>, cancel: &Cancel) -> Call {
    let started = started.clone();
    Call::new("process", json!({ "ops": [{ "op": "progress", "times": 1 }, { "op": "spin" }] }))
        .on_progress(move |_| _ = started.fetch_add(1, Ordering::SeqCst))
        .cancel_with(cancel)
}

fn write(host: &Host, path: &str) -> toolmoat::Outcome {
    host.call_blocking("write_file", json!({ "path": path, "content": "x" }))
}

#[test]
fn definitions_come_in_the_shapes_that_model_apis_take() {
    let world = World::new();
    let host = world.host(FILES);
    let tool = host.tools().iter().find(|tool| tool.name() == "read_file").unwrap();
    assert_eq!(tool.to_openai()["function"]["parameters"]["required"], json!(["path"]));
    assert_eq!(tool.to_anthropic()["input_schema"]["required"], json!(["path"]));
    assert!(tool.read_only() && !tool.open_world() && !tool.description().is_empty());
}

#[test]
fn each_tenant_has_its_own_workspace_and_its_name_in_the_log() {
    let world = World::new();
    let host = world.host(FILES);
    for name in ["ann", "bob"] {
        let file = world.put(&format!("../{name}/who.txt"), name);
        let tenant = host.tenant(Tenant::new(name).workspace(file.parent().unwrap())).unwrap();
        assert_eq!(tenant.call_blocking("read_file", json!({ "path": "who.txt" })).text(), name);
        tenant.call_blocking("read_file", json!({ "path": "../ws/notes.md" })).is(Status::Denied);
    }
    let logged: Vec<Value> = world.records("denied").iter().map(|record| record["tenant"].clone()).collect();
    assert_eq!(logged, ["ann", "bob"]);
}

#[test]
fn a_tenant_may_narrow_the_policy_and_never_widen_it() {
    let world = World::new();
    let host = world.host(FILES);
    let under = |text: String| {
        host.tenant(Tenant::new("ann").policy(Policy::from_toml(&format!("version = 1\n{text}"), &world.home).unwrap()))
    };
    let narrow = under(FILES.replace("out/", "out/ann/")).unwrap();
    write(&narrow, "out/a").is(Status::Denied);
    write(&narrow, "out/ann/a").is(Status::Ok);
    write(&host, "out/a").is(Status::Ok);
    for wider in [
        FILES.replace("out/", "."),
        format!("workspace.root = '.'\n{FILES}"),
        format!("limits.timeout = '1h'\n{FILES}"),
    ] {
        assert_eq!(under(wider).unwrap_err().kind(), ErrorKind::Ceiling);
    }
    assert!(narrow.tenant(Tenant::new("bob")).is_err());
    assert!(narrow.reload(Policy::from_file(world.write_policy(FILES)).unwrap()).is_err());
}

#[test]
fn a_deeper_root_does_not_widen_a_tenant_that_has_its_own_workspace() {
    let world = World::new();
    let host = world.host(FILES);
    let text = format!("version = 1\nworkspace.root = 'ws/out'\n{}", FILES.replace("out/", "."));
    let ann = || Tenant::new("ann").policy(Policy::from_toml(&text, &world.home).unwrap());
    write(&host.tenant(ann()).unwrap(), "a").is(Status::Ok);
    assert!(world.ws.join("out/a").exists());
    assert_eq!(host.tenant(ann().workspace(&world.outside)).unwrap_err().kind(), ErrorKind::Ceiling);
}

#[test]
fn secrets_come_from_the_embedder_and_stay_redacted_for_each_tenant() {
    let world = World::new();
    let declared = format!("[secrets]\ndesk = {{ env = 'TOOLMOAT_TEST_UNSET' }}\n{}", policy(""));
    let missing = world.try_host(&declared).unwrap_err();
    assert!(missing.kind() == ErrorKind::Secret && missing.to_string().contains("TOOLMOAT_TEST_UNSET"));

    let vault = |tenant: Option<&str>, name: &str| Ok(Some(format!("{name} of {}", tenant.unwrap_or("the service"))));
    let host = world.builder(&declared).unwrap().secrets(vault).build().unwrap();
    let echo = json!({ "op": "return", "texts": ["desk of the service, desk of ann, bob's own words"] });
    act(&host.tenant(Tenant::new("ann")).unwrap(), echo.clone())
        .lacks("of the service")
        .lacks("of ann")
        .says("bob's own");
    act(&host.tenant(Tenant::new("bob").secret("desk", "bob's own words")).unwrap(), echo)
        .lacks("bob's own")
        .says("of ann");
    assert_eq!(host.tenant(Tenant::new("bob").secret("dsek", "some value")).unwrap_err().kind(), ErrorKind::Secret);
}

#[test]
fn a_call_whose_record_cannot_be_written_neither_acts_nor_answers() {
    let world = World::new();
    let (broken, events) = (Arc::new(AtomicBool::new(false)), Arc::new(Mutex::new(Vec::new())));
    let (is_broken, seen) = (broken.clone(), events.clone());
    let sink = move |record: &str| {
        seen.lock().unwrap().push(record.parse::<Value>()?["event"].clone());
        if is_broken.load(Ordering::SeqCst) { Err(io::Error::other("disk full")) } else { Ok(()) }
    };
    let host = world.builder(FILES).unwrap().audit(sink).build().unwrap();
    write(&host, "out/a").is(Status::Ok);
    assert_eq!(*events.lock().unwrap(), ["effect", "call"]);

    broken.store(true, Ordering::SeqCst);
    assert!(write(&host, "out/b").is(Status::Error).says("audit log").hints[0].contains("disk full"));
    assert_eq!(std::fs::read_dir(world.ws.join("out")).unwrap().count(), 1);
    host.call_blocking("read_file", json!({ "path": "notes.md" })).is(Status::Error).lacks("plain notes");
}

#[test]
fn a_sink_can_use_the_runtime_in_an_asynchronous_call() {
    let sink = |_: &str| tokio::runtime::Handle::try_current().map(drop).map_err(io::Error::other);
    let world = World::new();
    let host = world.builder(FILES).unwrap().audit(sink).build().unwrap();
    futures::executor::block_on(host.call("read_file", json!({ "path": "notes.md" }))).says("plain notes");
}

#[tokio::test]
async fn a_call_leaves_the_executor_free_and_ends_when_its_future_is_dropped() {
    let (world, started) = (World::new(), Arc::default());
    let host = world.host(&policy("timeout = '10m'"));
    let (runner, call) = (host.clone(), spinner(&started, &Cancel::new()));
    let task = tokio::spawn(async move { runner.run(call).await });
    // This runtime has one thread, so it gets here only if the spinning call is elsewhere.
    while started.load(Ordering::SeqCst) == 0 {
        host.call("process", ops(json!({ "op": "count" }))).await.is(Status::Ok);
    }
    task.abort();
    assert!(task.await.is_err());
    assert!(eventually(|| world.records("call").iter().any(|record| record["status"] == "error")));
}

#[tokio::test(flavor = "multi_thread", worker_threads = 2)]
async fn a_tenant_whose_guests_spin_cannot_starve_another() {
    let (world, started, cancel) = (World::new(), Arc::default(), Cancel::new());
    let host = world.builder(&policy("timeout = '10m'")).unwrap().concurrency(4, 4).build().unwrap();
    let [greedy, modest] = ["greedy", "modest"].map(|name| host.tenant(Tenant::new(name)).unwrap());
    let mut calls = tokio::task::JoinSet::new();
    for _ in 0..10 {
        let (greedy, call) = (greedy.clone(), spinner(&started, &cancel));
        calls.spawn(async move { greedy.run(call).await });
    }
    // Two run and two wait.
    for _ in 0..6 {
        calls.join_next().await.unwrap().unwrap().limited(LimitKind::Busy);
    }
    assert!(eventually(|| started.load(Ordering::SeqCst) == 2));
    modest.call("process", ops(json!({ "op": "count" }))).await.is(Status::Ok);

    cancel.cancel();
    calls.join_all().await.iter().for_each(|outcome| _ = outcome.failed(FailureKind::Cancelled));
    act(&greedy, json!({ "op": "count" })).is(Status::Ok);
    assert_eq!(world.records("call").len(), 12);
}

#[test]
fn calls_beyond_those_that_may_run_wait_their_turn() {
    let world = World::new();
    let host = world.builder(&policy("")).unwrap().concurrency(1, 8).build().unwrap();
    std::thread::scope(|threads| {
        for _ in 0..8 {
            threads.spawn(|| _ = act(&host, json!({ "op": "sleep", "ms": 20 })).is(Status::Ok));
        }
    });
    assert_eq!(world.records("call").len(), 8);
}

#[test]
fn a_reload_changes_the_new_host_alone() {
    let world = World::new();
    let old = world.host(FILES);
    let new = old.reload(Policy::from_file(world.write_policy(&FILES.replace("'out/'", ""))).unwrap()).unwrap();
    write(&new, "out/a").is(Status::Denied);
    write(&old, "out/a").is(Status::Ok);
    let calls = world.records("call");
    assert_ne!(calls[0]["policy"], calls[1]["policy"]);
}
