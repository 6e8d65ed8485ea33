//! `toolmoat audit`, on logs that the host wrote and on logs that someone else did.

use std::fs;
use std::io::{BufRead, BufReader};
use std::process::Stdio;

use serde_json::{Value, json};
use toolmoat_tests::World;

const FILES: &str = "[tools.files]\ncomponent = 'builtin:files'\nread = ['notes.md']\nwrite = ['out/']";

/// The exit code of `toolmoat audit ARGS`, its stdout and its stderr.
fn audit(world: &World, args: &str) -> (i32, String, String) {
    let output = world.cli(&["audit"].into_iter().chain(args.split(' ')).collect::<Vec<_>>());
    let text = |bytes| String::from_utf8(bytes).unwrap();
    (output.status.code().unwrap(), text(output.stdout), text(output.stderr))
}

fn data(world: &World, args: &str) -> Value {
    audit(world, &format!("{args} --json")).1.parse().unwrap()
}

/// A world whose log holds one allowed read and then a refused one of each of `paths`.
fn after_reads(paths: &[&str]) -> World {
    let world = World::new();
    let host = world.host(FILES);
    host.call_blocking("read_file", json!({ "path": "notes.md" }));
    for path in paths {
        world.put(path, "text");
        host.call_blocking("read_file", json!({ "path": path }));
    }
    world
}

fn write_log(world: &World, records: impl IntoIterator<Item = Value>) {
    fs::write(&world.audit, records.into_iter().map(|record| format!("{record}\n")).collect::<String>()).unwrap();
}

#[test]
fn verify_exits_1_at_a_gap_or_a_cut_tail_and_2_without_a_log() {
    let world = after_reads(&["a", "b"]);
    let whole = data(&world, "verify");
    assert_eq!((&whole["ok"], &whole["records"]), (&json!(true), &json!(5)));
    let with_head = format!("verify audit.jsonl --head {}", whole["head"].as_str().unwrap());
    assert_eq!(audit(&world, &with_head).0, 0);

    let text = fs::read_to_string(&world.audit).unwrap();
    let lines: Vec<_> = text.split_inclusive('\n').collect();
    fs::write(&world.audit, lines[..4].concat()).unwrap();
    assert_eq!((audit(&world, "verify").0, audit(&world, &with_head).0), (0, 1));
    fs::write(&world.audit, [lines[0], lines[2]].concat()).unwrap();
    let (code, said, _) = audit(&world, "verify");
    assert!(code == 1 && said.contains("audit.jsonl, line 2: this record does not follow"), "{said}");
    assert_eq!(data(&world, "verify")["broken"]["fault"], "wrong_link");
    let (code, _, said) = audit(&world, "verify absent.jsonl");
    assert!(code == 2 && said.contains("absent.jsonl"), "{said}");
}

#[test]
fn summary_and_tail_show_and_filter_what_happened() {
    let world = after_reads(&[".env", "a", ".env"]);
    let summary = data(&world, "summary --since 1h");
    assert_eq!(summary["tools"]["rows"], json!([{ "name": "read_file", "calls": 4, "denials": 3, "effects": 0 }]));
    assert!(audit(&world, "summary").1.contains("         2  .env\n"));
    assert_eq!(data(&world, "summary --until 2020-01-01")["records"], 0);
    assert_eq!(audit(&world, "summary --since soon").0, 2);
    let denials = audit(&world, "tail -n 2 --event denied").1;
    assert!(denials.lines().count() == 2 && denials.lines().next().unwrap().contains("workspace \"a\""), "{denials}");
    assert_eq!(data(&world, "tail --status ok")["arguments"]["path"], "notes.md");
    assert_eq!(audit(&world, "tail --all --json").1, fs::read_to_string(&world.audit).unwrap());
}

#[test]
fn labels_and_approvals_are_shown_by_conversation() {
    let world = World::new();
    write_log(
        &world,
        [
            json!({ "v": 1, "event": "label", "conversation": "a", "tool": "t", "label": "untrusted", "target": "in/1" }),
            json!({ "v": 1, "event": "approval", "conversation": "b", "id": "7", "decision": "approved", "channel": "mcp" }),
        ],
    );
    let tail = |name: &str| audit(&world, &format!("tail audit.jsonl --conversation {name}")).1;
    assert_eq!(tail("a").trim(), "label   t [a]  untrusted after \"in/1\"");
    assert_eq!(tail("b").trim(), "approval   [b]  7 approved via mcp");
    assert!(audit(&world, "summary audit.jsonl").1.contains("approval\n         1  approved\n"));
}

#[test]
fn tail_follows_new_records() {
    let world = after_reads(&[]);
    let mut tail = world.command().args(["audit", "tail", "--follow"]).stdout(Stdio::piped()).spawn().unwrap();
    let mut lines = BufReader::new(tail.stdout.take().unwrap()).lines().map(Result::unwrap);
    let first = lines.next();
    world.host(FILES).call_blocking("read_file", json!({ "path": ".env" }));
    let second = lines.next();
    tail.kill().unwrap();
    tail.wait().unwrap();
    assert!(first.unwrap().contains("notes.md") && second.unwrap().contains(".env"));
}

#[test]
fn hostile_text_in_a_log_cannot_steer_a_terminal_or_forge_a_line() {
    let world = World::new();
    let text = "x\x1b[2J\r\u{9b}\u{202e}\u{2028}\nforged";
    let record = |event| {
        let fields = ["time", "call_id", "tool", "tenant", "capability", "target", "reason", "rule", "status", "grant"];
        let fields = [&fields[..], &["conversation", "label", "id", "decision", "channel"]].concat();
        let mut record = json!({ "v": 1, "event": event, "arguments": [text], "fix": format!("read = [\"{text}\"]") });
        fields.into_iter().for_each(|field| record[field] = json!(text));
        record
    };
    write_log(&world, ["denied", "effect", "label", "approval", "call", text].map(record));
    for command in ["summary", "tail", "suggest", "tail --json"] {
        let (code, said, _) = audit(&world, &format!("{command} audit.jsonl"));
        assert!(code == 0 && said.contains("forged") == (command != "suggest"), "{said}");
        assert!(
            !said.contains(['\x1b', '\r', '\u{9b}', '\u{202e}', '\u{2028}']) && !said.contains("\nforged"),
            "{said}"
        );
    }
}

#[test]
fn a_newer_log_asks_for_a_newer_toolmoat() {
    let world = World::new();
    write_log(&world, [json!({ "v": 2 })]);
    for command in ["verify", "summary", "tail", "suggest"] {
        let (code, _, said) = audit(&world, &format!("{command} audit.jsonl"));
        assert!(code == 2 && said.contains("version 2, which is newer"), "{said}");
    }
}

#[test]
fn suggest_gives_lines_that_work_and_applies_none() {
    let world = after_reads(&["docs/a b.md", ".env", "docs/a b.md"]);
    let policy = fs::read(world.home.join("toolmoat.toml")).unwrap();
    let said = audit(&world, "suggest").1;
    assert!(
        said.ends_with("[tools.files]\nread = [\n  \"docs/a b.md\",  # 2 denials\n]\n") && !said.contains(".env"),
        "{said}"
    );
    assert_eq!(fs::read(world.home.join("toolmoat.toml")).unwrap(), policy);

    let host = world.host(&format!("{said}component = 'builtin:files'"));
    assert_eq!(host.call_blocking("read_file", json!({ "path": "docs/a b.md" })).text(), "text");
    assert_eq!(data(&world, "suggest"), json!({ "suggestions": [], "withheld": 1, "granted": 2, "omitted": 0 }));
}

#[test]
fn suggest_exposes_no_hidden_file_whatever_the_log_says() {
    let world = World::new();
    world.write_policy(&format!("[workspace]\nhide = ['customers/']\n{FILES}"));
    for (fix, is_suggested) in [
        (r#"read = ["vendors/list.csv"]"#, true),
        (r#"read = ["customers/list.csv"]"#, false),
        (r#"read = ["a", "sub/.ENV"]"#, false),
        (r#"read = ["../ws-other"]"#, false),
        (r#"write = ["src/config"]"#, true),
        (r#"write = [".git/config"]"#, false),
        (r#"commands = [{ run = "cat ./notes.md", exact = true }]"#, true),
        (r#"commands = [{ run = "cat ./.env", exact = true }]"#, false),
        (r#"commands = [{ run = "git show HEAD:.env", exact = true }]"#, false),
        (r#"http = [{ url = "https://docs.test/a", methods = ["GET"] }]"#, true),
        (r#"http = [{ url = "https://docs.test/[REDACTED:jwt]" }]"#, false),
        ("read = [\"a\"]\nwrite = [\".\"]", false),
        (r#"only = ["a"]"#, false),
    ] {
        write_log(&world, [json!({ "v": 1, "event": "denied", "grant": "files", "fix": fix })]);
        assert_eq!(data(&world, "suggest")["suggestions"] != json!([]), is_suggested, "{fix}");
    }
}

#[test]
fn the_calls_of_servers_and_functions_can_be_selected_by_their_capability() {
    let world = World::new();
    world.write_policy(FILES);
    write_log(
        &world,
        ["call", "http"].map(|capability| json!({ "v": 1, "event": "effect", "capability": capability })),
    );
    assert_eq!(data(&world, "tail --capability call")["capability"], "call");
    assert_eq!(audit(&world, "tail --capability calls").0, 2);
}
