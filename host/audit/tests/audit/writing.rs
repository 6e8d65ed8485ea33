//! What the writer promises: a whole chain, bounded records and a private file.

use std::os::unix::fs::{PermissionsExt, symlink};
use std::path::Path;
use std::process::{Child, Command, Stdio};
use std::time::{Duration, SystemTime};
use std::{env, fs, thread};

use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use toolmoat_audit::read::{Fault, Filter, summarize};
use toolmoat_audit::{Event, Log, Record, archive_dir};
use toolmoat_redact::Redactor;

use crate::{add_bytes, assert_whole, deny, fill, scratch, verify};

#[test]
fn each_record_holds_the_hash_of_the_line_before_it() {
    let (_dir, path) = scratch();
    fill(&path, None, 2);
    fill(&path, None, 1);
    let mut prev = "0".repeat(64);
    for (line, target) in fs::read_to_string(&path).unwrap().lines().zip(["0", "1", "0"]) {
        let expected = json!({
            "v": 1, "time": format!("1970-01-01T00:00:0{target}.000000Z"), "event": "denied", "call_id": "1",
            "tool": "read_file", "capability": "workspace", "kind": "hidden", "target": target, "reason": "no",
            "grant": "files", "prev": prev,
        });
        assert_eq!(line.parse::<Value>().unwrap(), expected);
        prev = hex::encode(Sha256::digest(line));
    }
    assert_eq!(verify(&path).head.to_string(), prev);
}

#[test]
fn a_record_is_one_bounded_line_whatever_a_caller_sends() {
    let redactor = Redactor::builtin();
    let hostile = "\"\\\n\r\0\x1b[2J\u{85}\u{2028}\u{202e}é😀";
    let deep = (0..100).fold(json!(1), |inner, _| json!([{ hostile.repeat(100): inner }]));
    let wide: serde_json::Map<_, _> = (0..2000).map(|n| (n.to_string(), json!(hostile))).collect();
    let tool = redactor.redact(hostile.repeat(1000));
    for (value, is_whole) in [
        (json!({ "a": [hostile, 1.5, null] }), true),
        (deep, false),
        (json!(wide), false),
        (json!(tool.as_str()), false),
    ] {
        let (arguments, duration) = (&redactor.redact_json(value.clone()), Duration::MAX);
        let event = Event::Call {
            status: "ok",
            arguments: Some(arguments),
            reads: None,
            duration,
            component: "",
            policy: "",
            redactions: 0,
            truncated: false,
        };
        let line = Record {
            time: SystemTime::now(),
            call_id: "1",
            tool: &tool,
            tenant: Some(&tool),
            conversation: Some(&tool),
            event,
        }
        .to_json();
        assert!(line.len() < 8500 && !line.contains(['\n', '\r', '\x1b', '\u{85}', '\u{2028}', '\u{202e}']), "{line}");
        let record: Value = line.parse().unwrap();
        assert_eq!(record["arguments"] == value, is_whole);
        assert!(record["tool"].as_str().unwrap().ends_with(" more bytes]"));
    }
}

#[test]
fn a_call_lists_its_reads_up_to_a_limit_and_may_leave_out_its_arguments() {
    let tool = Redactor::builtin().redact("src/main.rs");
    for (count, is_whole) in [(0, true), (3, true), (50_000, false)] {
        let (reads, duration) = (vec![tool.clone(); count], Duration::ZERO);
        let (status, reads, component, policy) = ("ok", Some(&reads[..]), "", "");
        let event = Event::Call {
            status,
            arguments: None,
            reads,
            duration,
            component,
            policy,
            redactions: 0,
            truncated: false,
        };
        let record =
            Record { time: SystemTime::now(), call_id: "1", tool: &tool, tenant: None, conversation: None, event };
        let record: Value = record.to_json().parse().unwrap();
        let (listed, left_out) = (record["reads"].as_array().unwrap().len(), record["reads_left_out"].as_u64());
        assert_eq!((listed + left_out.unwrap_or(0) as usize, left_out.is_none()), (count, is_whole));
        assert_eq!(record.get("arguments"), None);
    }
}

#[test]
fn labels_and_approvals_are_chained_and_counted_by_conversation() {
    let (_dir, path) = scratch();
    let log = fill(&path, None, 1);
    let [tool, name, target] = ["fetch", "ticket-7", "inbox/a"].map(|text| Redactor::builtin().redact(text));
    for event in [
        Event::Label { label: "untrusted", target: &target },
        Event::Approval { id: "a1", decision: "approved", channel: "terminal" },
        Event::Effect { capability: "http", target: &target, rule: &target, layers: &[] },
    ] {
        let (time, conversation) = (SystemTime::now(), Some(&name));
        log.append(&Record { time, call_id: "2", tool: &tool, tenant: None, conversation, event }).unwrap();
    }
    assert_whole(&path, 4);
    let filter = Filter { conversation: vec!["ticket-7".into()], ..Filter::default() };
    let summary = json!(summarize(&path, &filter, 5).unwrap());
    assert_eq!([&summary["labels"], &summary["approvals"]], [&json!({ "untrusted": 1 }), &json!({ "approved": 1 })]);
    let row = json!({ "name": "ticket-7", "calls": 0, "denials": 0, "effects": 1 });
    assert_eq!((&summary["records"], &summary["conversations"]["rows"]), (&json!(3), &json!([row])));
}

#[test]
fn the_log_and_its_directories_are_private() {
    let (dir, _) = scratch();
    let path = dir.path().join("new/audit.jsonl");
    fill(&path, Some(1), 2);
    let mode = |path: &Path| fs::metadata(path).unwrap().permissions().mode() & 0o777;
    let archive = archive_dir(&path);
    assert_eq!(
        [&path, &archive.join("000001.jsonl"), &archive, path.parent().unwrap()].map(mode),
        [0o600, 0o600, 0o700, 0o700]
    );
}

#[test]
fn threads_share_one_chain() {
    let (_dir, path) = scratch();
    let log = Log::open(&path, Some(20_000)).unwrap();
    thread::scope(|scope| {
        for _ in 0..8 {
            scope.spawn(|| (0..250).for_each(|second| deny(&log, second, "tool", "target").unwrap()));
        }
    });
    assert_whole(&path, 2000);
}

/// Runs the test `name` again in a process of its own, where [`as_writer`] takes over.
fn spawn_writer(name: &str, path: &Path, count: u64) -> Child {
    let mut command = Command::new(env::current_exe().unwrap());
    command.args(["--exact", &format!("writing::{name}")]).stdout(Stdio::null());
    command.env("WRITER_LOG", path).env("WRITER_COUNT", count.to_string()).spawn().unwrap()
}

fn as_writer() -> Option<Log> {
    Some(fill(env::var_os("WRITER_LOG")?.as_ref(), Some(10_000), env::var("WRITER_COUNT").ok()?.parse().ok()?))
}

#[test]
fn processes_share_one_chain_across_rotation() {
    if as_writer().is_some() {
        return;
    }
    let (_dir, path) = scratch();
    fill(&path, None, 1);
    let writers: Vec<_> =
        (0..4).map(|_| spawn_writer("processes_share_one_chain_across_rotation", &path, 500)).collect();
    for mut writer in writers {
        // A reader that runs meanwhile must not take a rotation for a gap.
        let verdict = verify(&path);
        assert!(writer.wait().unwrap().success() && verdict.broken.is_none(), "{verdict:?}");
    }
    assert_whole(&path, 2001);
    assert!(fs::read_dir(archive_dir(&path)).unwrap().count() > 30);
}

#[test]
fn a_killed_writer_leaves_the_chain_whole_and_the_lock_free() {
    if as_writer().is_some() {
        return;
    }
    let (_dir, path) = scratch();
    let log = fill(&path, Some(10_000), 1);
    for _ in 0..5 {
        let before = verify(&path).records;
        let mut writer = spawn_writer("a_killed_writer_leaves_the_chain_whole_and_the_lock_free", &path, 20_000);
        while verify(&path).records == before && writer.try_wait().unwrap().is_none() {
            thread::sleep(Duration::from_millis(1));
        }
        writer.kill().unwrap();
        writer.wait().unwrap();
        deny(&log, 0, "tool", "target").unwrap();
        let verdict = verify(&path);
        assert!(verdict.broken.is_none() && verdict.records > before + 1, "{verdict:?}");
    }
}

#[test]
fn a_record_torn_at_any_byte_is_kept_aside_and_the_chain_goes_on() {
    let (_dir, path) = scratch();
    fill(&path, None, 2);
    let whole = fs::read(&path).unwrap();
    let second = whole.iter().position(|&byte| byte == b'\n').unwrap() + 1;
    for cut in 1..whole.len() {
        fs::write(&path, &whole[..cut]).unwrap();
        assert!(verify(&path).broken.is_none());
        fill(&path, None, 1);
        assert_whole(&path, if cut <= second { 2 } else { 3 });
        let records: Vec<Value> =
            fs::read_to_string(&path).unwrap().lines().map(|line| line.parse().unwrap()).collect();
        let fragment = records.iter().find_map(|record| record["fragment"].as_str()).map(str::as_bytes);
        let is_torn = ![second - 1, second, whole.len() - 1].contains(&cut);
        assert_eq!(fragment, is_torn.then(|| &whole[if cut < second { 0 } else { second }..cut]));
    }
}

#[test]
fn a_kill_between_the_two_steps_of_rotation_loses_no_link() {
    let (_dir, path) = scratch();
    fill(&path, None, 3);
    fs::create_dir(archive_dir(&path)).unwrap();
    fs::rename(&path, archive_dir(&path).join("000001.jsonl")).unwrap();
    assert_whole(&path, 3);
    fill(&path, None, 1);
    assert_whole(&path, 4);
}

#[test]
fn foreign_text_in_the_file_is_kept_and_reported() {
    let (_dir, path) = scratch();
    let log = fill(&path, None, 1);
    add_bytes(&path, "my notes");
    deny(&log, 0, "tool", "target").unwrap();
    assert_eq!(fs::read_to_string(&path).unwrap().lines().nth(1), Some("my notes"));
    assert_eq!(verify(&path).broken.map(|at| (at.line, at.fault)), Some((Some(2), Fault::NotARecord)));
}

#[test]
fn a_tail_cut_from_under_a_running_writer_shows() {
    let (_dir, path) = scratch();
    let log = fill(&path, None, 3);
    let text = fs::read_to_string(&path).unwrap();
    fs::write(&path, text.split_inclusive('\n').next().unwrap()).unwrap();
    deny(&log, 0, "tool", "target").unwrap();
    assert_eq!(verify(&path).broken.unwrap().line, Some(2));
}

#[test]
fn a_log_that_is_moved_or_emptied_starts_a_new_chain() {
    let (dir, path) = scratch();
    let log = fill(&path, None, 2);
    fs::rename(&path, dir.path().join("old")).unwrap();
    deny(&log, 0, "tool", "target").unwrap();
    assert_whole(&dir.path().join("old"), 2);
    assert_whole(&path, 1);
    fs::write(&path, "").unwrap();
    deny(&log, 0, "tool", "target").unwrap();
    assert_whole(&path, 1);
}

#[test]
fn rotation_moves_the_file_and_not_a_link_to_it() {
    let (dir, path) = scratch();
    let link = dir.path().join("link");
    symlink(&path, &link).unwrap();
    assert_eq!(fill(&link, Some(1), 3).path(), path);
    assert!(link.is_symlink() && archive_dir(&link) == archive_dir(&path));
    assert_whole(&link, 3);
}

#[test]
fn a_log_that_cannot_be_written_says_so_and_recovers() {
    let (dir, path) = scratch();
    assert!(Log::open(dir.path(), None).unwrap_err().to_string().contains("set another `path` under `[audit]`"));
    let log = fill(&path, Some(1), 1);
    fs::write(archive_dir(&path), "in the way").unwrap();
    assert!(deny(&log, 0, "tool", "target").is_err());
    fs::remove_file(archive_dir(&path)).unwrap();
    deny(&log, 0, "tool", "target").unwrap();
    assert_whole(&path, 2);
}

#[test]
fn a_lock_that_is_never_released_fails_the_append_instead_of_hanging_it() {
    let (_dir, path) = scratch();
    let (log, holder) = (fill(&path, None, 1), fs::File::open(&path).unwrap());
    holder.lock().unwrap();
    assert!(deny(&log, 0, "tool", "target").unwrap_err().to_string().contains("held its lock for 5 seconds"));
    holder.unlock().unwrap();
    deny(&log, 0, "tool", "target").unwrap();
    assert_whole(&path, 2);
}
