//! Audit records: any text makes one harmless line that reads back, and any change to a log breaks its chain.
#![no_main]

use std::fs;
use std::path::Path;
use std::time::{Duration, UNIX_EPOCH};

use arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use toolmoat_audit::read::{Anchors, Filter, summarize, verify};
use toolmoat_audit::{Event, Log, Record};
use toolmoat_fuzz::{some, text};
use toolmoat_redact::Redactor;

const PIECES: &[&str] =
    &["a", "\n", "\r", "\"", "\\", "\u{1b}[", "\u{202e}", "\u{2028}", "😀", "{\"v\":1", "}", ",", "9"];
const MAX_RECORD: usize = 16 << 10;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _exhausted = run(&mut Unstructured::new(bytes));
});

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let dir = tempfile::tempdir().unwrap();
    let path = dir.path().join("audit.jsonl");
    let log = Log::open(&path, None).unwrap();
    let written = some(input, 4, |input| append(input, &log))?.len() as u64;
    drop(log);
    let whole = verify(&path, Anchors::default()).unwrap();
    assert!(whole.broken.is_none() && whole.records == written, "{whole:?}");
    assert_eq!(summarize(&path, &Filter::default(), 3).unwrap().records, written);

    let original = fs::read(&path).unwrap();
    if written == 0 {
        return Ok(());
    }
    if input.arbitrary()? {
        return survives_a_kill(input, &path, &original);
    }
    // The last newline is left alone: what follows it is no part of the chain up to this head.
    let start = input.int_in_range(0..=original.len() - 2)?;
    let end = input.int_in_range(start..=original.len() - 1)?;
    let changed = [&original[..start], input.arbitrary()?, &original[end..]].concat();
    fs::write(&path, &changed).unwrap();
    let holds = verify(&path, Anchors { after: None, head: Some(whole.head) }).is_ok_and(|it| it.broken.is_none());
    assert!(!holds || lines(&changed).starts_with(&lines(&original)), "{}", String::from_utf8_lossy(&changed));
    if let Ok(summary) = summarize(&path, &Filter::default(), 3) {
        assert!(summary.total.denials + summary.total.calls <= summary.records);
    }
    Ok(())
}

/// The lines of a log, less what an editor adds when it saves one.
fn lines(bytes: &[u8]) -> Vec<&[u8]> {
    let bytes = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
    bytes.split(|byte| *byte == b'\n').map(<[u8]>::trim_ascii).filter(|line| !line.is_empty()).collect()
}

fn survives_a_kill(input: &mut Unstructured<'_>, path: &Path, original: &[u8]) -> Result<()> {
    fs::write(path, &original[..input.choose_index(original.len())?]).unwrap();
    append(input, &Log::open(path, None).unwrap())?;
    let mended = verify(path, Anchors::default()).unwrap();
    assert!(mended.broken.is_none() && !mended.unfinished && mended.records > 0, "{mended:?}");
    Ok(())
}

fn append(input: &mut Unstructured<'_>, log: &Log) -> Result<()> {
    let redactor = Redactor::builtin();
    let text = redactor.redact(text(input, 8, PIECES)?.repeat(*input.choose(&[1, 1, 40, 700])?));
    let nest = |inner, is_list| if is_list { json!([inner, 1]) } else { json!({ text.cut(200).as_str(): inner }) };
    let arguments = some(input, 24, |input| input.arbitrary())?.into_iter().fold(json!(text.as_str()), nest);
    let (arguments, duration) = (&redactor.redact_json(arguments), Duration::from_secs(input.arbitrary()?));
    let event = if input.arbitrary()? {
        Event::Denied {
            capability: "http",
            kind: None,
            target: &text,
            reason: &text,
            grant: "t",
            fix: Some(&text),
            policy_file: None,
        }
    } else {
        Event::Call {
            status: "ok",
            arguments: Some(arguments),
            reads: None,
            duration,
            component: "",
            policy: "",
            redactions: 0,
            truncated: false,
        }
    };
    let time = UNIX_EPOCH + Duration::from_secs(input.int_in_range(0..=1 << 40)?);
    let record = Record { time, call_id: "1", tool: &text, tenant: Some(&text), conversation: Some(&text), event };

    let line = record.to_json();
    assert!(line.len() < MAX_RECORD, "{} bytes", line.len());
    assert!(!line.contains(|c: char| c.is_control() || matches!(c, '\u{202e}' | '\u{2028}')), "{line:?}");
    let parsed: Value = serde_json::from_str(&line).unwrap();
    let tool = parsed["tool"].as_str().unwrap();
    let kept = tool.rsplit_once("…[").filter(|_| tool.ends_with(" more bytes]")).map(|(kept, _)| kept);
    assert!(tool == text.as_str() || kept.is_some_and(|kept| text.as_str().starts_with(kept)), "{line}");
    log.append(&record).unwrap();
    Ok(())
}
