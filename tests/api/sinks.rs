//! An embedder's audit sink: asynchronous, beside the file, deep, slow or broken.

use std::hint::black_box;
use std::io;
use std::sync::{Arc, Mutex, RwLock};
use std::time::Duration;

use serde_json::{Value, json};
use toolmoat::{Builder, Call, Cancel, FailureKind, Host, LimitKind, Outcome, Status};
use toolmoat_tests::{Checks, World, eventually};

use crate::process::{act, policy};

fn files(world: &World, timeout: &str) -> Builder {
    let table = "[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\nwrite = ['out/']";
    world.builder(&format!("{table}\nlimits.timeout = '{timeout}'")).unwrap()
}

fn writing(path: &str) -> Call {
    Call::new("write_file", json!({ "path": path, "content": "x" }))
}

fn write(host: &Host, path: &str) -> Outcome {
    host.run_blocking(writing(path))
}

fn written(world: &World) -> usize {
    std::fs::read_dir(world.ws.join("out")).unwrap().count()
}

#[tokio::test]
async fn an_asynchronous_sink_has_each_record_before_the_call_goes_on() {
    let (world, events) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let (seen, file) = (events.clone(), world.ws.join("out/a"));
    let sink = move |record: String| {
        let (seen, file) = (seen.clone(), file.clone());
        async move {
            tokio::time::sleep(Duration::from_millis(20)).await;
            seen.lock().unwrap().push((record.parse::<Value>()?["event"].clone(), file.exists()));
            if record.contains("out/b") { Err(io::Error::other("queue full")) } else { Ok(()) }
        }
    };
    let host = files(&world, "1m").audit_async(sink).build().unwrap();
    host.run(writing("out/a")).await.is(Status::Ok);
    assert_eq!(*events.lock().unwrap(), [(json!("effect"), false), (json!("call"), true)]);
    assert!(write(&host, "out/b").failed(FailureKind::AuditFailed).hints[0].contains("queue full"));
    assert_eq!((written(&world), world.audit.exists()), (1, false));
}

#[test]
fn a_sink_beside_the_file_gets_the_same_records_and_both_must_take_them() {
    let (world, records) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let seen = records.clone();
    let sink = move |record: &str| {
        seen.lock().unwrap().push(record.parse::<Value>()?);
        if record.contains("out/b") { Err(io::Error::other("down")) } else { Ok(()) }
    };
    let host = files(&world, "1m").keep_audit_file().audit(sink).build().unwrap();
    write(&host, "out/a").is(Status::Ok);
    write(&host, "notes.md").is(Status::Denied);
    write(&host, "out/b").failed(FailureKind::AuditFailed);
    let unchained = |line: &str| {
        let mut record: Value = line.parse().unwrap();
        assert!(record.as_object_mut().unwrap().shift_remove("prev").is_some());
        record
    };
    let in_file = Vec::from_iter(std::fs::read_to_string(&world.audit).unwrap().lines().map(unchained));
    assert_eq!((in_file.len(), &in_file), (6, &*records.lock().unwrap()));

    std::fs::remove_file(&world.audit).unwrap();
    std::fs::create_dir(&world.audit).unwrap();
    write(&host, "out/c").failed(FailureKind::AuditFailed);
    assert_eq!(written(&world), 1);
}

#[test]
fn a_sink_may_use_a_deep_stack_and_its_panic_costs_one_call() {
    fn descend(frames: usize) -> u8 {
        let frame = [1; 64 << 10];
        if frames == 0 { 0 } else { descend(frames - 1) | black_box(&frame)[frames] }
    }
    let sink = |record: &str| {
        assert!(descend(64) == 1 && !record.contains("out/b"));
        Ok(())
    };
    let world = World::new();
    let host = files(&world, "1m").audit(sink).build().unwrap();
    assert!(write(&host, "out/b").failed(FailureKind::AuditFailed).hints[0].contains("panicked"));
    write(&host, "out/a").is(Status::Ok);
    assert_eq!(written(&world), 1);
}

#[test]
fn a_sink_that_hangs_fails_the_call_at_its_deadline() {
    let (world, lock) = (World::new(), Arc::new(RwLock::new(())));
    let (wanted, held) = (lock.clone(), lock.write().unwrap());
    let blocking = files(&world, "1s")
        .audit(move |_: &str| wanted.read().map(drop).map_err(|_| io::Error::other("poisoned")))
        .build()
        .unwrap();
    let pending = files(&world, "1s").audit_async(|_: String| std::future::pending()).build().unwrap();
    for host in [&blocking, &pending] {
        let hints = write(host, "out/a").failed(FailureKind::AuditFailed).hints.clone();
        assert!(matches!(&hints[..], [only] if only.contains("had not taken a record")), "{hints:?}");
    }
    let read = blocking.call_blocking("read_file", json!({ "path": "notes.md" }));
    read.failed(FailureKind::AuditFailed).lacks("plain notes");
    drop(held);
    assert!(eventually(|| write(&blocking, "out/b").status == Status::Ok));
    assert_eq!(written(&world), 1, "a record that arrives late lets nothing happen");
}

#[test]
fn a_call_that_is_cancelled_while_its_sink_works_does_not_act() {
    let (world, cancel) = (World::new(), Cancel::new());
    let switch = cancel.clone();
    let sink = move |_: &str| {
        switch.cancel();
        Ok(())
    };
    let host = files(&world, "1m").audit(sink).build().unwrap();
    host.run_blocking(writing("out/a").cancel_with(&cancel)).failed(FailureKind::Cancelled);
    assert_eq!(written(&world), 0);
}

#[test]
fn a_call_that_ran_out_of_time_is_still_recorded() {
    let (world, statuses) = (World::new(), Arc::new(Mutex::new(Vec::new())));
    let seen = statuses.clone();
    let sink = move |record: &str| {
        std::thread::sleep(Duration::from_millis(50));
        seen.lock().unwrap().push(record.parse::<Value>()?["status"].clone());
        Ok(())
    };
    let host = world.builder(&policy("timeout = '50ms'")).unwrap().audit(sink).build().unwrap();
    act(&host, json!({ "op": "spin" })).limited(LimitKind::Timeout);
    assert_eq!(*statuses.lock().unwrap(), ["limit"]);
}
