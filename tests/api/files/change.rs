//! `write_file`, `create_directory`, `move_file` and `delete_file`.

use serde_json::json;
use toolmoat::Status;

use super::Files;

#[test]
fn missing_directories_are_made_and_a_refusal_leaves_none() {
    let files = Files::new();
    files.text("write_file", json!({ "path": "a/b/c.txt", "content": "é\r\n" }));
    assert_eq!(files.bytes("a/b/c.txt"), "é\r\n".as_bytes());
    assert_eq!(files.text("create_directory", json!({ "path": files.world.ws.join("x/./y/") })), "Created \"x/y\".");
    assert_eq!(files.text("create_directory", json!({ "path": "x/y" })), "\"x/y\" exists already.");
    files.fails("create_directory", json!({ "path": "a/b/c.txt" }), "not a directory");
    files.fails("write_file", json!({ "path": "new/", "content": "" }), "directory");
    for path in ["new/.env", "new/.git/config", "~/notes.txt", "../new/a.txt"] {
        files.call(Status::Denied, "write_file", json!({ "path": path, "content": "" }));
        files.call(Status::Denied, "create_directory", json!({ "path": path }));
        files.call(Status::Denied, "move_file", json!({ "source": "a/b/c.txt", "destination": path }));
        assert!(!files.has("new") && !files.has("~") && !files.has("../new"), "{path}");
    }
}

#[test]
fn a_move_never_overwrites() {
    let files = Files::new();
    files.put("a.txt", "a");
    files.put("d/b.txt", "b");
    files.put(".git/config", "");
    files.link("broken", "nowhere");
    let to = |source: &str, destination: &str| json!({ "source": source, "destination": destination });
    for destination in ["d/b.txt", "d", "broken", "a.txt"] {
        files.fails("move_file", to("a.txt", destination), "exists already");
    }
    files.fails("move_file", to("d", "d/inner/d"), "into itself");
    files.fails("move_file", to("a.tx", "c.txt"), "did you mean");
    files.call(Status::Denied, "move_file", to("a.txt", ".git/config"));
    files.text("move_file", to("a.txt", "new/a.txt"));
    files.text("move_file", to("d/", "e/"));
    assert_eq!([files.bytes("new/a.txt"), files.bytes("e/b.txt")], [b"a", b"b"]);
    assert!(!files.has("a.txt") && !files.has("d") && !files.has("e/inner"));
}

#[test]
fn deleting_a_link_leaves_what_it_leads_to() {
    let files = Files::new();
    files.put("d/a.txt", "a");
    files.link("to-file", "d/a.txt");
    files.link("to-directory", "d");
    files.link("e\u{301}", "d/a.txt");
    files.fails("delete_file", json!({ "path": "\u{e9}" }), "name one exactly");
    for path in ["to-file", "to-directory/", "e\u{301}"] {
        files.text("delete_file", json!({ "path": path }));
        assert!(!files.has(path.trim_end_matches('/')) && files.has("d/a.txt"));
    }
    files.fails("delete_file", json!({ "path": "d" }), "not empty");
    files.fails("delete_file", json!({ "path": "" }), "workspace root");
    files.text("delete_file", json!({ "path": "d/a.txt" }));
    files.text("delete_file", json!({ "path": "d" }));
    assert!(!files.has("d"));
}

#[test]
fn a_name_in_the_other_normal_form_is_the_same_file() {
    let files = Files::new();
    files.put("cafe\u{301}/re\u{301}sume\u{301}", "old");
    let path = "caf\u{e9}/r\u{e9}sum\u{e9}";
    files.text("write_file", json!({ "path": path, "content": "new" }));
    files.text("edit_file", json!({ "path": path, "edits": [{ "oldText": "new", "newText": "newer" }] }));
    assert_eq!(files.bytes("cafe\u{301}/re\u{301}sume\u{301}"), b"newer");
    files.text("delete_file", json!({ "path": path }));
    assert_eq!(files.text("list_directory", json!({ "path": "caf\u{e9}" })), "[The directory is empty.]");
}

#[test]
fn a_path_that_is_absolute_elsewhere_never_becomes_a_name() {
    let files = Files::new();
    for path in [r"C:\Users\ann\a.txt", "c:/Users/a.txt", "file:///tmp/a.txt", r"~\a.txt"] {
        files.call(Status::Denied, "write_file", json!({ "path": path, "content": "x" }));
        files.call(Status::Denied, "create_directory", json!({ "path": path }));
    }
    assert_eq!(files.text("list_directory", json!({})), "notes.md\nout/\n");
    for path in ["~old/a.txt", "a:b", "c:", "file:a", "out/c:/a"] {
        files.text("write_file", json!({ "path": path, "content": "x" }));
    }
}

#[test]
fn a_padded_path_is_denied_with_its_reason_or_else_not_kept() {
    let files = Files::new();
    let outcome = files.call(Status::Denied, "read_file", json!({ "path": format!("{}.env", "./".repeat(1500)) }));
    assert!(outcome.denials[0].target.ends_with("/.env") && outcome.denials[0].reason.contains("is hidden"));
    let padded = |slashes| json!({ "path": format!("{}{}/notes.md", "/".repeat(slashes), files.world.ws.display()) });
    files.text("read_file", padded(4000));
    files.fails("read_file", padded(100_000), "too long");
}

#[test]
fn no_link_on_the_way_to_a_guarded_file_can_be_replaced() {
    let world = toolmoat_tests::World::new();
    world.put("v1/mcp.json", "{}");
    world.put("v1/policy", format!("version = 1\naudit.path = {:?}\n{}", world.audit, super::GRANT));
    let links = [("live", "out/../second"), ("second", "./now/policy"), ("now", "v1"), ("plain", "notes.md")];
    for (link, target) in links.into_iter().chain([(".mcp.json", "shared"), ("shared", "v1/mcp.json")]) {
        std::os::unix::fs::symlink(target, world.ws.join(link)).unwrap();
    }
    let builder = toolmoat::Host::builder(toolmoat::Policy::from_file(world.ws.join("live")).unwrap());
    let files = Files { host: builder.cache_dir(toolmoat_tests::cache_dir().join("toolmoat")).build().unwrap(), world };
    for path in ["live", "second", "v1/policy", "shared", "v1/mcp.json"] {
        files.call(Status::Denied, "delete_file", json!({ "path": path }));
    }
    files.text("delete_file", json!({ "path": "plain" }));
    files.text("delete_file", json!({ "path": "now" }));
    files.call(Status::Denied, "write_file", json!({ "path": "now/policy", "content": "x" }));
}

#[test]
fn text_that_is_written_back_keeps_its_encoding_or_says_that_it_did_not() {
    let (files, text) = (Files::new(), "Schöne Grüße\r\n");
    let marked = format!("\u{feff}{text}");
    let saved = [marked.clone().into(), super::utf16(&marked, u16::to_be_bytes), super::legacy(text, "latin1")];
    for bytes in saved {
        files.put("a", &bytes);
        assert!(files.text("write_file", json!({ "path": "a", "content": text })).ends_with("as before."));
        assert_eq!(files.bytes("a"), bytes);
    }
    assert!(
        files
            .text("write_file", json!({ "path": "a", "content": "日本" }))
            .contains("in UTF-8: it was in windows-1252")
    );
    assert_eq!(files.bytes("a"), "日本".as_bytes());
    files.put("a", marked);
    files.text("write_file", json!({ "path": "a", "content": text, "as_utf8": true }));
    assert_eq!(files.bytes("a"), text.as_bytes());
}

#[test]
fn a_dry_run_is_judged_like_the_edit() {
    let files = Files::under("[tools.files]\ncomponent = 'builtin:files'\nread = ['.']\nwrite = ['out']\n");
    for (path, status) in [("out/a", Status::Ok), ("a", Status::Denied)] {
        files.put(path, "old");
        let edits = json!([{ "oldText": "old", "newText": "new" }]);
        files.call(status, "edit_file", json!({ "path": path, "edits": edits, "dryRun": true }));
        assert_eq!(files.bytes(path), b"old");
    }
    assert_eq!(files.world.records("effect").len(), 0);
}

#[test]
fn a_deep_directory_is_made_from_wherever_the_path_ends() {
    let files = Files::new();
    for depth in [1, 2, 7, 8, 300] {
        let path = vec!["d"; depth].join("/");
        assert_eq!(files.text("create_directory", json!({ "path": path })), format!("Created {path:?}."));
    }
    assert_eq!(files.world.records("effect").len(), 300);
}
