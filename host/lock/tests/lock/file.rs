//! Reading, writing and comparing lock files.

use serde_json::json;
use toolmoat_lock::{Digest, Lock, Pin, Tools, Unread, changes, invisible};

fn tools(json: serde_json::Value) -> Tools {
    serde_json::from_value(json).unwrap()
}

fn lock() -> Lock {
    let tools = tools(json!({ "add": { "description": "Adds.\u{200b}\u{e0041} é" } }));
    let mut lock = Lock::default();
    lock.components.insert("sums".to_owned(), Pin { digest: Digest::of(b""), pulled: None, tools });
    lock
}

#[test]
fn the_text_shows_invisible_characters_and_reads_back() {
    let text = lock().to_text().unwrap();
    assert!(text.starts_with("{\n  \"version\": 1,\n") && text.contains(r"Adds.\u200b\udb40\udc41 é"), "{text}");
    assert_eq!(<Lock>::parse(&text).unwrap(), lock());
    assert_eq!(<Lock>::parse(&text.replace('\n', "\r\n")).unwrap(), lock());
}

#[test]
fn a_file_that_does_not_load_says_why() {
    let text = lock().to_text().unwrap();
    for (text, says) in [
        (text.replace("\"version\": 1", "\"version\": 2"), "has version 2, and this toolmoat reads version 1"),
        (r#"{"components": 7, "version": 9}"#.to_owned(), "has version 9"),
        (text.replace("\"version\": 1", "\"version\": 0"), "there is no version 0"),
        (format!("<<<<<<< ours\n{text}=======\n"), "merge conflict"),
        (text.replace("sha256:e3", "sha256:/."), "64 lower-case hexadecimal digits at line 5"),
        (text.replace("\"digest\"", "\"digets\""), "unknown field `digets`"),
        (text[..40].to_owned(), "is damaged"),
        (String::new(), "is damaged"),
        (text.replace("\"description\"", &format!("\"x\": {}", "[".repeat(100_000))), "recursion limit"),
    ] {
        let message = <Lock>::parse(&text).unwrap_err().to_string();
        assert!(message.contains(says), "{message}");
    }
}

#[test]
fn each_difference_is_one_change() {
    let old = tools(json!({ "a": { "description": "x", "title": "t" }, "b": {}, "same": { "x": { "p": 1, "q": 2 } } }));
    let new = tools(json!({ "a": { "description": "y" }, "c": {}, "same": { "x": { "q": 2, "p": 1 } } }));
    let said: Vec<_> = changes(&old, &new).iter().map(ToString::to_string).collect();
    assert_eq!(
        said,
        [
            r#"the description of "a" changed"#,
            r#"the title of "a" changed"#,
            r#"the tool "b" is gone"#,
            r#"the tool "c" is new"#
        ]
    );
    assert_eq!(changes(&new, &new), []);
}

#[test]
fn only_what_cannot_be_seen_counts_as_invisible() {
    assert!(invisible::count(&json!("Größe, 天気, مرحبا, 🦀,\ttabs\r\nand e\u{301}\u{a0}")).is_empty());
    for c in "\0\r\u{1b}\u{85}\u{ad}\u{200b}\u{202e}\u{2028}\u{3164}\u{fe01}\u{feff}\u{e000}\u{e0041}\u{e0100}".chars()
    {
        let found = invisible::count(&json!({ format!("key{c}"): [{ "description": format!("a{c}b") }] }));
        assert_eq!(found.into_values().collect::<Vec<_>>(), [2], "{c:?}");
    }
    assert_eq!(invisible::reveal("a\u{200b}b\n"), "a<U+200B>b\n");
}

#[test]
fn the_digest_of_a_pin_forgives_layout_and_nothing_else() {
    let pinned = json!({ "a": { "description": "ends in \\", "title": "say \" a b" } });
    let unread = |text: &str| serde_json::from_str::<Unread>(text).unwrap();
    let indented = format!("{pinned:#}").replace('\n', "\r\n");
    assert_eq!(unread(&indented).digest(), Digest::of(pinned.to_string().as_bytes()));
    assert_eq!(unread(&indented).read(), tools(pinned));
    for (from, to) in [("a b", "ab"), ("a b", "a  b"), ("ends in", "endsin"), ("title", "titles")] {
        assert_ne!(unread(&indented.replace(from, to)).digest(), unread(&indented).digest(), "{to}");
    }
}
