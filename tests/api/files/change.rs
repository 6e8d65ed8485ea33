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
