//! `read_file` and `get_file_info`.

use serde_json::json;
use toolmoat::{Content, Status};

use super::{Files, KEY_LINE, key, legacy, private_key, utf16};

#[test]
fn text_reads_the_same_however_it_was_saved() {
    let files = Files::new();
    let german = "Größe der Tür: 12\r\nSchöne Grüße\n";
    let (russian, japanese) = ("Привет, это обычный русский текст.\n", "これは日本語のテキストです。\n");
    let marked = format!("\u{feff}{german}");
    let late = format!("{}{german}", "plain line\n".repeat(7000));
    let cases = [
        (german.into(), german, "UTF-8"),
        (marked.clone().into_bytes(), german, "UTF-8"),
        (utf16(&marked, u16::to_le_bytes), german, "UTF-16LE"),
        (utf16(&marked, u16::to_be_bytes), german, "UTF-16BE"),
        (utf16(german, u16::to_le_bytes), german, "UTF-16LE"),
        (utf16(german, u16::to_be_bytes), german, "UTF-16BE"),
        (marked.chars().flat_map(|c| u32::from(c).to_le_bytes()).collect(), german, "UTF-32LE"),
        (legacy(german, "latin1"), german, "windows-1252"),
        (legacy("café\n", "latin1"), "café\n", "windows-1252"),
        (legacy("price: £5, 20°C\n", "latin1"), "price: £5, 20°C\n", "windows-1252"),
        (legacy("café,£5\n", "latin1"), "café,£5\n", "windows-1252"),
        (legacy("Łódź to duże miasto.\n", "windows-1250"), "Łódź to duże miasto.\n", "windows-1250"),
        (legacy(&late, "latin1"), &late, "windows-1252"),
        (legacy(russian, "windows-1251"), russian, "windows-1251"),
        (legacy(japanese, "shift_jis"), japanese, "Shift_JIS"),
        (["Grüße ".as_bytes(), b"\xff\n"].concat(), "Grüße \u{fffd}\n", "UTF-8"),
        (Vec::new(), "", "UTF-8"),
    ];
    for (bytes, text, encoding) in cases {
        files.put("a.txt", bytes);
        assert_eq!(files.text("read_file", json!({ "path": "a.txt" })), text, "{encoding}");
        let info = files.call(Status::Ok, "get_file_info", json!({ "path": "a.txt" })).structured.unwrap();
        assert_eq!((&info["encoding"], &info["lines"]), (&json!(encoding), &json!(text.lines().count())));
    }
}

#[test]
fn lines_are_chosen_by_offset_limit_and_tail() {
    let files = Files::new();
    files.put("closed", "1\n2\n3\n");
    files.put("open", "1\n2\n3");
    files.put("wide", utf16("\u{feff}1\n2\n3\n", u16::to_le_bytes));
    for (arguments, text, note) in [
        (json!({ "path": "closed", "offset": 2 }), "2\n3\n", ""),
        (json!({ "path": "closed", "offset": 0, "limit": 3 }), "1\n2\n3\n", ""),
        (json!({ "path": "open", "limit": 2 }), "1\n2\n", "[Lines 1 to 2. There are more: go on with offset=3.]"),
        (json!({ "path": "closed", "tail": 2 }), "2\n3\n", ""),
        (json!({ "path": "open", "tail": 2 }), "2\n3", ""),
        (json!({ "path": "wide", "tail": 1 }), "3\n", ""),
        (json!({ "path": "closed", "tail": u64::MAX }), "1\n2\n3\n", ""),
        (json!({ "path": "closed", "offset": 4 }), "[Nothing at offset=4: the file has 3 lines.]", ""),
        (json!({ "path": "open", "offset": 99 }), "[Nothing at offset=99: the file has 3 lines.]", ""),
    ] {
        assert_eq!(files.page("read_file", arguments), (text.to_owned(), note.to_owned()));
    }
    files.fails("read_file", json!({ "path": "open", "offset": 2, "tail": 1 }), "not both");
    files.fails("read_file", json!({ "path": "open", "column": 9 }), "ends before column 9");
}

#[test]
fn following_the_notes_gives_the_whole_file_and_no_piece_of_a_credential() {
    let files = Files::narrow();
    let long_line = format!("é€😀 {} ", key("R4TB")).repeat(300);
    files.put("a.txt", format!("{}{long_line}\n{}last", "short\n".repeat(900), private_key().repeat(30)));
    let (paged, pages) = files.all_pages("read_file", &json!({ "path": "a.txt" }));
    let wide = Files::new();
    wide.put("a.txt", files.bytes("a.txt"));
    assert_eq!(paged, wide.text("read_file", json!({ "path": "a.txt" })));
    assert!(pages > 10 && paged.ends_with("last") && !paged.contains("Q7ZP") && !paged.contains("MIIE"), "{pages}");
}

#[test]
fn a_credential_is_caught_across_the_blocks_of_a_large_file_and_in_utf16() {
    let files = Files::new();
    for before in [65_400, 65_500, 65_525] {
        let text = format!("{}{}\n{}end\n", "\n".repeat(before), key("R4TB"), private_key());
        for bytes in [text.clone().into_bytes(), utf16(&format!("\u{feff}{}", &text[32_768..]), u16::to_le_bytes)] {
            files.put("a.txt", bytes);
            let whole = files.call(Status::Ok, "read_file", json!({ "path": "a.txt" }));
            assert!(whole.redactions >= 2 && !whole.text().contains("Q7ZP") && !whole.text().contains("8cKj"));
            let last = files.text("read_file", json!({ "path": "a.txt", "tail": 3 }));
            assert!(last.starts_with("[REDACTED:") && last.ends_with("end\n") && !last.contains(KEY_LINE), "{last}");
        }
    }
}

#[test]
fn a_file_that_just_fits_is_not_cut() {
    let files = Files::narrow();
    for (size, is_cut) in [(2048, false), (2049, true)] {
        files.put("a.txt", "x".repeat(size));
        assert_eq!(files.call(Status::Ok, "read_file", json!({ "path": "a.txt" })).truncated, is_cut);
    }
}

#[test]
fn an_image_is_an_image_and_another_binary_is_a_sentence() {
    let files = Files::under(&format!("{}[tools.files.limits]\nimage = \"1KiB\"\n", super::GRANT));
    let png = &crate::picture::png(1, 1, false);
    files.put("dot.dat", png);
    let outcome = files.call(Status::Ok, "read_file", json!({ "path": "dot.dat" }));
    assert!(
        matches!(&outcome.content[..], [Content::Image { media_type, data, .. }] if media_type == "image/png" && data == png)
    );
    for (bytes, words) in [
        (png[..40].to_vec(), "a damaged image (image/png, 40 bytes)"),
        ([&png[..16], &[0; 1024]].concat(), "an image over the limit of 1024 bytes (image/png, 1040 bytes)"),
        (b"PK\x03\x04\0\0".to_vec(), "a binary file (application/zip, 6 bytes)"),
        (b"\x01\0\x02\0\x03\0".to_vec(), "a binary file (application/octet-stream, 6 bytes)"),
    ] {
        files.put("a.png", bytes);
        assert_eq!(
            files.text("read_file", json!({ "path": "a.png" })),
            format!("[\"a.png\" is {words}, so it is not shown.]")
        );
    }
}

#[test]
fn an_image_too_large_for_a_model_is_scaled_down_and_a_pdf_is_named() {
    let files = Files::new();
    for (width, height, noise, note) in [(2, 9000, false, "1 by 8000"), (1200, 1200, true, "1200 by 1200.")] {
        files.put("a.png", crate::picture::png(width, height, noise));
        let outcome = files.call(Status::Ok, "read_file", json!({ "path": "a.png" }));
        let [Content::Image { media_type, data, .. }, Content::Text(said)] = &outcome.content[..] else { panic!() };
        assert_eq!((media_type.as_str(), &data[..2]), ("image/jpeg", &[0xff, 0xd8][..]));
        assert!(data.len() < 3_900_000 && said.contains(note), "{said}");
    }
    files.put("a.pdf", "%PDF-1.4\n1 0 obj\n");
    assert!(files.text("read_file", json!({ "path": "a.pdf" })).contains("(application/pdf, 17 bytes)"));
}

#[test]
fn lines_can_be_numbered_across_pages() {
    let files = Files::narrow();
    files.put("a", "line\n".repeat(1000));
    let (text, pages) = files.all_pages("read_file", &json!({ "path": "a", "line_numbers": "true" }));
    assert_eq!(text, (1..=1000).map(|number| format!("{number}\tline\n")).collect::<String>());
    assert!(pages > 3);
}

#[test]
fn several_files_share_one_result_and_a_miss_stops_no_other() {
    let files = Files::narrow();
    files.put("a", "one\n");
    files.put("long", "line\n".repeat(1000));
    let outcome = files.call(Status::Ok, "read_file", json!({ "path": "long", "more_paths": ["absent", "a"] }));
    let [Content::Text(long), Content::Text(absent), Content::Text(last)] = &outcome.content[..] else { panic!() };
    assert!(long.contains("go on with offset=") && absent.contains("does not exist"), "{long}{absent}");
    assert_eq!((last.as_str(), outcome.truncated), ("==> a <==\none\n", true));
    files.call(Status::Denied, "read_file", json!({ "path": ".env", "more_paths": ["../a"] }));
}

#[test]
fn a_miss_names_what_is_near_but_never_what_is_hidden() {
    let files = Files::new();
    files.put("src/Main.rs", "");
    files.put("shot 1\u{202f}PM.txt", "");
    files.put(".env", "");
    files.link("broken", "nowhere");
    for (path, words) in [
        ("src/main.rs", "did you mean \"src/Main.rs\"?"),
        ("src/Main.py", "did you mean \"src/Main.rs\"?"),
        ("scr/Main.rs", "did you mean \"src/Main.rs\"?"),
        (&format!("{}/src/Mian.rs", files.world.ws.display()), "did you mean \"src/Main.rs\"?"),
        ("shot 1 PM.txt", "did you mean \"shot 1\u{202f}PM.txt\"?"),
        ("src\\Main.rs", "not with a backslash"),
        ("broken", "is a link"),
        ("env", "does not exist; search_files"),
        ("src", "list_directory"),
    ] {
        files.fails("read_file", json!({ "path": path }), words);
    }
}
