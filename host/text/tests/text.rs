//! Decoding and escaping, through the crate's public functions.

use toolmoat_text::{Decoder, NotUnicode, decode, decode_labelled, is_binary, printable, printable_json, toml_string};

const GERMAN: &str = "Größe der Tür: 12\r\nSchöne Grüße\n";

fn utf16(text: &str, bytes: fn(u16) -> [u8; 2]) -> Vec<u8> {
    text.encode_utf16().flat_map(bytes).collect()
}

fn utf32(text: &str, bytes: fn(u32) -> [u8; 4]) -> Vec<u8> {
    text.chars().map(u32::from).flat_map(bytes).collect()
}

fn legacy(text: &str, label: &str) -> Vec<u8> {
    encoding_rs::Encoding::for_label(label.as_bytes()).unwrap().encode(text).0.into_owned()
}

/// Bytes, their text and their encoding.
fn samples() -> Vec<(Vec<u8>, String, &'static str)> {
    let marked = format!("\u{feff}{GERMAN}");
    let mut samples = vec![
        (GERMAN.into(), GERMAN.to_owned(), "UTF-8"),
        (marked.clone().into(), GERMAN.into(), "UTF-8"),
        (utf16(&marked, u16::to_le_bytes), GERMAN.into(), "UTF-16LE"),
        (utf16(&marked, u16::to_be_bytes), GERMAN.into(), "UTF-16BE"),
        (utf16(GERMAN, u16::to_le_bytes), GERMAN.into(), "UTF-16LE"),
        (utf16(&GERMAN.repeat(300), u16::to_be_bytes), GERMAN.repeat(300), "UTF-16BE"),
        (utf32(&marked, u32::to_le_bytes), GERMAN.into(), "UTF-32LE"),
        (utf32(&(marked + &"x".repeat(3000)), u32::to_be_bytes), GERMAN.to_owned() + &"x".repeat(3000), "UTF-32BE"),
        (["Grüße ".as_bytes(), b"\xff\n"].concat(), "Grüße \u{fffd}\n".into(), "UTF-8"),
        ("日本語".repeat(4000).into(), "日本語".repeat(4000), "UTF-8"),
        (Vec::new(), String::new(), "UTF-8"),
    ];
    for (text, encoding) in [
        (GERMAN, "windows-1252"),
        ("café\n", "windows-1252"),
        ("price: £5, 20°C\n", "windows-1252"),
        ("item,price\ntea,£2.50\ncake,£3.10\n", "windows-1252"),
        (&("plain line\n".repeat(1000) + &GERMAN.repeat(600)), "windows-1252"),
        ("Łódź to duże miasto.\n", "windows-1250"),
        ("Привет, это обычный русский текст.\n", "windows-1251"),
        ("これは日本語のテキストです。\n", "Shift_JIS"),
        ("这是一段普通的中文文本，用来测试编码。\n", "GBK"),
    ] {
        samples.push((legacy(text, encoding), text.into(), encoding));
    }
    samples
}

#[test]
fn text_reads_the_same_however_it_was_saved() {
    for (bytes, text, encoding) in samples() {
        let decoded = decode(&bytes);
        assert_eq!((&*decoded.text, decoded.encoding), (&*text, encoding));
        assert!(!is_binary(&bytes), "{encoding}");
    }
}

#[test]
fn the_cuts_between_blocks_change_nothing() {
    let mut random = fastrand::Rng::with_seed(1);
    let noise: Vec<Vec<u8>> = (0..20).map(|length| (0..length * 7).map(|_| random.u8(..)).collect()).collect();
    for bytes in samples().into_iter().map(|sample| sample.0).chain(noise) {
        let whole = decode(&bytes);
        for longest in [1, 7, 9000, 40_000] {
            let (mut decoder, mut text, mut rest) = (Decoder::new(None), String::new(), &bytes[..]);
            while !rest.is_empty() {
                let block = rest.split_off(..random.usize(..=longest.min(rest.len()))).unwrap();
                decoder.decode(block, false, &mut text);
            }
            decoder.decode(&[], true, &mut text);
            decoder.decode(&[], true, &mut text);
            assert_eq!(
                (&*text, decoder.encoding_name(), decoder.had_errors()),
                (&*whole.text, whole.encoding, whole.had_errors)
            );
        }
    }
}

#[test]
fn a_label_decides_unless_there_is_a_mark_or_it_is_unknown() {
    for (bytes, label, text) in [
        (&b"\xb3"[..], "ISO-8859-2", "ł"),
        (b"caf\xe9", "utf-8", "caf\u{fffd}"),
        (b"\xff\xfea\0", "utf-8", "a"),
        (b"caf\xe9\n", "no-such", "café\n"),
    ] {
        assert_eq!(decode_labelled(bytes, label).text, text);
    }
}

#[test]
fn binary_is_told_from_text() {
    let late_nul = [&[b'a'; 8000][..], b"\0"].concat();
    for (bytes, binary) in [
        (&b"PK\x03\x04\0\0"[..], true),
        (b"\x01\0\x02\0\x03\0", true),
        (b"a\0b\0c\0", false),
        (b"a.txt\0bb.txt\0cc.txt\0d.c\0", true),
        (&late_nul[1..], true),
        (&late_nul, false),
        (b"\x01\x02\xe9\xff", true),
        ("\x01\x02é".as_bytes(), false),
    ] {
        assert_eq!(is_binary(bytes), binary, "{:?}", &bytes[..bytes.len().min(30)]);
    }
}

#[test]
fn strict_text_is_never_a_guess() {
    for (bytes, expected) in [
        (GERMAN.into(), Ok(GERMAN)),
        (utf16(GERMAN, u16::to_le_bytes), Ok(GERMAN)),
        (legacy(GERMAN, "latin1"), Err(NotUnicode::Invalid { expected: "UTF-8" })),
        ([GERMAN.as_bytes(), b"\xff"].concat(), Err(NotUnicode::Invalid { expected: "UTF-8" })),
        (b"\xff\xfev\0e".into(), Err(NotUnicode::Invalid { expected: "UTF-16LE" })),
        (b"a\0b".into(), Err(NotUnicode::Binary)),
    ] {
        assert_eq!(decode(&bytes).strict(), expected.map(Into::into));
    }
}

#[test]
fn hidden_characters_are_spelt_out_and_emoji_stay() {
    let text = "a\u{1b}\u{e0041}\n\"é 👩‍💻";
    assert_eq!(printable(text), "a\\u{1b}\\u{e0041}\n\"é 👩‍💻");
    assert_eq!(printable_json(text), "a\\u001b\\udb40\\udc41\n\"é 👩‍💻");
    assert_eq!(toml_string(text), r#""a\u001B\U000E0041\u000A\"é 👩\u200D💻""#);
}
