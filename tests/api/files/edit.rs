//! `edit_file`.

use serde_json::{Value, json};
use toolmoat::Status;

use super::{Files, key, legacy, private_key, utf16};

fn edit(old: &str, new: &str) -> Value {
    json!({ "path": "a", "edits": [{ "oldText": old, "newText": new }] })
}

#[test]
fn every_byte_outside_the_edit_stays() {
    let files = Files::new();
    let saves: [fn(&str) -> Vec<u8>; 9] = [
        |text| text.into(),
        |text| text.replace('\n', "\r\n").into(),
        |text| text.replace('\n', "\r").into(),
        |text| format!("\u{feff}{text}").into(),
        |text| utf16(&format!("\u{feff}😀{}", text.replace('\n', "\r\n")), u16::to_le_bytes),
        |text| utf16(text, u16::to_be_bytes),
        |text| legacy(text, "latin1"),
        |text| [b"\xe2\x82 \xef\xbf\xbd \xff", text.as_bytes(), b"\xc3"].concat(),
        |text| format!("mixed\r\n{text}\r\n").into(),
    ];
    for save in saves {
        files.put("a", save("Größe\nSchöne Grüße\nTür zu\nend"));
        files.text("edit_file", edit("Grüße\nTür", "Füße\nneu\nTor"));
        assert_eq!(files.bytes("a"), save("Größe\nSchöne Füße\nneu\nTor zu\nend"));
    }
    files.put("a", legacy("これは日本語のテキストです。\n", "shift_jis"));
    files.text("edit_file", edit("日本語", "英語"));
    assert_eq!(files.bytes("a"), legacy("これは英語のテキストです。\n", "shift_jis"));
}

#[test]
fn any_piece_copied_from_read_file_is_replaced_by_just_the_new_text() {
    let files = Files::new();
    let mut random = fastrand::Rng::with_seed(3);
    for _ in 0..40 {
        let lines: Vec<_> = (0..8).map(|number| format!("<{number}é{number}>\r\n")).collect();
        let text = lines.concat();
        files.put("a", &text);
        let start = text.find(&format!("{}é", random.u8(0..4))).unwrap();
        let end = text.find(&format!("é{}", random.u8(4..8))).unwrap();
        let new = ["", "$1", "x\r\ny", &text[start..end].replace('é', "è")][random.usize(..4)].to_owned();
        files.text("edit_file", edit(&text[start..end], &new));
        assert_eq!(files.bytes("a"), [&text[..start], &new, &text[end..]].concat().as_bytes());
    }
}

#[test]
fn edits_apply_in_order_and_return_a_diff() {
    let files = Files::new();
    let before: String = (1..=20).map(|number| format!("l{number}.\n")).collect();
    files.put("a", before.trim_end());
    let edits = json!([
        { "oldText": "l6.\n", "newText": "x\nx\n" },
        { "oldText": "x", "newText": "y", "replaceAll": true },
        { "oldText": "l20.", "newText": "end" },
    ]);
    let diff = "--- a/a\n+++ b/a\n@@ -3,7 +3,8 @@\n l3.\n l4.\n l5.\n-l6.\n+y\n+y\n l7.\n l8.\n l9.\n@@ -17,4 +18,4 @@\n \
                l17.\n l18.\n l19.\n-l20.\n\\ No newline at end of file\n+end\n\\ No newline at end of file\n";
    let dry = files.page("edit_file", json!({ "path": "a", "edits": edits, "dryRun": true }));
    assert_eq!(dry, (diff.to_owned(), "[A dry run: nothing was written.]".to_owned()));
    files.fails("edit_file", json!({ "path": "a", "edits": edits, "dry_run": true }), "dry_run");
    assert_eq!(files.bytes("a"), before.trim_end().as_bytes());
    assert_eq!(files.text("edit_file", json!({ "path": "a", "edits": edits })), diff);
    assert_eq!(files.bytes("a"), before.replace("l6.\n", "y\ny\n").replace("l20.\n", "end").as_bytes());
}

#[test]
fn an_edit_that_cannot_be_made_changes_nothing_and_says_why() {
    let files = Files::new();
    let before = legacy("first\nSchöne Grüße aaa\nif x:\n\treturn x\nif y:\n", "latin1");
    files.put("a", &before);
    for (old, new, words) in [
        ("if ", "", "edit 2 of 2: oldText occurs 2 times, at lines 3, 5"),
        ("aa", "", "occurs 2 times"),
        ("if x:\n    return x", "", "at line 3 differs only in spacing:\nif x:\n\treturn x"),
        ("if x:\n\treturn z", "", "at line 3 comes nearest"),
        ("ne Gru\u{308}ße", "", r#"at line 2, "ne Gr" is followed by "üße aaa"#),
        ("absent", "", "read the file again"),
        ("", "x", "oldText is empty"),
        ("aaa", "→", "windows-1252, which has no '→'"),
    ] {
        let edits = json!([{ "oldText": "first", "newText": "1st" }, { "oldText": old, "newText": new }]);
        files.fails("edit_file", json!({ "path": "a", "edits": edits }), words);
        assert_eq!(files.bytes("a"), before);
    }
    files.put("a", b"\0\0binary");
    files.fails("edit_file", edit("binary", ""), "binary file");
}

#[test]
fn a_marker_that_stays_keeps_its_credential_and_one_that_goes_deletes_it() {
    let files = Files::new();
    let text =
        format!("top\r\na = {}\r\nb = {}\r\n{}end\r\n", key("R4TB"), key("ZZ22"), private_key().replace('\n', "\r\n"));
    files.put("a", &text);
    let seen = files.text("read_file", json!({ "path": "a" }));
    let diff = files.text("edit_file", edit(&seen, &seen.replace("top", "new\ntop").replace("end", "END.")));
    let text = format!("new\r\n{}", text.replace("end", "END."));
    assert_eq!(String::from_utf8(files.bytes("a")).unwrap(), text);
    assert!(diff.contains("+END.") && !diff.contains("Q7ZP") && !diff.contains("MIIE"), "{diff}");

    let [a, b] = [1, 2].map(|number| seen.lines().nth(number).unwrap());
    files.text("edit_file", edit(a, &a.replace("a =", "first =")));
    files.text("edit_file", edit(b, "b = ${KEY}"));
    let text = text.replace("a =", "first =").replace(&key("ZZ22"), "${KEY}");
    assert_eq!(String::from_utf8(files.bytes("a")).unwrap(), text);
}

#[test]
fn no_edit_guesses_splits_swaps_or_uncovers_a_credential() {
    let files = Files::new();
    let url = ["postgres://app:", "h8Zq2LwX9vTe", "@db.internal/main"].concat();
    let text = format!("a = {}\nb = {}\n{url}\n", key("R4TB"), key("ZZ22"));
    files.put("a", &text);
    let seen = files.text("read_file", json!({ "path": "a" }));
    let line: Vec<_> = seen.split_inclusive('\n').collect();
    for (old, new, words) in [
        ("a = AKIAQ", "a = AKIAQ", "was not found"),
        ("a = [RED", "a = ", "split, copy or move"),
        (line[0], &line[0].repeat(2), "split, copy or move"),
        (&[line[0], line[1]].concat(), &[line[1], line[0]].concat(), "split, copy or move"),
        ("postgres://", "", "no longer be recognised"),
        ("a = ", &format!("{}a = ", "x\0".repeat(4000)), "another encoding"),
    ] {
        files.fails("edit_file", edit(old, new), words);
        assert_eq!(files.bytes("a"), text.as_bytes());
    }
    files.text("edit_file", edit("db.internal", "db.example"));
}

#[test]
fn edits_at_the_same_time_all_land() {
    let files = Files::new();
    let list = |state: &str| (0..8).map(|number| format!("item {number} {state}\n")).collect::<String>();
    files.put("a", list("old"));
    std::thread::scope(|scope| {
        for number in 0..8 {
            let (files, change) = (&files, edit(&format!("{number} old"), &format!("{number} new")));
            scope.spawn(move || files.call(Status::Ok, "edit_file", change));
        }
    });
    assert_eq!(files.bytes("a"), list("new").as_bytes());
}
