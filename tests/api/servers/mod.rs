//! Existing MCP servers behind the gate.

mod flow;
mod real;

use serde_json::{Value, json};
use toolmoat::tokens::{Terms, Tokens};
use toolmoat::{
    Builder, Call, Cancel, Conversation, DenialKind, ErrorKind, FailureKind, Host, LimitKind, Policy, Status, Tenant,
};
use toolmoat_core::conversation::LocalStore;
use toolmoat_tests::{Checks, World, aws_key, eventually};

fn builder(world: &World, policy: &str) -> Builder {
    world.builder(policy).unwrap().conversation_store(LocalStore::new(Some(world.home.join("state"))))
}

#[track_caller]
fn host(world: &World, keys: &str) -> Host {
    builder(world, &world.server_table(keys)).build().unwrap_or_else(|error| panic!("{error}"))
}

#[track_caller]
fn state(host: &Host) -> Value {
    host.call_blocking("state", json!({})).is(Status::Ok).text().parse().unwrap()
}

/// How many calls the caller's process has had, with this one.
#[track_caller]
fn calls(host: &Host) -> u64 {
    state(host)["calls"].as_u64().unwrap()
}

/// How many processes work in the workspace.
fn processes(world: &World) -> usize {
    let is_server = |dir: &std::path::Path| {
        std::fs::read(dir.join("cmdline")).is_ok_and(|line| line.ends_with(b"server.py\0"))
            && dir.join("cwd").read_link().is_ok_and(|cwd| cwd == world.ws)
    };
    std::fs::read_dir("/proc").unwrap().flatten().filter(|entry| is_server(&entry.path())).count()
}

#[test]
fn a_server_is_confined_checked_redacted_and_logged() {
    let (world, key) = (World::new(), aws_key());
    world.put("key.txt", &key);
    let host = host(&world, "env = { MODE = 'prod' }");
    let call = |tool, path: &str| host.call_blocking(tool, json!({ "path": path }));
    assert_eq!(call("peek", "notes.md").text(), "plain notes\n");
    call("peek", "key.txt").is(Status::Ok).lacks(&key);
    call("peek", "../ws-other/private.txt").lacks(&world.canary);
    // It appears after the server has started.
    world.put(".env", &world.canary);
    for _ in 0..2 {
        let refused = call("peek", ".env");
        refused.denied(DenialKind::Hidden).lacks(&world.canary);
        assert_eq!(world.records("denied").last().unwrap()["call_id"], refused.call_id);
    }
    call("put", "out/a").is(Status::Ok);
    call("put", "notes.md").denied(DenialKind::NotGranted);
    host.call_blocking("peek", json!({})).failed(FailureKind::InvalidArguments);
    let logged = host.call_blocking("log", json!({ "text": format!("key {key}") }));
    assert_eq!(logged.log, ["key [REDACTED:aws-access-key]"]);
    let state = state(&host);
    assert_eq!((&state["calls"], &state["env"]["MODE"]), (&json!(9), &json!("prod")));
    assert_eq!(world.records("call").len(), 10);
}

#[test]
fn a_server_s_refusals_past_those_that_are_logged_one_by_one_are_counted() {
    for (attempts, counted) in [(40, false), (45, true)] {
        let world = World::new();
        let table = world.server_table("");
        let attempt = format!("for n in range({attempts}):\n try: open(f'new{{n}}', 'w')\n except OSError: pass\n");
        world.put("server.py", attempt + include_str!("../../mcp/server.py"));
        builder(&world, &table).build().unwrap();
        let denied = world.records("denied");
        assert_eq!(denied.len(), 40 + usize::from(counted));
        assert_eq!(denied.last().unwrap()["reason"].as_str().unwrap().contains("refused 5 more times"), counted);
    }
}

#[test]
fn a_crash_a_flood_or_a_bad_line_costs_one_call() {
    let world = World::new();
    let host = host(&world, "");
    host.call_blocking("die", json!({})).failed(FailureKind::Crashed).says("code 7");
    assert_eq!(calls(&host), 1);
    let request = r#"{"jsonrpc":"2.0","id":1,"method":"ping"}"#.to_owned() + "\n";
    for line in ["x".repeat(100), "\n".to_owned(), request] {
        host.call_blocking("flood", json!({ "line": line })).limited(LimitKind::Output);
        assert_eq!(calls(&host), 1);
    }
    host.call_blocking("babble", json!({})).failed(FailureKind::InvalidResult);
    assert_eq!(calls(&host), 3, "a server that still answers keeps its state");
}

#[test]
fn a_hang_costs_one_call() {
    let world = World::new();
    let host = host(&world, "limits.timeout = '5s'");
    host.call_blocking("hang", json!({})).limited(LimitKind::Timeout);
    assert_eq!(calls(&host), 1);
}

#[test]
fn progress_and_cancellation_pass_through() {
    let (world, cancel) = (World::new(), Cancel::new());
    let host = host(&world, "");
    let call = Call::new("until_cancelled", json!({})).cancel_with(&cancel).on_progress(move |_| cancel.cancel());
    host.run_blocking(call).failed(FailureKind::Cancelled);
    let heard = || std::fs::read_to_string(world.ws.join("out/heard")).unwrap_or_default();
    assert!(eventually(|| heard() == "notifications/cancelled"));
    assert_eq!(calls(&host), 2);
}

#[test]
fn a_server_s_own_requests_get_nothing() {
    let world = World::new();
    let host = host(&world, "");
    let answer = |method| host.call_blocking("ask", json!({ "method": method })).text().parse::<Value>().unwrap();
    assert_eq!(answer("roots/list")["result"]["roots"], json!([]));
    assert!(answer("sampling/createMessage")["error"].is_object());
    let form = answer("elicitation/create");
    assert!(form["error"].is_object() || form["result"]["action"] == "decline", "{form}");
}

#[test]
fn a_process_is_shared_by_no_two_tenants_and_under_flow_by_no_two_conversations() {
    let world = World::new();
    let tenant = |host: &Host, id| host.tenant(Tenant::new(id)).unwrap();
    let chat = |host: &Host, name| host.conversation(Conversation::new(name)).unwrap();
    let plain = host(&world, "");
    assert_eq!(["a", "b", "a"].map(|id| calls(&tenant(&plain, id))), [1, 1, 2]);
    assert_eq!(["a", "b"].map(|name| calls(&chat(&plain, name))), [1, 2]);

    let flow = host(&world, "calls = [{ name = 'state', when_tainted = 'allow' }]\n[flow]");
    assert_eq!(["a", "b", "a"].map(|name| calls(&chat(&flow, name))), [1, 1, 2]);
    flow.end_conversation("a").unwrap();
    assert_eq!(["a", "b"].map(|name| calls(&chat(&flow, name))), [1, 2]);
}

#[test]
fn the_process_that_was_idle_longest_makes_room() {
    let world = World::new();
    let host = host(&world, "");
    let calls_of = |tenant: usize| calls(&host.tenant(Tenant::new(tenant.to_string())).unwrap());
    (0..64).for_each(|tenant| assert_eq!(calls_of(tenant), 1));
    assert_eq!([0, 64, 0, 1].map(calls_of), [2, 1, 3, 1]);
    assert!(eventually(|| processes(&world) == 64));
}

#[test]
fn a_call_waits_for_its_turn_at_a_process_and_outlives_the_crash_before_it() {
    let world = World::new();
    let host = host(&world, "");
    let outcomes = std::thread::scope(|scope| {
        let host = &host;
        let threads = ["nothing", "die", "nothing", "nothing"]
            .map(|tool| scope.spawn(move || host.call_blocking(tool, json!({}))));
        threads.map(|thread| thread.join().unwrap().status)
    });
    assert_eq!(outcomes, [Status::Ok, Status::Error, Status::Ok, Status::Ok]);
}

#[test]
fn calls_that_wait_for_a_hung_server_leave_the_running_places_to_other_tools() {
    let (world, cancel) = (World::new(), Cancel::new());
    let policy = world.server_table("limits.timeout = '10m'\n[tools.files]\ncomponent = 'builtin:files'\nread = ['.']");
    let host = builder(&world, &policy).concurrency(2, 8).build().unwrap();
    std::thread::scope(|scope| {
        for _ in 0..3 {
            scope.spawn(|| host.run_blocking(Call::new("hang", json!({})).cancel_with(&cancel)));
        }
        let all_began =
            eventually(|| world.records("effect").iter().filter(|it| it["capability"] == "call").count() == 3);
        let read = host.call_blocking("read_file", json!({ "path": "notes.md" }));
        cancel.cancel();
        assert!(all_began);
        read.is(Status::Ok);
    });
}

#[test]
fn a_tenant_s_process_ends_with_its_secret_or_on_request() {
    let world = World::new();
    world.put("../token", "the host's value");
    let host = host(&world, "[secrets]\nmail = { file = 'token' }");
    let tenant = |value| host.tenant(Tenant::new("a").secret("mail", value)).unwrap();
    assert_eq!(["first value", "first value", "second value"].map(|value| calls(&tenant(value))), [1, 2, 1]);
    assert!(eventually(|| processes(&world) == 1));
    tenant("second value").stop_servers();
    assert!(eventually(|| processes(&world) == 0));
}

#[test]
fn tokens_of_one_tenant_with_different_secrets_each_keep_their_process() {
    let world = World::new();
    world.put("../token", "the host's value");
    let tokens = Tokens::new(host(&world, "[secrets]\nmail = { file = 'token' }"), 8);
    let [first, second] = ["first value", "second value"].map(|value| {
        let terms = Terms { tenant: "a".into(), workspace: None, secrets: [("mail".into(), value.into())].into() };
        let issued = tokens.issue(terms, &[].into(), std::time::Duration::from_secs(600)).unwrap();
        tokens.host(&tokens.redeem(&issued.token).unwrap().unwrap()).unwrap()
    });
    assert_eq!([&first, &second, &first, &second].map(calls), [1, 1, 2, 2]);
}

#[test]
fn a_server_runs_from_its_first_call_until_its_host_is_dropped() {
    let world = World::new();
    let old = host(&world, "");
    assert_eq!(processes(&world), 0);
    calls(&old);
    let new = old.reload(Policy::from_file(world.home.join("toolmoat.toml")).unwrap()).unwrap();
    assert_eq!((calls(&new), processes(&world)), (1, 2));
    drop(old);
    assert!(eventually(|| processes(&world) == 1));
    drop(new);
    assert!(eventually(|| processes(&world) == 0));
}

#[test]
fn a_server_that_does_not_start_fails_the_load_with_its_last_words() {
    let world = World::new();
    let table = world.server_table("");
    world.put("server.py", "import absent_module");
    let error = builder(&world, &table).build().unwrap_err();
    assert_eq!(error.kind(), ErrorKind::Component);
    assert!(error.to_string().contains("absent_module"), "{error}");
}
