//! `grep`.

use serde_json::json;

use super::{Files, key, legacy, private_key, utf16};

#[test]
fn it_finds_the_lines_that_a_plain_search_finds() {
    let files = Files::new();
    let mut random = fastrand::Rng::with_seed(7);
    let words = ["fn", "main", "Größe", "MaiN", "a", "[x]", "", " ", "\t", "12", "()"];
    let mut line = || (0..random.usize(0..5)).map(|_| words[random.usize(..words.len())]).collect::<String>();
    let texts: Vec<Vec<String>> = (0..20).map(|_| (0..6).map(|_| line()).chain(["end".into()]).collect()).collect();
    for (number, lines) in texts.iter().enumerate() {
        let text = lines.join(["\n", "\r\n"][number % 2]) + ["", "\n", "\r\n"][number % 3];
        let bytes = if number % 5 == 0 { utf16(&text, u16::to_le_bytes) } else { text.into_bytes() };
        files.put(&format!("d/{number:02}"), bytes);
    }
    let patterns = r"main|Größe (?i)MAIN|GRÖßE main ^fn \)$ ^$ fn.*12 \bmain\b a\s+\w (?i)GRÖSSE|größe [^a-z]{3} \A\d+ a?fn|\[x\]$ (fn.)+a \w\z x*";
    for pattern in patterns.split(' ') {
        let regex = regex::Regex::new(pattern).unwrap();
        let mut expected = String::new();
        for (file, lines) in texts.iter().enumerate() {
            let matching = (1..).zip(lines).filter(|(_, line)| regex.is_match(line));
            expected.extend(matching.map(|(number, line)| format!("d/{file:02}:{number}:{line}\n")));
        }
        if expected.is_empty() {
            expected += "[No matches.]";
        }
        assert_eq!(
            files.all_pages("grep", &json!({ "pattern": pattern, "path": "d", "limit": 50 })).0,
            expected,
            "{pattern}"
        );
    }
}

#[test]
fn options_choose_the_files_and_the_form() {
    let files = Files::new();
    files.put("a.rs", "1\nhit\n3\n4\n5\n6\nHIT\nhit\n9\n");
    files.put("b.py", "hit(\n");
    files.put("c.bin", "hit\0\0\0");
    files.put("d.txt", legacy("Schöne Grüße\n", "latin1"));
    for (arguments, found) in [
        (json!({ "pattern": "hit" }), "a.rs:2:hit a.rs:8:hit b.py:1:hit("),
        (json!({ "pattern": "hit", "glob": "!*.rs" }), "b.py:1:hit("),
        (json!({ "pattern": "hit(", "literal": true }), "b.py:1:hit("),
        (json!({ "pattern": "hit", "files_only": true }), "a.rs b.py"),
        (json!({ "pattern": "Grüße" }), "d.txt:1:Schöne Grüße"),
        (json!({ "pattern": "hit", "path": "c.bin" }), "[That file is binary: not searched.]"),
        (json!({ "pattern": "absent" }), "[No matches.]"),
        (
            json!({ "pattern": "hit", "ignore_case": true, "context": 1 }),
            "a.rs-1-1 a.rs:2:hit a.rs-3-3 -- a.rs-6-6 a.rs:7:HIT a.rs:8:hit a.rs-9-9 -- b.py:1:hit(",
        ),
    ] {
        assert_eq!(files.text("grep", arguments).lines().collect::<Vec<_>>().join(" "), found);
    }
}

#[test]
fn a_bad_pattern_is_explained() {
    let files = Files::new();
    for (pattern, words) in [
        ("hit(", "literal=true"),
        ("(?<=a)b", "look-around"),
        (r"a\nb", "within one line"),
        (r"(\w{1000}){1000}", "too large"),
        (&("(".repeat(5000) + &")".repeat(5000)), "nested"),
    ] {
        files.fails("grep", json!({ "pattern": pattern }), words);
    }
}

#[test]
fn large_files_and_long_lines_keep_their_numbers_and_context() {
    let files = Files::new();
    let filler = "0123456789abcde\n".repeat(16_383);
    files.put(
        "a.log",
        format!("{filler}before 89abcde\nneedle\nafter\n{}needle{}\n", "x".repeat(600_000), "é".repeat(900)),
    );
    let found = files.text("grep", json!({ "pattern": "needle", "context": 1 }));
    let excerpt = format!("[…]{}needle{}[…]", "x".repeat(150), "é".repeat(172));
    assert_eq!(
        found,
        format!("a.log-16384-before 89abcde\na.log:16385:needle\na.log-16386-after\na.log:16387:{excerpt}\n")
    );
}

#[test]
fn no_pattern_tells_two_credentials_apart() {
    let [one, other] = ["R4TB", "ZZ22"].map(|end| {
        let files = Files::new();
        files.put("a.ini", format!("id = {}\n{}", key(end), private_key()));
        files
    });
    let guesses =
        ["6R", "6R|REDACTED", "6R|aws", r"6R|id = \[", r"6R|id = \S+", r"6R|\]$", "(?i)6r|redacted", r"6R|\bprivate"];
    for pattern in guesses.into_iter().chain(["6R|= .[A-Z]", r"id = \w+B", "MIIE", "6R|^$", r"6R|[A-Z]{8}:"]) {
        let arguments = json!({ "pattern": pattern, "context": 2 });
        let found = one.text("grep", arguments.clone());
        assert_eq!(found, other.text("grep", arguments), "{pattern}");
        assert!(!found.contains("Q7ZP") && !found.contains("MIIE"), "{found}");
    }
    for pattern in [r"id = \S+", "id.*$", "= .REDACTED"] {
        assert!(one.text("grep", json!({ "pattern": pattern })).starts_with("a.ini:1:id = [REDACTED:"), "{pattern}");
    }
}
