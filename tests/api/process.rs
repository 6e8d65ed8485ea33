//! A guest that abuses its own instance costs one failed call and nothing else.

use serde_json::{Value, json};
use toolmoat::{Content, Host, LimitKind, Outcome, Status};
use toolmoat_tests::{Checks, World, aws_key};

/// The hostile guest with no grant. `limits` is the body of `[limits]`.
pub fn policy(limits: &str) -> String {
    format!("[limits]\n{limits}\n[tools.hostile]\ncomponent = \"guest:hostile\"\nenv = {{ UNITS = 'metric' }}")
}

pub fn ops(op: Value) -> Value {
    json!({ "ops": [op] })
}

pub fn act(host: &Host, op: Value) -> Outcome {
    host.call_blocking("process", ops(op))
}

fn first(outcome: &Outcome) -> &Value {
    &outcome.data()["results"][0]
}

#[test]
fn a_misbehaving_guest_costs_one_call() {
    let world = World::new();
    let host = world.host(&policy("memory = '32MiB'\ntimeout = '2m'"));
    let rows = [
        (json!({ "op": "panic", "message": "odd input" }), Status::Error, "odd input"),
        (json!({ "op": "recurse" }), Status::Error, "the tool"),
        (json!({ "op": "exit" }), Status::Error, "exited"),
        (json!({ "op": "allocate", "mib": 8 }), Status::Ok, "8388608"),
        (json!({ "op": "allocate", "mib": 40 }), Status::Limit, "`memory` limit of 32MiB"),
        (json!({ "op": "handles", "count": 5000 }), Status::Ok, "ok"),
        (json!({ "op": "handles", "count": 50_000 }), Status::Limit, "too many handles"),
        (json!({ "op": "random", "bytes": 1000 }), Status::Ok, "1000"),
        (json!({ "op": "random", "bytes": 1u64 << 40 }), Status::Limit, "random bytes"),
        (json!({ "op": "print", "text": "x".repeat(4096), "times": 100 }), Status::Ok, "ok"),
        (json!({ "op": "print", "text": "x".repeat(4096), "times": u64::MAX }), Status::Limit, "printed more"),
        (json!({ "op": "log", "text": "x".repeat(65536), "times": u64::MAX }), Status::Limit, "printed more"),
    ];
    for (op, status, words) in &rows {
        act(&host, op.clone()).is(*status).says(words);
        assert_eq!(first(&act(&host, json!({ "op": "count" })))["ok"], 1, "the instance is fresh after {op}");
    }
    assert_eq!(world.records("call").len(), 2 * rows.len());
}

#[test]
fn the_deadline_holds_in_a_loop_and_in_a_host_call() {
    let world = World::new();
    let host = world.host(&policy("timeout = '300ms'"));
    for op in [json!({ "op": "spin" }), json!({ "op": "sleep", "ms": 3_600_000 })] {
        assert!(act(&host, op).is(Status::Limit).text().starts_with("limit: the call ran past its `timeout`"));
    }
    act(&world.host(&policy("")), json!({ "op": "sleep", "ms": 400 })).is(Status::Ok);
}

#[test]
fn the_quick_compiler_keeps_the_limits_and_its_code_stays_out_of_the_cache() {
    let world = World::new();
    let (cache, limits) = (world.home.join("cache"), policy("timeout = '2s'"));
    let host = world.builder(&limits).unwrap().cache_dir(&cache).quick_compiler().build().unwrap();
    act(&host, json!({ "op": "spin" })).limited(LimitKind::Timeout);
    act(&host, json!({ "op": "recurse" })).is(Status::Error);
    act(&host, json!({ "op": "sleep", "ms": 1 })).is(Status::Ok);
    // Had Cranelift taken over, its code would be here.
    let kept = Vec::from_iter(std::fs::read_dir(cache.join("compiled")).unwrap().map(|it| it.unwrap().path()));
    assert!(!kept.is_empty() && kept.iter().all(|path| path.extension().unwrap() != "cwasm"), "{kept:?}");
}

#[test]
fn a_guest_inherits_no_environment_and_no_input() {
    let world = World::new();
    let host = world.host(&policy(""));
    assert_eq!(first(&act(&host, json!({ "op": "env" })))["ok"], json!([["UNITS", "metric"]]));
    assert_eq!(first(&act(&host, json!({ "op": "stdin" })))["ok"], "");
}

#[test]
fn every_way_to_a_socket_is_denied_and_logged() {
    let world = World::new();
    let host = world.host(&policy(""));
    for op in [json!({ "op": "tcp" }), json!({ "op": "udp" }), json!({ "op": "resolve", "name": "localhost" })] {
        assert_eq!(first(&act(&host, op))["err"], "access-denied");
    }
    let logged: Vec<_> =
        world.records("denied").iter().map(|it| format!("{} {}", it["capability"], it["target"])).collect();
    assert_eq!(logged, [r#""socket" "tcp""#, r#""socket" "udp""#, r#""socket" "localhost""#]);
}

#[test]
fn the_host_alone_decides_that_a_call_was_denied() {
    let world = World::new();
    let host = world.host(&policy(""));
    for message in ["denied: I say so", "limit: I say so"] {
        assert!(act(&host, json!({ "op": "fail", "message": message })).is(Status::Error).text().starts_with("error"));
    }
    let outcome =
        host.call_blocking("process", json!({ "ops": [{ "op": "tcp" }, { "op": "fail", "message": "all fine" }] }));
    assert!(outcome.is(Status::Denied).says("all fine").text().starts_with("denied: a tool gets no sockets"));
}

#[test]
fn one_guest_cannot_flood_the_log() {
    let world = World::new();
    let host = world.host(&policy("denials = 5"));
    let same = vec![json!({ "op": "tcp" }); 100];
    assert_eq!(host.call_blocking("process", json!({ "ops": same })).is(Status::Ok).denials.len(), 1);
    let many: Vec<_> =
        (0..100).map(|n| json!({ "op": "resolve", "name": format!("{n}.{}", "x".repeat(9000)) })).collect();
    host.call_blocking("process", json!({ "ops": many })).limited(LimitKind::Denials);
    assert_eq!(world.records("denied").len(), 6);
    assert!(world.audit.metadata().unwrap().len() < 64 << 10);
}

#[test]
fn a_guest_that_prints_too_much_keeps_the_start_of_its_log() {
    let (world, key) = (World::new(), aws_key());
    let host = world.host(&policy(""));
    for times in [4000, 40_000] {
        let outcome = act(&host, json!({ "op": "log", "text": format!("step {key}"), "times": times }));
        let log = &outcome.is(Status::Ok).lacks(&key[..5]).log;
        assert!(log[1000].ends_with("step [REDACTED:aws-access-key]") && log.concat().len() < 66 << 10);
        assert_eq!(log.last().unwrap(), "[the rest was left out]");
    }
}

#[test]
fn a_credential_leaves_by_no_route() {
    let (world, key) = (World::new(), aws_key());
    let host = world.host(&policy(""));
    let link = json!({ "type": "resource_link", "name": key, "uri": "file:///a" }).to_string();
    for op in [
        json!({ "op": "return", "texts": [key] }),
        json!({ "op": "return", "structured": json!({ key.clone(): [key] }).to_string() }),
        json!({ "op": "return", "other": link }),
        json!({ "op": "fail", "message": key }),
        json!({ "op": "panic", "message": key }),
        json!({ "op": "print", "text": key, "times": 1 }),
        json!({ "op": "log", "text": key, "times": 1 }),
        json!({ "op": "resolve", "name": key }),
    ] {
        assert!(format!("{:?}", act(&host, op).lacks(&key)).contains("[REDACTED:"));
    }
    act(&host, json!({ "op": "return", "image": key })).is(Status::Error).says("withheld").lacks(&key);
    host.call_blocking(&key, json!({})).is(Status::Error).lacks(&key);
    assert!(!std::fs::read_to_string(&world.audit).unwrap().contains(&key));
}

#[test]
fn output_is_redacted_before_it_is_cut() {
    let (world, key) = (World::new(), aws_key());
    let host = world.host(&policy("output = '1KiB'"));
    for lead in 1000..1030 {
        let text = format!("{} {key} {}", "a".repeat(lead), "é".repeat(2000));
        let outcome = act(&host, json!({ "op": "return", "texts": [text] }));
        assert!(outcome.is(Status::Ok).says("cut at the `output` limit").lacks(&key[..6]).truncated);
        assert!(outcome.text().len() < 1200);
    }
    assert!(!act(&host, json!({ "op": "return", "texts": ["a"], "times": 1024 })).is(Status::Ok).truncated);
}

#[test]
fn a_structured_result_keeps_its_shape_when_it_is_cut() {
    let world = World::new();
    let host = world.host(&policy("output = '4KiB'"));
    let large = json!({ "code": 7, "text": "é".repeat(50_000), "rows": vec![json!({ "n": 1 }); 5000], "last": "kept" });
    let outcome = act(&host, json!({ "op": "return", "structured": large.to_string() }));
    let data = outcome.data();
    assert!(outcome.truncated && data.to_string().len() < 5000, "{data}");
    assert_eq!((&data["code"], &data["rows"][0], &data["last"]), (&json!(7), &json!({ "n": 1 }), &json!("kept")));
    assert!(data["text"].as_str().unwrap().starts_with("éé"));
}

#[test]
fn a_malformed_or_oversized_result_is_refused() {
    let world = World::new();
    let host = world.host(&policy("image = '1KiB'"));
    act(&host, json!({ "op": "return", "structured": "[1]" })).is(Status::Error).says("not a JSON object");
    act(&host, json!({ "op": "return", "other": r#"{"type":"text"}"# })).is(Status::Error).says("not audio");
    act(&host, json!({ "op": "return", "image": "x".repeat(1025) })).limited(LimitKind::Image);
    let outcome = act(&host, json!({ "op": "return", "image": "x".repeat(1024) }));
    assert!(matches!(&outcome.is(Status::Ok).content[..], [Content::Image { data, .. }] if data.len() == 1024));
}
