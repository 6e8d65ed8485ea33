//! `toolmoat new`, the three SDKs and the examples.
//!
//! A Python or JavaScript component takes half a minute to compile, so each SDK has one test, whose one component
//! holds the new project's tool, the example and the probes.

mod javascript;
mod python;
mod rust;

use std::fs;

use serde_json::json;
use toolmoat::{Host, Status};
use toolmoat_tests::{Checks, Page, Project, Site, World, aws_key};

#[test]
fn new_prints_the_way_to_a_fuzzed_tool() {
    let w = World::new();
    for (language, build) in [("rust", "cargo build"), ("python", "componentize-py"), ("javascript", "npm run build")] {
        let dir = format!("my tools/in-{language}");
        let said = String::from_utf8(w.cli(&["new", &dir, "--lang", language]).stdout).unwrap();
        let readme = fs::read_to_string(w.home.join(&dir).join("README.md")).unwrap();
        assert!(said.contains(&format!("cd '{dir}'\n")), "{said}");
        for step in [build, "toolmoat inspect", "toolmoat add", "toolmoat call", "toolmoat fuzz"] {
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

    let report = String::from_utf8(project.inspect().stdout).unwrap();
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
    sends_only_where_it_may(&host, &site);

    call("save", json!({ "path": "out/a.txt", "text": format!("é {}", aws_key()) })).says("é [REDACTED");
    call("save", json!({ "path": "notes.md", "text": "" })).is(Status::Denied);
    call("run", json!({ "argv": ["cat"], "stdin": "piped" })).says("0 piped");
    call("run", json!({ "argv": ["ls"], "stdin": "" })).is(Status::Denied);
    assert!(format!("{:?}", call("picture", json!({})).is(Status::Ok).content).contains("image/png"));
    call("fail", json!({ "planned": true })).is(Status::Error).says("try the other door").lacks("crashed");
    call("fail", json!({ "planned": false })).is(Status::Error).says("a bug").lacks("crashed");
}

fn sends_only_where_it_may(host: &Host, site: &Site) {
    let (open, body) = (format!("{}/open?q=1", site.url), "é".repeat(50_000));
    site.page("/open", Page::new(200, "héllo").header("Content-Type", "text/plain"));
    host.call_blocking("send", json!({ "url": open })).says("200 text/plain héllo");
    host.call_blocking("send", json!({ "url": open, "body": body })).says("200");
    host.call_blocking("send", json!({ "url": format!("{}/closed", site.url) })).is(Status::Denied);
    let [get, post] = &site.requests()[..] else { panic!("{:?}", site.requests().len()) };
    assert_eq!([&get.method, &get.path, &get.headers["x-note"], &post.method], ["GET", "/open?q=1", "sent", "POST"]);
    assert!(post.body == body.as_bytes(), "{:?}", post.headers);
}
