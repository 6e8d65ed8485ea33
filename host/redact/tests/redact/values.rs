//! Structured values, cuts, and text for a terminal.

use serde_json::json;
use toolmoat_redact::{Redactor, printable};

use crate::aws_key;

const MARKER: &str = "[REDACTED:aws-access-key]";

#[test]
fn json_is_masked_in_keys_strings_and_numbers_and_loses_no_field() {
    let redactor = Redactor::builtin().with_secrets([("pin", "20481234")]).unwrap();
    let (key, other) = (aws_key(), aws_key().replace('7', "2"));
    let redacted = redactor.redact_json(json!({ &key: [[key], null, 7], &other: 20_481_234, "plain": true }));
    let masked = json!({ MARKER: [[MARKER], null, 7], format!("{MARKER} (2)"): "[REDACTED:secret]", "plain": true });
    assert_eq!((redacted.value(), redacted.count()), (&masked, 4));
}

#[test]
fn a_key_gives_its_value_away() {
    let value = ["7f3a9c1e5b2d4860", "a1c3e5f7092b4d6e"].concat();
    let redacted = Redactor::builtin()
        .redact_json(json!({ "X-Api-Key": value, "authorization": "Token abcd1234", "etag": value }));
    let masked =
        json!({ "X-Api-Key": "[REDACTED:api-key]", "authorization": "Token [REDACTED:authorization]", "etag": value });
    assert_eq!(redacted.value(), &masked);
}

#[test]
fn a_cut_splits_neither_a_character_nor_a_marker() {
    let redacted = Redactor::builtin().redact(format!("é {} x", aws_key()));
    for (max, kept) in [(1, ""), (2, "é"), (4, "é "), (27, "é "), (28, &format!("é {MARKER}")), (99, redacted.as_str())]
    {
        assert_eq!(redacted.cut(max).as_str(), kept);
    }
}

#[test]
fn clean_text_is_not_copied() {
    let text = "plain".to_owned();
    let address = text.as_ptr();
    assert_eq!(Redactor::builtin().redact(text).as_str().as_ptr(), address);
}

#[test]
fn printable_text_cannot_steer_a_terminal() {
    assert_eq!(printable("a\x1b[2J\r\u{9b}\u{202e}\n\té 👩‍💻"), "a\\u{1b}[2J\\r\\u{9b}\\u{202e}\n\té 👩‍💻");
}

#[test]
fn a_credential_behind_percent_escapes_is_masked_where_it_was_written() {
    let (key, token) = (aws_key(), ["7f3a9c1e5b2d4860", "a1c3e5f7092b4d6e"].concat());
    let escaped: String = key.bytes().map(|byte| format!("%{byte:02X}")).collect();
    let rows: [(&str, &str); 7] = [
        (&format!("é%20a={escaped}%26b"), &format!("é%20a={MARKER}%26b")),
        (&format!("%zz%4 %41{} {key}", &key[1..]), &format!("%zz%4 {MARKER} {MARKER}")),
        (&format!("h=Bearer+{token}&x"), "h=Bearer+[REDACTED:bearer-token]&x"),
        (&format!("api_key%3D{token}"), "api_key%3D[REDACTED:api-key]"),
        (&format!("GET https://a.{}.test/x", key.to_lowercase()), &format!("GET https://a.{MARKER}.test/x")),
        ("https://asiapacificsoutheast.s3.test/", "https://asiapacificsoutheast.s3.test/"),
        ("100% a+b%20c%", "100% a+b%20c%"),
    ];
    crate::check(&Redactor::builtin().through_escapes(), &rows);
}

#[test]
fn an_abridged_text_keeps_both_ends() {
    let redacted = Redactor::builtin().redact(format!("start{}end", "é".repeat(100)));
    assert_eq!(redacted.clone().abridge(208), redacted);
    assert_eq!(redacted.abridge(48).as_str(), "starté…[194 bytes]…ééend");
}
