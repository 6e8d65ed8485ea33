//! Any body under a rule with `destinations`: one that passes names only listed recipients, and links only to listed
//! hosts, as serde_json and the `url` crate read it.
#![no_main]

use arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use toolmoat_fuzz::{parse, some, text};
use toolmoat_policy::flow::{Decision, Labels, Outgoing, UserText, decide};
use url::Url;

const POLICY: &str = "version = 1\nflow.links = ['ok.test']\n[tools.t]\nfunctions = true\n\
                      calls = [{ name = 'send', destinations.'/to' = ['*@ok.test'] }]";
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "a@ok.test", "ok.test", "evil.test", "https://", "https://ok.test", "http:", "@", ".", "/", "\\", ":", ",", " ",
    ")", "'", "?", "#", "%2F", "&#46;", "\u{200b}", "。",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    _ = message(&mut Unstructured::new(bytes)).map(|body| check(body.as_bytes()));
});

fn message(input: &mut Unstructured<'_>) -> Result<String> {
    let to = some(input, 2, |input| text(input, 3, PIECES))?;
    Ok(json!({ "to": to, "text": text(input, 12, PIECES)? }).to_string())
}

fn check(body: &[u8]) {
    let policy = parse(POLICY).unwrap();
    let outgoing = Outgoing { terms: policy.tools[0].call_terms("send"), acts: true, url: None, headers: &[], body };
    if decide(policy.flow.as_ref(), Labels::BOTH, outgoing, &UserText::default()) != Decision::Allow {
        return;
    }
    let value: Value = serde_json::from_slice(body).unwrap();
    for to in value["to"].as_array().into_iter().flatten().chain([&value["to"]]).filter_map(Value::as_str) {
        let (name, host) = to.split_once('@').unwrap();
        assert!(host.eq_ignore_ascii_case("ok.test") && !name.contains([' ', ',', ';', '\n', '<']), "{to:?}");
    }
    // A browser would take the whole word, where a chat client may end the link earlier.
    let words = value["text"].as_str().unwrap_or_default().split_whitespace();
    for url in words.filter_map(|word| Url::parse(word).ok()).filter(|url| url.scheme().starts_with("http")) {
        assert!(!url.host_str().unwrap().trim_end_matches('.').ends_with("evil.test"), "{url}");
    }
}
