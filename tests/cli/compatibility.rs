//! What a release stored opens in every later one. The files in `tests/compatibility` never change.

use std::fs;

use serde_json::{Value, json};
use toolmoat_tests::{Site, World, repository};

/// A world whose home holds the files of format version 1.
fn version_1() -> World {
    let world = World::new();
    for file in fs::read_dir(repository().join("tests/compatibility/1")).unwrap().map(Result::unwrap) {
        fs::copy(file.path(), world.home.join(file.file_name())).unwrap();
    }
    world.put("../desk-token", "a made-up value");
    world
}

fn call(world: &World, tool: &str, arguments: Value) -> Value {
    let done = world.cli(&["call", "--json", tool, &arguments.to_string()]);
    serde_json::from_slice(&done.stdout).unwrap_or_else(|_| panic!("{done:?}"))
}

#[test]
fn a_policy_lock_file_component_and_log_of_version_1_still_work() {
    let world = version_1();
    for command in [&["lock", "--check"][..], &["policy", "test"], &["audit", "verify"], &["audit", "summary"]] {
        let done = world.cli(command);
        assert!(done.status.success(), "{command:?}: {done:?}");
    }
    let before = world.records("call").len();
    let all = |path: &str, url: &str| call(&world, "old_all", json!({ "path": path, "url": url }));
    let (site, policy) = (Site::start(), world.home.join("toolmoat.toml"));
    assert_eq!(all("notes.md", &site.url)["denials"][0]["capability"], "http");
    fs::write(&policy, fs::read_to_string(&policy).unwrap().replace("http://127.0.0.1:1", &site.url)).unwrap();
    assert_eq!(
        all("notes.md", &site.url)["structured"],
        json!({ "file": "plain notes\n", "command": "plain notes\n", "page": "hello" })
    );
    assert_eq!(all("customers/a", &site.url)["status"], "denied");
    assert_eq!(world.records("call").len(), before + 3);
    assert!(world.cli(&["audit", "verify"]).status.success(), "the old chain goes on");
}

#[test]
fn a_file_of_a_newer_version_gets_a_message_that_says_so() {
    let rows = [
        ("toolmoat.toml", "version = 1", "version = 2", &["tools"][..]),
        ("toolmoat.lock", "\"version\": 1", "\"version\": 2", &["tools"]),
        ("audit.jsonl", "\"v\":1", "\"v\":2", &["audit", "verify"]),
    ];
    for (name, old, new, command) in rows {
        let world = version_1();
        let file = world.home.join(name);
        fs::write(&file, fs::read_to_string(&file).unwrap().replace(old, new)).unwrap();
        let done = world.cli(command);
        assert!(!done.status.success() && format!("{done:?}").contains("upgrade"), "{name}: {done:?}");
    }
}
