//! Redaction: a secret is masked wherever it stands, the rest is left as it is, and a stream gives the same result.
#![no_main]

use arbitrary::{Result, Unstructured};
use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::json;
use toolmoat_fuzz::{some, text};
use toolmoat_redact::Redactor;

#[rustfmt::skip]
const PIECES: &[&str] = &[
    "\n", "\r\n", " ", "\"", "\\n", "=", ":", "@", ".", "-", "_", "%", "é", "a", "Zq8", "9fK2mXw7Lp0Rt5Yb", "J4N6Q2W8E5R7T3Y1",
    "gh", "p_", "sk", "AK", "IA", "ey", "J", "xox", "b-", "https://", "Bearer ", "Authorization", "api_key", "-----",
    "BEGIN ", "END ", "RSA ", "PRIVATE KEY", "MIIEvQ", "[REDACTED:", "secret", "]",
];
const PATTERNS: &[&str] = &["a", "Zq8", ".", "*", "+", "?", "|", "(", ")", "^", "$", "\\b", "\\w", "(?s)", "[^a]", "é"];
/// Starts every secret, so that none can be mistaken for a part of a marker.
const STEM: &str = "Vh3";
/// A stream scans once it has this many bytes, so text that is put just before that point is cut there.
const BATCH: usize = 128 << 10;

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _exhausted = run(&mut Unstructured::new(bytes));
});

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let (before, after) = (text(input, 24, PIECES)?, text(input, 24, PIECES)?);
    let secret = format!("{STEM}{}x", text(input, 4, PIECES)?);
    let spelled = match input.int_in_range(0..=4)? {
        0 => secret.clone(),
        1 => STANDARD.encode(&secret).trim_end_matches('=').to_owned(),
        2 => hex::encode(&secret),
        3 => secret.bytes().map(|byte| format!("%{byte:02X}")).collect(),
        _ => json!(secret).to_string(),
    };
    let declared = Redactor::builtin().with_secrets([("it", &secret)]).unwrap();
    let patterns = some(input, 1, |input| text(input, 5, PATTERNS))?;
    let redactor = declared.with_patterns(&patterns).unwrap_or(declared);

    let whole = format!("{before}{spelled}{after}");
    let masked = redactor.redact(whole.as_str());
    assert!(masked.count() > 0 && !masked.as_str().contains(&spelled), "{whole:?} became {masked:?}");
    assert_eq!(masked.as_str().matches('\n').count(), whole.matches('\n').count());
    assert_eq!(masked.as_str(), with_markers(&redactor, &whole));

    let limit = input.int_in_range(0..=whole.len())?;
    assert!(masked.cut(limit).as_str().len() <= limit && masked.as_str().starts_with(masked.cut(limit).as_str()));
    let value = redactor.redact_json(json!({ &whole: [&whole], "other": 1 })).into_value();
    assert!(value.as_object().unwrap().len() == 2 && !value.to_string().contains(&spelled), "{value}");

    let step = input.int_in_range(1..=40)?;
    streams_alike(&redactor.declared(), &whole, step);
    let padding = if input.arbitrary::<u8>()? == 1 { BATCH - limit } else { 0 };
    streams_alike(&redactor, &("\n".repeat(padding) + &whole), step + padding);
    Ok(())
}

/// The text with a marker for each thing that `find` reports.
fn with_markers(redactor: &Redactor, whole: &str) -> String {
    let (mut rebuilt, mut at) = (String::new(), 0);
    for found in redactor.find(whole.as_bytes()) {
        rebuilt += &whole[at..found.range.start];
        rebuilt += &found.marker();
        at = found.range.end;
    }
    rebuilt + &whole[at..]
}

fn streams_alike(redactor: &Redactor, whole: &str, step: usize) {
    let (mut stream, mut out) = (redactor.stream(), Vec::new());
    whole.as_bytes().chunks(step).for_each(|chunk| stream.push(chunk, &mut out));
    stream.finish(&mut out);
    let masked = redactor.redact(whole);
    assert_eq!(String::from_utf8_lossy(&out).trim_start(), masked.as_str().trim_start(), "{:?}", whole.trim_start());
    assert_eq!(stream.count(), masked.count());
}
