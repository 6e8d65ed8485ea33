//! `list_directory` and `search_files`.

use serde_json::json;
use toolmoat::Status;

use super::{Files, utf16};

#[test]
fn every_listed_path_can_be_read() {
    let files = Files::new();
    for name in ["plain", "with space ", "two\nlines", "\"quoted\"", "e\u{301}", "back\\slash", "-x"] {
        files.put(&format!("d/{name}"), "found");
    }
    files.put("d/.env", "hidden");
    files.link("d/link", "plain");
    files.link("d/out", files.world.outside.to_str().unwrap());
    for listing in [
        files.text("list_directory", json!({ "path": files.world.ws.join("d") })),
        files.text("search_files", json!({ "pattern": "d/*" })),
    ] {
        assert_eq!(listing.lines().count(), 8, "{listing}");
        listing.lines().for_each(|path| assert_eq!(files.text("read_file", json!({ "path": path })), "found"));
    }
}

#[test]
fn a_long_listing_comes_in_pages_and_in_order() {
    let files = Files::narrow();
    let names: Vec<_> = (0..500).map(|number| format!("d/file-{number:03}")).collect();
    names.iter().rev().for_each(|name| files.put(name, ""));
    let expected = names.join("\n") + "\n";
    assert_eq!(files.all_pages("list_directory", &json!({ "path": "d" })), (expected.clone(), 4));
    assert_eq!(files.all_pages("search_files", &json!({ "pattern": "file-*", "limit": 100 })), (expected, 5));
    let past = files.text("list_directory", json!({ "path": "d", "offset": 501 }));
    assert_eq!(past, "[Nothing at offset=501: it ends after 500 results.]");
}

#[test]
fn a_tree_has_a_depth_and_details() {
    let files = Files::new();
    files.put("d/a/b/c.txt", "");
    files.put("d/z.txt", "12345");
    let time = std::time::UNIX_EPOCH + std::time::Duration::from_secs(86_400);
    std::fs::File::open(files.world.ws.join("d/z.txt")).unwrap().set_modified(time).unwrap();
    let tree = files.text("list_directory", json!({ "path": "d", "depth": 2, "details": true }));
    assert_eq!(tree, "d/a/\nd/a/b/\nd/z.txt\t5\t1970-01-02T00:00:00Z\n");
    files.fails("list_directory", json!({ "path": "d/z.txt" }), "not a directory");
}

#[test]
fn a_glob_matches_names_or_paths() {
    let files = Files::new();
    ["a.rs", "src/b.rs", "src/c.TS", "src/deep/d.rs"].iter().for_each(|path| files.put(path, ""));
    files.link("src/loop", "..");
    for (arguments, found) in [
        (json!({ "pattern": "*.rs" }), "a.rs src/b.rs src/deep/d.rs"),
        (json!({ "pattern": "**/*.rs" }), "a.rs src/b.rs src/deep/d.rs"),
        (json!({ "pattern": "./*.rs" }), "a.rs"),
        (json!({ "pattern": "src/*.{rs,ts}" }), "src/b.rs"),
        (json!({ "pattern": "src/*.{rs,ts}", "ignore_case": true }), "src/b.rs src/c.TS"),
        (json!({ "pattern": "deep/*", "path": "src" }), "src/deep/d.rs"),
        (json!({ "pattern": "src/deep/*", "path": "src" }), "src/deep/d.rs"),
        (json!({ "pattern": "d*/" }), "src/deep/"),
    ] {
        assert_eq!(files.text("search_files", arguments).lines().collect::<Vec<_>>().join(" "), found);
    }
    files.fails("search_files", json!({ "pattern": "[a" }), "is not a glob");
    files.fails("search_files", json!({ "pattern": "{".repeat(300) + &"}".repeat(300) }), "at most 32");
}

#[test]
fn ignore_files_are_heeded_as_git_would() {
    let files = Files::new();
    files.put(".gitignore", "\u{feff}*.log\r\n/top.x\r\nbuild/\r\n[broken\r\n");
    files.put("a/.gitignore", utf16("\u{feff}!keep.log\r\n", u16::to_le_bytes));
    files.put(".git/info/exclude", "mine.x\n");
    files.put("inner/.git", "gitdir: elsewhere\n");
    for path in ["top.x", "mine.x", ".git/a.x", "a/top.x", "a/drop.log", "a/keep.log", "a/build/b.x", "inner/own.log"] {
        files.put(path, "");
    }
    let search = |path: &str, all: bool| {
        files.text("search_files", json!({ "pattern": "*.{x,log}", "path": path, "include_ignored": all }))
    };
    assert_eq!(search(".", false), "a/keep.log\na/top.x\ninner/own.log\n");
    assert_eq!(search("a", false), "a/keep.log\na/top.x\n");
    assert_eq!(search("a/build", false), "a/build/b.x\n");
    assert_eq!(search(".", true).lines().count(), 8);
    assert!(files.text("search_files", json!({ "pattern": "drop.*" })).contains("include_ignored=true"));
}

#[test]
fn work_inside_a_narrow_grant_meets_no_denial() {
    let files = Files::under("[tools.files]\ncomponent = \"builtin:files\"\nread = [\"docs/public\"]\n");
    for path in [".gitignore", ".git/info/exclude", "docs/private.md", "docs/public/a.md"] {
        files.put(path, "word\n");
    }
    assert_eq!(files.text("list_directory", json!({})), "docs/\n");
    assert_eq!(files.text("search_files", json!({ "pattern": "*.md" })), "docs/public/a.md\n");
    assert_eq!(files.text("grep", json!({ "pattern": "word", "path": "docs/public" })), "docs/public/a.md:1:word\n");
    files.fails("read_file", json!({ "path": "docs/public/b.md" }), "did you mean");
    files.call(Status::Denied, "grep", json!({ "pattern": "word", "path": "docs/private.md" }));
    assert!(files.host.tools().iter().all(|tool| tool.read_only()));
}
