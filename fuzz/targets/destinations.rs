//! Any body under a rule with `destinations`: one that passes names only listed recipients, and links only to listed
//! hosts, as serde_json and the `url` crate read it. A plain message to a listed recipient does pass.
#![no_main]

use std::sync::LazyLock;

use arbitrary::{Result, Unstructured};
use serde_json::{Value, json};
use toolmoat_fuzz::{parse, some, text};
use toolmoat_policy::Policy;
use toolmoat_policy::flow::{Decision, Labels, Outgoing, UserText, decide};
use url::{Host, Url};

static POLICY: LazyLock<Policy> = LazyLock::new(|| {
    let tool = "[tools.t]\nfunctions = true\ncalls = [{ name = 'send', destinations.'/to' = ['*@ok.test'] }]";
    parse(&format!("version = 1\nflow.links = ['ok.test']\n{tool}")).unwrap()
});
#[rustfmt::skip]
const PIECES: &[&str] = &[
    "a", "a@ok.test", "ok.test", "evil.test", "https://", "https://ok.test", "http:", "@", ".", "/", "\\", ":", ",", " ",
    ")", "'", "?", "#", "%2F", "&#46;", "\u{200b}", "。", "192.0.2.1",
];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    check(bytes);
    let _exhausted = run(&mut Unstructured::new(bytes));
});

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let words =
        some(input, 4, |input| input.choose(&["hello", "é", "https://ok.test/a", "notes.txt", "3.5"]).copied())?;
    let plain = json!({ "to": "a@ok.test", "text": words.join(" ") }).to_string();
    assert!(check(plain.as_bytes()), "{plain} is held");

    // A body with no listed recipient is held whatever its text, so each half is also tried beside a harmless other.
    let (to, words) = (some(input, 2, |input| text(input, 3, PIECES))?, text(input, 12, PIECES)?);
    let key = *input.choose(&["to", "TO", "To"])?;
    for body in [json!({ key: to }), json!([{ key: to, "text": words }]), json!({ key: "a@ok.test", "text": words })] {
        check(body.to_string().as_bytes());
    }
    Ok(())
}

/// Returns whether the body passes.
fn check(body: &[u8]) -> bool {
    let outgoing = Outgoing { terms: POLICY.tools[0].call_terms("send"), acts: true, url: None, headers: &[], body };
    let passes = decide(POLICY.flow.as_ref(), Labels::BOTH, outgoing, &UserText::default()) == Decision::Allow;
    if passes {
        assert!(recipients(&serde_json::from_slice(body).unwrap(), Place::Top) > 0, "it names no recipient");
    }
    passes
}

#[derive(Clone, Copy, PartialEq)]
enum Place {
    Top,
    Recipient,
    Text,
}

/// Checks every value, and counts those that a server would take for a recipient.
fn recipients(value: &Value, place: Place) -> usize {
    match (value, place) {
        (Value::Array(items), _) => items.iter().map(|item| recipients(item, place)).sum(),
        (Value::Object(entries), _) => {
            let inner = |key: &str| match place {
                Place::Top if key.eq_ignore_ascii_case("to") => Place::Recipient,
                Place::Top => Place::Text,
                _ => place,
            };
            let keys = entries.keys().filter(|key| place == Place::Recipient && key.contains('@'));
            keys.inspect(|key| is_listed(key)).count()
                + entries.iter().map(|(key, value)| recipients(value, inner(key))).sum::<usize>()
        }
        (Value::Null, _) => 0,
        (_, Place::Recipient) => {
            is_listed(value.as_str().unwrap_or_else(|| panic!("{value} is no address")));
            1
        }
        _ => {
            value.as_str().into_iter().flat_map(str::split_whitespace).for_each(links_to_listed_host);
            0
        }
    }
}

fn is_listed(to: &str) {
    let (name, host) = to.split_once('@').unwrap_or_else(|| panic!("{to:?} is no address"));
    assert!(host.eq_ignore_ascii_case("ok.test") && !name.contains([' ', ',', ';', '\n', '<']), "{to:?}");
}

/// A browser would take the whole word, where a chat client may end the link earlier. A host such as `ok.test)a` is
/// another than the listed one, but nobody can own it.
fn links_to_listed_host(word: &str) {
    let Some(url) = Url::parse(word).ok().filter(|url| matches!(url.scheme(), "http" | "https")) else { return };
    let Some(Host::Domain(host)) = url.host() else { panic!("{word:?} links to an address") };
    let host = host.trim_end_matches('.');
    let owner = host.strip_suffix(".test").and_then(|rest| rest.rsplit('.').next());
    let can_be_owned = owner.is_some_and(|name| name.bytes().all(|it| it.is_ascii_alphanumeric() || it == b'-'));
    assert!(host == "ok.test" || !can_be_owned, "{word:?} links to {host}");
}
