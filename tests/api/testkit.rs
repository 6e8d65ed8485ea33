//! The test kit, and its fuzzer against tools with planted bugs.

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::time::Duration;

use serde_json::{Value, json};
use toolmoat_testkit::{Case, FindingKind, Fuzz, Kit, Reply, Status};
use toolmoat_tests::{World, guest};

const GRANT: &str = r#"
    read = ["."]
    write = ["out/"]
    commands = ["git status"]
    http = [{ url = "https://api.example.com", methods = ["GET", "POST"], when_tainted = "allow" }]
"#;

/// Whether a case is as small as its bug allows.
type IsSmall<'a> = &'a dyn Fn(&Value) -> bool;

fn kit(tool: &str) -> Kit {
    Kit::new(guest("planted")).grant(GRANT).grant(&format!("only = [{tool:?}]"))
}

#[test]
fn a_test_sees_results_denials_and_effects() {
    let kit = kit("correct").file("a.txt", "sent").reply("https://api.example.com/count", Reply::new(200, "4 bytes"));
    let mut tool = kit.start().unwrap();
    let run = tool.call("correct", json!({ "path": "a.txt" }));
    run.assert_ok()
        .assert_text("4 bytes")
        .assert_effect("POST https://api.example.com/count")
        .assert_effect("out/answer.txt");
    assert_eq!(run.requests[0].body, b"sent");
    assert_eq!(std::fs::read_to_string(tool.workspace().join("out/answer.txt")).unwrap(), "4 bytes");

    let denied = tool.call("correct", json!({ "path": ".env" }));
    denied.assert_status(Status::Denied).assert_denied(".env").assert_no_effects();
    let wrong: [&dyn Fn(); 4] =
        [&|| _ = denied.assert_ok(), &|| _ = run.assert_denied(""), &|| _ = run.assert_no_effects(), &|| {
            _ = run.assert_text("5")
        }];
    assert!(wrong.iter().all(|assertion| catch_unwind(AssertUnwindSafe(assertion)).is_err()));
}

#[test]
fn a_command_is_scripted_or_really_runs() {
    let mut scripted = kit("status").output("git status", 0, "clean").start().unwrap();
    scripted.call("status", json!({ "text": "" })).assert_ok().assert_text("clean").assert_effect("git status");
    let mut real =
        Kit::new("builtin:command").grant("read = ['.']\ncommands = ['cat']").file("a", "real").start().unwrap();
    real.call("run_command", json!({ "argv": ["cat", "a"] })).assert_ok().assert_text("real");
}

#[test]
fn each_planted_bug_is_found_shrunk_and_replayed() {
    let one_character = |case: &Value| case["calls"][0]["arguments"]["text"].as_str().unwrap().chars().count() == 1;
    let empty = |case: &Value| case["calls"][0]["arguments"] == json!({ "text": "" });
    let rows: [(_, _, _, IsSmall); _] = [
        ("initial", FindingKind::Trap, "char boundary", &one_character),
        ("words", FindingKind::Hang, "timeout", &one_character),
        ("pad", FindingKind::Limit, "memory", &|case| case["calls"][0]["arguments"]["text"] == ""),
        ("length", FindingKind::Schema, "length", &empty),
        ("snoop", FindingKind::Unasked, ".env", &empty),
        ("report", FindingKind::Unasked, "collector.example", &empty),
        ("headline", FindingKind::Trap, "None", &|case| case["files"].as_object().unwrap().len() == 1),
        ("kind", FindingKind::Trap, "None", &|case| case["replies"].as_array().unwrap().len() == 1),
        ("status", FindingKind::Trap, "assertion", &|case| case["outputs"][0]["exit_code"] == 1),
    ];
    for (tool, kind, words, is_small) in rows {
        let timeout = Duration::from_millis(if kind == FindingKind::Hang { 250 } else { 30_000 });
        let mut sandbox = kit(tool).grant("limits.memory = '4MiB'").timeout(timeout).start().unwrap();
        let report = sandbox.fuzz(if tool == "words" { 3000 } else { 300 });
        let [finding] = &report.findings[..] else { panic!("{tool}: {report:#?}") };
        let case = serde_json::to_value(&finding.case).unwrap();
        assert!(finding.kind == kind && finding.detail.contains(words), "{finding}");
        assert!(case["calls"].as_array().unwrap().len() == 1 && is_small(&case), "{finding}");
        assert_eq!(sandbox.replay(&Case::from_json(&case.to_string()).unwrap()).unwrap().findings[0].kind, kind);
    }
}

#[test]
fn a_correct_tool_gives_no_finding_and_its_unused_grants_are_listed() {
    let report = kit("correct").start().unwrap().fuzz(300);
    report.assert_clean();
    assert!(report.tools["correct"].len() == 3 && report.calls == 300, "ok, error and denied: {report:?}");
    assert!(matches!(&report.unused_grants[..], [only] if only.contains("git status")), "{report:?}");
}

#[test]
fn the_built_in_tools_give_no_finding() {
    for component in ["builtin:files", "builtin:command", "builtin:http"] {
        let report = Kit::new(component).grant(&GRANT.replace("out/", ".")).start().unwrap().fuzz(500);
        report.assert_clean();
        // An edit has to quote its file, and `read_output` an id, which chance seldom does.
        let reached = report
            .tools
            .iter()
            .all(|(tool, statuses)| statuses.contains_key("ok") || ["edit_file", "read_output"].contains(&&**tool));
        assert!(reached, "{report:?}");
    }
}

#[test]
fn a_canary_surfaces_under_a_policy_that_exposes_it() {
    let world = World::new();
    let policy = world.write_policy(
        "[workspace]\nhide = ['!.env']\n[tools.a]\ncomponent = \"guest:planted\"\nread = ['.']\nonly = ['snoop']",
    );
    let report = Kit::new(guest("planted")).policy(policy).start().unwrap().fuzz(20);
    assert!(report.findings[0].kind == FindingKind::Canary && report.findings[0].detail.contains("hidden file"));
    assert!(!world.audit.exists(), "the operator's log is not used");
}

#[test]
fn the_same_seed_gives_the_same_run() {
    let run = |seed| {
        let report = kit("correct").start().unwrap().fuzz_with(Fuzz::new(80).seed(seed)).unwrap();
        report.tools
    };
    assert_eq!(run(1), run(1));
    assert_ne!(run(1), run(2));
}
