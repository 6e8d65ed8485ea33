//! `toolmoat new`, `build` and `dev`, the three SDKs and the examples.
//!
//! A Python or JavaScript component takes half a minute to compile, so each SDK has one test, whose one component
//! holds the new project's tool, the example and the probes.

mod build;
mod dev;
mod javascript;
mod python;
mod rust;

use std::fs;
use std::process::Command;

use serde_json::{Value, json};
use toolmoat::{FailureKind, Host, Status};
use toolmoat_tests::{Checks, Page, Project, Site, World, aws_key};

#[test]
fn new_prints_the_way_to_a_fuzzed_tool() {
    let w = World::new();
    for (language, test) in [("rust", "cargo test"), ("python", "-m unittest"), ("javascript", "npm test")] {
        let dir = format!("my tools/in-{language}");
        let said = String::from_utf8(w.cli(&["new", &dir, "--lang", language]).stdout).unwrap();
        let readme = fs::read_to_string(w.home.join(&dir).join("README.md")).unwrap();
        assert!(said.contains(&format!("cd '{dir}'\n")), "{said}");
        for step in ["toolmoat dev", test, "toolmoat build", "toolmoat inspect", "toolmoat fuzz"] {
            assert!([&said, &readme].iter().all(|text| text.contains(step) && !text.contains("{{")), "{said}{readme}");
        }
    }
}

#[test]
fn new_refuses_a_bad_name_and_overwrites_nothing() {
    let w = World::new();
    let new = |name: &str| w.cli(&["new", name, "--lang", "rust"]).status.code();
    std::os::unix::fs::symlink("nowhere", w.home.join("link")).unwrap();
    for name in ["", "..", "Tool", "9a", "a b", "a--b", "a-", "café", "toolmoat_sdk", &"a".repeat(49), "ws", "link"] {
        assert_eq!(new(name), Some(2), "{name:?}");
    }
    assert_eq!([&w.home, &w.ws].map(|dir| fs::read_dir(dir).unwrap().count()), [3, 2]);
    for name in ["a", "a9-b_c", &"a".repeat(48)] {
        assert_eq!(new(name), Some(0), "{name:?}");
    }
}

#[track_caller]
fn holds(text: &str, needles: &[&str]) {
    assert!(needles.iter().all(|needle| text.contains(needle)), "expected {needles:?} in {text}");
}

/// The stderr of a command that exits with 1.
#[track_caller]
fn fails(command: &mut Command) -> String {
    let done = command.output().unwrap();
    assert_eq!(done.status.code(), Some(1), "{done:?}");
    String::from_utf8(done.stderr).unwrap()
}

/// `share` divides by an argument in `file`. The other tools fail only in ways that they mean to.
fn fuzzing_finds_the_planted_exception(project: &Project, file: &str, message: &str) {
    let source = fs::read_to_string(project.dir.join(file)).unwrap();
    let line = source.lines().position(|line| line.contains("return") && line.contains("people")).unwrap() + 1;
    project.builder("read = ['.']\nonly = ['share', 'count_words']").build().unwrap();
    let done = project.on_build("fuzz my-tool.wasm --policy toolmoat.toml --runs 300 --seed 1 --timeout 30s --json");
    let report: Value = serde_json::from_slice(&done.stdout).unwrap();
    let [found] = &report["findings"].as_array().unwrap()[..] else { panic!("{report}") };
    assert_eq!((done.status.code(), &found["kind"]), (Some(1), &json!("exception")));
    assert_eq!(found["case"]["calls"], json!([{ "tool": "share", "arguments": { "total": 0, "people": 0 } }]));
    holds(found["detail"].as_str().unwrap(), &[message, &format!("{file}:{line}")]);
    assert!(report["tools"]["count_words"]["error"].as_u64() > Some(0), "{report}");
}

/// The tool that every new project starts with.
fn counts_words_only_inside_its_grant(project: &Project) {
    let (w, host) = (&project.world, project.host("read = ['docs']"));
    let count = |path: &str| host.call_blocking("count_words", json!({ "path": path }));
    w.put("docs/guide.md", "one twö\r\nthree\r\n");
    w.put("docs/.env", &w.canary);
    assert_eq!(*count("docs/guide.md").data(), json!({ "lines": 2, "words": 3 }));
    count("docs/absent.md").is(Status::Error);
    let before = w.records("denied").len();
    for path in ["notes.md", "docs/.env", "../ws-other/private.txt"] {
        count(path).is(Status::Denied);
    }
    assert_eq!(w.records("denied").len(), before + 3);

    let report = String::from_utf8(project.on_build("inspect my-tool.wasm").stdout).unwrap();
    for words in ["Counts the lines and words", "path: The file, relative to the workspace root.", r#"read = ["."]"#] {
        assert!(report.contains(words), "{report}");
    }
}

/// The probes that the Python and the JavaScript component share.
fn each_capability_stops_at_its_grant(project: &Project) {
    let site = Site::start();
    let http = format!("http = [{{ url = '{}/open', methods = ['GET', 'POST'] }}]", site.url);
    let host = project.host(&format!("write = ['out/']\ncommands = ['cat']\n{http}"));
    let call = |name: &str, arguments| host.call_blocking(name, arguments);
    sends_only_where_it_may(&host, &site, "send");
    super::grants::remembers_only_when_granted(project);

    call("save", json!({ "path": "out/a.txt", "text": format!("é {}", aws_key()) })).says("é [REDACTED");
    call("save", json!({ "path": "notes.md", "text": "" })).is(Status::Denied);
    call("run", json!({ "argv": ["cat"], "stdin": "piped" })).says("0 piped");
    call("run", json!({ "argv": ["ls"], "stdin": "" })).is(Status::Denied);
    assert!(format!("{:?}", call("picture", json!({})).is(Status::Ok).content).contains("image/png"));
    call("fail", json!({ "planned": true })).failed(FailureKind::ToolFailed).says("try the other door");
    call("fail", json!({ "planned": false })).failed(FailureKind::Crashed).says("a bug").lacks("crashed");
}

fn sends_only_where_it_may(host: &Host, site: &Site, tool: &str) {
    let (open, body) = (format!("{}/open?q=1", site.url), "é".repeat(50_000));
    site.page("/open", Page::new(200, "héllo").header("Content-Type", "text/plain"));
    host.call_blocking(tool, json!({ "url": open })).says("200 text/plain héllo");
    host.call_blocking(tool, json!({ "url": open, "body": body })).says("200");
    host.call_blocking(tool, json!({ "url": format!("{}/closed", site.url) })).is(Status::Denied);
    let [get, post] = &site.requests()[..] else { panic!("{:?}", site.requests().len()) };
    assert_eq!([&get.method, &get.path, &get.headers["x-note"], &post.method], ["GET", "/open?q=1", "sent", "POST"]);
    assert!(post.body == body.as_bytes(), "{:?}", post.headers);
}
