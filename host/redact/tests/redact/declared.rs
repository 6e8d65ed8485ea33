//! Declared secrets, in every spelling.

use base64::Engine;
use base64::engine::general_purpose::{STANDARD, URL_SAFE_NO_PAD};
use fastrand::Rng;
use toolmoat_redact::Redactor;

use crate::{ALNUM, aws_key, check, drawn, unchanged};

const MARKER: &str = "[REDACTED:secret]";

fn declaring(value: &str) -> Redactor {
    Redactor::builtin().with_secrets([("desk", value)]).unwrap().declared()
}

#[test]
fn a_secret_is_masked_plain_escaped_and_in_hex() {
    let secret = "é p/w+\"100%25\\😀";
    let spellings = [
        secret,
        "%C3%A9%20p%2Fw%2B%22100%2525%5C%F0%9F%98%80",
        "%c3%a9+p/w%2b%22100%2525%5c%f0%9f%98%80",
        r#"é p/w+\"100%25\\😀"#,
        r#"\u00e9 p\/w\u002B\u0022100%25\\\ud83d\ude00"#,
        &hex::encode(secret),
        &hex::encode_upper(secret),
        &secret.bytes().map(|byte| format!("{byte:02x}")).collect::<Vec<_>>().join(" "),
        &STANDARD.encode(secret),
    ];
    for spelling in spellings {
        check(&declaring(secret), &[(&format!("a={spelling};"), &format!("a={MARKER};"))]);
    }
    unchanged(&declaring(secret), &["é p/w+\"100%25\\", "É p/w+\"100%25\\😀", &aws_key()]);
}

#[test]
fn base64_is_masked_at_every_alignment_in_both_alphabets_and_wrapped() {
    let mut rng = Rng::with_seed(1);
    for length in 4..90 {
        let secret = drawn(&mut rng, &format!("{ALNUM}~?>"), length);
        let redactor = declaring(&secret);
        for (before, after) in (0..6).flat_map(|before| (0..3).map(move |after| (before, after))) {
            let message = format!("{}{secret}{}", ".".repeat(before), ".".repeat(after));
            let standard = STANDARD.encode(&message);
            let wrapped = standard.as_bytes().chunks(rng.usize(1..77)).collect::<Vec<_>>().join(&b"\r\n"[..]);
            for text in [standard, URL_SAFE_NO_PAD.encode(&message), String::from_utf8(wrapped).unwrap()] {
                let left = redactor.redact(&text).as_str().replace(MARKER, "").replace(['\r', '\n', '='], "");
                assert!(left.len() <= (before * 8).div_ceil(6) + (after * 8).div_ceil(6) + 1, "{text} left {left}");
            }
        }
    }
}

#[test]
fn a_secret_from_a_file_is_found_with_other_line_ends() {
    let redactor = declaring("\u{feff}first line\r\nsecond line\r\n");
    let rows = [
        ("first line\nsecond line", "[REDACTED:secret]\n[REDACTED:secret]"),
        ("first line\r\nsecond line", "[REDACTED:secret]\r\n[REDACTED:secret]"),
    ];
    check(&redactor, &rows);
}

#[test]
fn secrets_that_overlap_leave_nothing_between_them() {
    let redactor =
        declaring("alpha-beta").with_secrets([("b", "beta-gamma"), ("c", "beta"), ("d", "gamma-delta")]).unwrap();
    check(&redactor, &[("(alpha-beta-gamma-delta)", "([REDACTED:secret])"), ("betabeta", &MARKER.repeat(2))]);
}

#[test]
fn a_secret_that_is_a_word_of_a_marker_leaves_markers_whole() {
    check(&declaring("secret"), &[("my secret.", "my [REDACTED:secret].")]);
}

#[test]
fn a_secret_out_of_bounds_is_refused_by_name_and_never_shown() {
    let refusal = |value: &str| Redactor::builtin().with_secrets([("desk", value)]).unwrap_err().to_string();
    assert!(refusal(" xyz\n").contains("\"desk\" is under 4 bytes") && !refusal("xyz").contains("xyz"));
    assert!(refusal(&"x".repeat(65_537)).contains("over 65536 bytes"));
    assert!(!format!("{:?}", declaring("wxyz")).contains("wxyz"));
    let many = |count| Redactor::builtin().with_secrets((0..count).map(|n| ("name", format!("value {n}"))));
    assert!(many(256).is_ok() && many(257).is_err());
}

#[test]
fn any_secret_is_found_in_any_mixture_of_escapes() {
    let mut rng = fastrand::Rng::with_seed(3);
    let alphabet: Vec<char> = "abcXYZ0189un-_/+:\"é€😀".chars().collect();
    for round in 0..60 {
        let mut secret: Vec<char> = (0..rng.usize(8..200)).map(|_| alphabet[rng.usize(..alphabet.len())]).collect();
        secret.insert(rng.usize(..secret.len()), ['%', '\\', 'a'][round % 3]);
        let redactor = Redactor::builtin().with_secrets([("desk", String::from_iter(&secret))]).unwrap().declared();
        let percent = |c: char| c.to_string().bytes().map(|byte| format!("%{byte:02X}")).collect::<String>();
        let json =
            |c: char| c.encode_utf16(&mut [0; 2]).iter().map(|unit| format!("\\u{unit:04x}")).collect::<String>();
        for escape in [&percent as &dyn Fn(char) -> String, &json] {
            let mut spell = |c: &char| if rng.bool() || "%\\".contains(*c) { escape(*c) } else { c.to_string() };
            let text: String = secret.iter().map(&mut spell).collect();
            assert_eq!(redactor.redact(format!("<{text}>")).as_str(), "<[REDACTED:secret]>", "{text}");
        }
    }
}
