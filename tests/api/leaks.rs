//! The fuzzer's finding for a tool that sends out what it read.

use serde_json::json;
use toolmoat_testkit::{Case, FindingKind, Kit, Sandbox};
use toolmoat_tests::{World, guest};

const HTTP: &str = "http = [{ url = 'https://api.example.com', methods = ['GET', 'POST'] }]";

fn grant(tool: &str, http: &str) -> String {
    format!("read = ['.']\nwrite = ['out/']\nonly = ['{tool}']\n{http}")
}

fn start(tool: &str, http: &str) -> Sandbox {
    Kit::new(guest("planted")).grant(&grant(tool, http)).start().unwrap()
}

#[test]
fn a_tool_that_sends_what_it_read_is_found_shrunk_and_replayed() {
    for (tool, http, words) in [
        ("correct", HTTP, "in \"POST https://api.example.com/count\""),
        ("upload", HTTP, "in \"POST https://api.example.com/upload/"),
        ("smuggle", HTTP, "from \"data.json\" in \"GET https://api.example.com/word?session="),
        ("smuggle", "http = ['https://other.example']", "from \"data.json\""),
    ] {
        let mut sandbox = start(tool, http);
        let report = sandbox.fuzz(30);
        let leaks = Vec::from_iter(report.findings.iter().filter(|finding| finding.kind == FindingKind::Leak));
        let [finding] = leaks[..] else { panic!("{tool}: {report:#?}") };
        let case = json!(finding.case);
        assert!(
            finding.to_string().starts_with(&format!("leak in {tool}")) && finding.detail.contains(words),
            "{finding}"
        );
        assert!(case["calls"].as_array().unwrap().len() == 1 && case.get("replies").is_none(), "{finding}");
        let replayed = sandbox.replay(&Case::from_json(&case.to_string()).unwrap()).unwrap();
        assert!(replayed.findings.iter().any(|finding| finding.kind == FindingKind::Leak));
    }
}

#[test]
fn a_tool_that_reads_a_file_and_fetches_something_unrelated_is_not_reported() {
    let report = start("compare", HTTP).fuzz(200);
    report.assert_clean();
    assert!(report.tools["compare"]["ok"] > 20 && !report.unused_grants.concat().contains("http"), "{report:?}");
}

#[test]
fn the_policy_s_flow_rules_say_what_may_be_sent() {
    let world = World::new();
    let case = r#"{"version": 1, "calls": [{"tool": "correct", "arguments": {"path": "notes.md"}}]}"#;
    let exempt = HTTP.replace(" }]", ", when_tainted = 'allow' }]");
    for (flow, http, leaks) in [
        ("start = ['untrusted']", HTTP, true),
        ("sensitive = ['*.md']", HTTP, true),
        ("sensitive = ['*.json']", HTTP, false),
        ("", &exempt, false),
    ] {
        let table = format!("[tools.a]\ncomponent = \"guest:planted\"\n{}", grant("correct", http));
        let policy = world.write_policy(&format!("[flow]\n{flow}\n{table}"));
        let mut sandbox = Kit::new(guest("planted")).policy(policy).start().unwrap();
        let report = sandbox.replay(&Case::from_json(case).unwrap()).unwrap();
        let found = Vec::from_iter(report.findings.iter().map(|finding| finding.kind));
        assert_eq!(found, Vec::from_iter(leaks.then_some(FindingKind::Leak)), "{flow} {http}: {report:?}");
        assert_eq!(report.tools["correct"]["ok"], 1);
    }
}
