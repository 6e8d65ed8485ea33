//! The audit log: one append, appends from several threads, and reading a large log back.
//!
//! `TOOLMOAT_RECORDS` sets the size of that log. A million records take about 330 MB in the temporary directory.

use std::path::Path;
use std::time::{Duration, Instant, SystemTime};
use std::{env, fs, thread};

use serde_json::json;
use toolmoat_audit::read::{self, Anchors, Filter};
use toolmoat_audit::{Event, Log, Record};
use toolmoat_redact::Redactor;

use crate::measure::Timing;

pub fn run() {
    let dir = tempfile::tempdir().unwrap();
    appends(&dir.path().join("appends.jsonl"));
    let records = env::var("TOOLMOAT_RECORDS").map_or(1_000_000, |count| count.parse().unwrap());
    let path = dir.path().join("large.jsonl");
    fill(&path, records);
    read_back("verify", records, || read::verify(&path, Anchors::default()).unwrap().records);
    read_back("summary", records, || read::summarize(&path, &Filter::default(), 20).unwrap().records);
}

fn appends(path: &Path) {
    let (log, redactor) = (Log::open(path, None).unwrap(), Redactor::builtin());
    let (tool, arguments) = (redactor.redact("read_file"), redactor.redact_json(json!({ "path": "src/main.rs" })));
    let (digest, duration) = (&"0".repeat(64), Duration::from_micros(90));
    let (status, redactions, truncated) = ("ok", 0, false);
    let event = Event::Call {
        status,
        arguments: Some(&arguments),
        reads: None,
        duration,
        component: digest,
        policy: digest,
        redactions,
        truncated,
    };
    let append = || {
        log.append(&Record {
            time: SystemTime::now(),
            call_id: "1",
            tool: &tool,
            tenant: None,
            conversation: None,
            event,
        })
        .unwrap()
    };
    Timing::of(20_000, append).print("append a call record");
    for threads in [1, 2, 8] {
        let started = Instant::now();
        thread::scope(|scope| {
            (0..threads).for_each(|_| drop(scope.spawn(|| (0..40_000 / threads).for_each(|_| append()))))
        });
        println!(
            "{:<56} {:>10.0} records/s",
            format!("append, threads: {threads}"),
            40_000.0 / started.elapsed().as_secs_f64()
        );
    }
}

/// Denials with a different target each, ten a second: the most that a reader has to remember.
fn fill(path: &Path, records: u64) {
    let (log, redactor, start) = (Log::open(path, Some(256 << 20)).unwrap(), Redactor::builtin(), SystemTime::now());
    let (tool, reason) = (redactor.redact("read_file"), redactor.redact("it is not granted to this tool"));
    for number in 0..records {
        let target = redactor.redact(format!("customers/{number}.csv"));
        let event = Event::Denied {
            capability: "workspace",
            kind: None,
            target: &target,
            reason: &reason,
            grant: "files",
            fix: None,
            policy_file: None,
        };
        let time = start + Duration::from_millis(number * 100);
        log.append(&Record { time, call_id: "0123456789abcdef", tool: &tool, tenant: None, conversation: None, event })
            .unwrap();
    }
}

fn read_back(label: &str, records: u64, read: impl FnOnce() -> u64) {
    // Linux resets the peak of resident memory on this write.
    let is_reset = fs::write("/proc/self/clear_refs", "5").is_ok();
    let started = Instant::now();
    assert_eq!(read(), records);
    let status = fs::read_to_string("/proc/self/status").unwrap_or_default();
    let peak =
        status.lines().find_map(|line| line.strip_prefix("VmHWM:")).filter(|_| is_reset).map_or("unknown", str::trim);
    println!("{:<56} {:>10.1?}   peak memory {peak}", format!("{label}, {records} records"), started.elapsed());
}
