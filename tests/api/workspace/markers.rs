//! A redaction marker never takes the place of the credential that it stands for.

use toolmoat_tests::aws_key;

use super::*;

const MARKER: &str = "[REDACTED:aws-access-key]";

fn settings(key: &str, region: &str) -> String {
    format!("key:␣{key}\nregion:␣{region}\n")
}

fn on_disk(contents: &str) -> String {
    contents.replace('␣', " ")
}

#[test]
fn a_marker_is_not_written_over_a_credential_on_any_route() {
    let w = World::new();
    let (old, new) = (on_disk(&settings(&aws_key(), "one")), settings(MARKER, "two"));
    let host = host(&w, "", EVERYTHING);
    let (head, tail) = new.split_at(new.find("ACTED").unwrap());
    let routes: [&[(&str, &str)]; 6] = [
        &[(&format!("replace app.ini {new}"), "!denied")],
        &[(&format!("put app.ini {new}"), DENIED)],
        &[(&format!("std_write app.ini {new}"), "!")],
        &[(&format!("put draft {new}"), OK), ("rename draft app.ini", DENIED)],
        &[("open app.ini flags=write into=1", "file"), (&format!("write fd=1 offset=5 text={MARKER}"), DENIED)],
        &[
            ("open app.ini flags=write,truncate into=1", "file"),
            (&format!("write_stream fd=1 text={head}"), OK),
            (&format!("write_stream fd=1 text={tail}"), DENIED),
            ("write_stream fd=1 text=more", DENIED),
        ],
    ];
    for rows in routes {
        w.put("app.ini", &old);
        assert!(check(&host, rows).denials[0].reason.contains("real credential"));
        assert_eq!(text(&w, "app.ini"), old, "{rows:?}");
    }
}

#[test]
fn a_credential_in_utf_16_is_kept_too() {
    let w = World::new();
    let old = format!("\u{feff}key: {}\r\n", aws_key());
    let old: Vec<u8> = old.encode_utf16().flat_map(u16::to_le_bytes).collect();
    let file = w.put("app.ini", &old);
    let wide: String = MARKER.chars().flat_map(|c| [c, '\0']).collect();
    let rows = [(&*format!("replace app.ini {MARKER}"), "!denied"), (&format!("replace app.ini {wide}"), "!denied")];
    check(&host(&w, "", EVERYTHING), &rows);
    assert_eq!(fs::read(file).unwrap(), old);
}

#[test]
fn edits_that_lose_no_credential_to_a_marker_go_through() {
    let w = World::new();
    let host = host(&w, "", EVERYTHING);
    let (with_key, note) = (settings(&aws_key(), "one"), format!("logs␣show␣{MARKER}\n"));
    let edits = [
        (with_key.clone(), settings(&aws_key(), "two")),
        (with_key.clone(), settings("from-the-environment", "one")),
        (with_key.clone(), format!("{note}{with_key}")),
        (format!("{note}{with_key}"), format!("{note}{}", settings("revoked", "one"))),
        (settings("none", "one"), settings(MARKER, "one")),
    ];
    for ((old, new), op) in edits.iter().flat_map(|edit| [(edit, "replace"), (edit, "put")]) {
        w.put("app.ini", on_disk(old));
        check(&host, &[(&format!("{op} app.ini {new}"), OK)]);
        assert_eq!(text(&w, "app.ini"), on_disk(new));
    }
}
