//! The audit log through its public interface, on real files.

mod reading;
mod writing;

use std::fs;
use std::io::Write;
use std::path::{Path, PathBuf};
use std::time::{Duration, UNIX_EPOCH};

use tempfile::TempDir;
use toolmoat_audit::read::{self, Anchors, Verdict};
use toolmoat_audit::{Error, Event, Log, Record};
use toolmoat_redact::Redactor;

fn scratch() -> (TempDir, PathBuf) {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().canonicalize().unwrap().join("audit.jsonl");
    (dir, path)
}

/// Logs a denial of `target`, `second` seconds into 1970.
fn deny(log: &Log, second: u64, tool: &str, target: &str) -> Result<(), Error> {
    let [tool, target, reason] = [tool, target, "no"].map(|text| Redactor::builtin().redact(text));
    let event = Event::Denied {
        capability: "workspace",
        kind: Some("hidden"),
        target: &target,
        reason: &reason,
        grant: "files",
        fix: None,
        policy_file: None,
    };
    log.append(&Record {
        time: UNIX_EPOCH + Duration::from_secs(second),
        call_id: "1",
        tool: &tool,
        tenant: None,
        conversation: None,
        event,
    })
}

/// Logs `count` denials whose targets are their numbers.
fn fill(path: &Path, rotate: Option<u64>, count: u64) -> Log {
    let log = Log::open(path, rotate).unwrap();
    (0..count).for_each(|number| deny(&log, number, "read_file", &number.to_string()).unwrap());
    log
}

fn add_bytes(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::OpenOptions::new().append(true).open(path).unwrap().write_all(bytes.as_ref()).unwrap();
}

fn verify(path: &Path) -> Verdict {
    read::verify(path, Anchors::default()).unwrap()
}

#[track_caller]
fn assert_whole(path: &Path, records: u64) {
    let verdict = verify(path);
    assert!(verdict.broken.is_none() && verdict.records == records, "{verdict:?}");
}
