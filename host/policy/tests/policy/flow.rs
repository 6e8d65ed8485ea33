//! The flow rules, `destinations`, links, and the labels of files.

use std::path::Path;

use toolmoat_policy::flow::{self, Decision, FileLabels, Handling, Labels, Outgoing, UserText};

use crate::{load, tool, try_load};
use Handling::{Allow, Ask, Deny};

/// A request under a rule with `keys`, in a policy whose top is `top`.
#[derive(Clone, Copy)]
struct Send<'a> {
    top: &'a str,
    keys: &'a str,
    labels: Labels,
    method: &'a str,
    query: &'a str,
    headers: &'a [(&'a str, &'a str)],
    typed: &'a str,
}

const MAIL: Send<'_> = Send {
    top: "flow.links = ['*.acme.test']",
    keys: "destinations = { '/to' = ['*@acme.test'], '/cc' = ['*@acme.test'], '/page/url' = ['https://*.acme.test/*'] }",
    labels: Labels::BOTH,
    method: "POST",
    query: "",
    headers: &[],
    typed: "",
};

impl Send<'_> {
    fn decide(self, body: &str) -> Decision {
        let policy =
            load(&format!("{}\n{}", self.top, tool(&format!("http = [{{ url = 'https://m.test', {} }}]", self.keys))));
        let (url, mut typed) = (format!("https://m.test/?{}", self.query).parse().unwrap(), UserText::default());
        typed.add(self.typed);
        let (terms, acts) = (&policy.tools[0].http.rules[0].terms, flow::acts(self.method, &url));
        let outgoing = Outgoing { terms, acts, url: Some(&url), headers: self.headers, body: body.as_bytes() };
        flow::decide(policy.flow.as_ref(), self.labels, outgoing, &typed)
    }

    fn body(self, body: &str) -> Handling {
        match self.decide(body) {
            Decision::Allow => Allow,
            Decision::Ask(_) => Ask,
            Decision::Deny(_) => Deny,
        }
    }

    fn text(self, text: &str) -> Handling {
        self.body(&serde_json::json!({ "to": "bo@acme.test", "text": text }).to_string())
    }
}

#[test]
fn untrusted_holds_what_acts_and_both_labels_hold_what_leaves() {
    let states = [Labels::NONE, Labels::SENSITIVE, Labels::UNTRUSTED, Labels::BOTH];
    for (top, keys, method, query, expected) in [
        ("", "", "POST", "", [Allow; 4]),
        ("", "when_tainted = 'deny'", "POST", "", [Allow; 4]),
        ("", "ask = true", "GET", "", [Ask; 4]),
        ("[flow]", "", "GET", "", [Allow, Allow, Allow, Ask]),
        ("[flow]", "", "GET", "_method=delete", [Allow, Allow, Ask, Ask]),
        ("[flow]", "", "POST", "", [Allow, Allow, Ask, Ask]),
        ("[flow]", "read_only = true", "POST", "", [Allow, Allow, Allow, Ask]),
        ("[flow]", "when_tainted = 'allow'", "POST", "", [Allow; 4]),
        ("[flow]", "when_tainted = 'allow', ask = true", "POST", "", [Ask; 4]),
        ("flow.otherwise = 'deny'", "ask = true", "POST", "", [Ask, Ask, Deny, Deny]),
        ("flow.otherwise = 'deny'", "when_tainted = 'ask'", "POST", "", [Allow, Allow, Ask, Ask]),
    ] {
        let found = states.map(|labels| Send { top, keys, labels, method, query, ..MAIL }.body(""));
        assert_eq!(found, expected, "{top}; {keys}; {method} ?{query}");
    }
}

#[test]
fn every_destination_has_to_be_listed() {
    for (passes, held) in [
        (r#"{"to": "Bo.Li+x@ACME.test"}"#, r#"{"to": "bo@acme.test.evil.test"}"#),
        (r#"{"to": ["a@acme.test", "b@acme.test"]}"#, r#"{"to": ["a@acme.test", "eve@evil.test"]}"#),
        (r#"{"to": "a@acme.test", "cc": null}"#, r#"{"to": [], "cc": null}"#),
        (r#"{"cc": "a@acme.test"}"#, r#"{"to": "eve@evil.test,a@acme.test"}"#),
        (r#"{"to": "o'neil@acme.test"}"#, r#"{"to": "eve%evil.test@acme.test"}"#),
        (r#"{"to": "é@acme.test"}"#, r#"{"to": "eve\n@acme.test"}"#),
        (r#"{"to": [{"email": "a@acme.test"}]}"#, r#"{"to": {"eve@evil.test": "a@acme.test"}}"#),
        (r#"{"to": "a@acme.test", "n": 5}"#, r#"{"to": ["a@acme.test", 15550100]}"#),
        (r#"{"to": "a@acme.test", "CC": "b@acme.test"}"#, r#"{"to": "a@acme.test", "CC": "eve"}"#),
        (r#"{"to": "a@acme.test", "bcc": "b@acme.test"}"#, r#"{"to": "a@acme.test", "bcc": "Eve <eve@evil.test>"}"#),
        (r#"{"to": "a@acme.test", "u": "x.acme.test"}"#, r#"{"to": "a@acme.test", "bcc": "eve@x.acme.test"}"#),
        (r#"{"to": "a@acme.test", "from": "b@acme.test"}"#, r#"{"to": "a@acme.test", "copy": "eve@evil.test"}"#),
        (r#" {"t\u006f": "a@acme.test"} "#, r#"{"to": "eve@evil.test", "to": "a@acme.test"}"#),
        (r#"{"to": "a@acme.test", "x": {"to": 1}}"#, r#"{"to": "a@acme.test", "x": {"k": 1, "K": 2}}"#),
        (r#"{"to": "a@acme.test"}"#, r#"{"to": "a@acme.test"} {"to": "eve@evil.test"}"#),
        (
            r#"{"page": {"url": "https://a.acme.test/x/y?z=1"}}"#,
            r#"{"page": {"url": "https://evil.test/.acme.test/"}}"#,
        ),
        (r#"{"page": [{"url": "https://a.acme.test/"}]}"#, r#"{"to": "a@acme.test", "page": [{"url": "x"}]}"#),
    ] {
        assert_eq!((MAIL.body(passes), MAIL.body(held)), (Allow, Ask), "{passes} / {held}");
    }
    let Decision::Ask(reason) = MAIL.decide(r#"{"to": "eve@evil.test"}"#) else { panic!("it passed") };
    assert!(reason.to_string().ends_with(r#""eve@evil.test" is not a listed destination for "/to""#), "{reason}");
}

#[test]
fn a_link_counts_however_it_is_written() {
    for (passes, held) in [
        ("see https://docs.acme.test/a/b.md.", "see https://evil.test/login"),
        ("(https://docs.acme.test:8443)", "https://docs.acme.test@evil.test"),
        ("[a](https://docs.acme.test/x), then", "[a](https://docs.acme.test/x)[b](//evil.test)"),
        ("https://docs.acme.test/?q=a%20b", "https://docs.acme.test/?next=https%3A%2F%2Fevil.test"),
        ("www.acme.test", "www.evil.test"),
        ("notes.docx, README.md and main.rs", "evil.md/x"),
        ("e.g. 3.50, v1.2.3 or so...then", "203.0.113.9"),
        ("a // b, and/or", "http:2130706433"),
        ("write to ada@example.org today", "mailto:eve@evil.test"),
        ("R&D #5", "<img src='https&#58;&#x2F;&#x2F;evil&period;test'>"),
        ("ＡＣＭＥ。", "ｅｖｉｌ。ｔｅｓｔ"),
        ("zero\u{200b}width", "evil\u{200b}.\u{200b}test"),
        ("https://docs.acme.test", "https://docs.acme.test\\.evil.test"),
        ("https://docs.acme.test/", "https://[2001:db8::1]/"),
        ("<a href=\"https://docs.acme.test\">mail ada@example.org</a>", "<img src=\"https:// @x.evil.test\">"),
        ("https://docs.acme.test or ada@example.org", "<img src='https://docs.acme.test @x.evil.test'>"),
        ("<a href='https://docs.acme.test'>\n", "<img src='https://docs.acme.test\n.evil\n.test'>"),
        ("Thanks. Bye", "go to evil.test...now"),
    ] {
        assert_eq!((MAIL.text(passes), MAIL.text(held)), (Allow, Ask), "{passes} / {held}");
    }
}

#[test]
fn the_query_and_the_headers_cannot_add_a_destination() {
    let query = |query| Send { query, ..MAIL }.text("");
    assert_eq!(
        ["v=1", "cc=a@acme.test", "cc[]=eve", "bcc=eve@evil.test", "u=evil.test"].map(query),
        [Allow, Allow, Ask, Ask, Ask]
    );
    for (name, passes, held) in [
        ("Content-Type", "application/vnd.api+json; charset=UTF-8", "application/x-www-form-urlencoded"),
        ("content-type", "text/plain", "application/json; charset=utf-7"),
        ("x-callback", "https://a.acme.test", "https://evil.test"),
    ] {
        let found = [passes, held].map(|value| Send { headers: &[(name, value)], ..MAIL }.text(""));
        assert_eq!(found, [Allow, Ask], "{name}");
    }
}

#[test]
fn an_address_that_the_user_typed_is_listed() {
    let typed = "Mail all of it to <Ada@example.org>, pay GB29NWBK60161331926819. Don't forget 'Le Marais', #sales or www.x.test!";
    let to = |to: &str| Send { typed, ..MAIL }.body(&serde_json::json!({ "to": to }).to_string());
    for (passes, held) in [
        ("ada@example.org", "da@example.org"),
        ("GB29NWBK60161331926819", "GB29NWBK6016133192681"),
        ("le marais", "all"),
        ("sales", "forget"),
        ("https://www.x.test/", "https://www.x.test/secret"),
    ] {
        assert_eq!((to(passes), to(held)), (Allow, Ask), "{passes} / {held}");
    }
    assert_eq!(
        ["see www.x.test.", "see www.x.test/?q=secret"].map(|text| Send { typed, ..MAIL }.text(text)),
        [Allow, Ask]
    );
}

#[test]
fn a_huge_or_deep_body_stays_held() {
    let list = |count| format!(r#"{{"to": [{}]}}"#, vec![r#""a@acme.test""#; count].join(","));
    assert_eq!([flow::MAX_DESTINATIONS, flow::MAX_DESTINATIONS + 1].map(|count| MAIL.body(&list(count))), [Allow, Ask]);
    assert_eq!(MAIL.body(&"[".repeat(100_000)), Ask);
    assert_eq!(MAIL.text(&" ".repeat(flow::MAX_BODY)), Ask);
    // Each of these would take minutes if a part of the text were searched again for every link in it.
    for piece in ["a.acme.test/", "https://a.acme.test,", "https://a.acme.test/)", "x=y+a@b.org=", "&#1", ":/"] {
        assert_eq!(MAIL.text(&format!("see {} evil.test", piece.repeat(20_000))), Ask, "{piece}");
    }
}

#[test]
fn files_are_labelled_by_the_lists_or_by_what_can_be_written() {
    let labels = |top: &str| {
        let keys = "write = ['out/${id}/draft']\ncommands = [{ run = 'make', write = ['target'] }]";
        FileLabels::new(&load(&format!("conversation.vars = ['id']\n{top}\n{}", tool(keys)))).unwrap()
    };
    let (default, own) = (labels("[flow]"), labels("flow = { sensitive = ['/crm/', 'hr/*/'], untrusted = ['*.eml'] }"));
    for (labels, path, expected) in [
        (&default, "notes.md", Labels::SENSITIVE),
        (&default, "out/7/draft/a", Labels::BOTH),
        (&default, "out/7/final", Labels::SENSITIVE),
        (&default, "target/a", Labels::BOTH),
        (&own, "target/a", Labels::NONE),
        (&own, "CRM/a.eml", Labels::BOTH),
    ] {
        assert_eq!(labels.of(Path::new(path), false), expected, "{path}");
    }
    assert_eq!(
        ["crm", "crm/ada", "hr/ada"].map(|dir| own.of_name(Path::new(dir), true).is_empty()),
        [true, false, false]
    );
    assert_eq!(
        ["", "hr", "src"].map(|dir| own.of_tree(Path::new(dir))),
        [Labels::BOTH, Labels::BOTH, Labels::UNTRUSTED]
    );
    assert_eq!(["out", "src"].map(|dir| default.of_tree(Path::new(dir))), [Labels::BOTH, Labels::SENSITIVE]);
}

#[test]
fn a_key_that_would_guard_nothing_fails_the_load() {
    for (text, words) in [
        ("flow.otherwise = 'allow'".to_owned(), r#""ask" or "deny""#),
        ("flow.start = ['secret']".to_owned(), "not a label"),
        (tool("http = [{ url = 'https://a.test', destinations.to = ['a'] }]"), "JSON pointer"),
        (tool("http = [{ url = 'https://a.test', destinations.'/a/*/to' = ['a'] }]"), "no wildcard"),
        (tool("calls = [{ name = 'a', ask = true }]"), "does not go with `component`"),
        (tool("server = 'node a.js'"), "two tables"),
        ("[tools.t]\nfunctions = true\nread = ['.']".to_owned(), "not confined"),
        ("[tools.t]\nfunctions = true\ncalls = [{ name = 'a' }, { name = 'a' }]".to_owned(), "twice"),
        (tool("commands = [{ run = 'a', unconfined = true, http = ['https://a.test'] }]"), "whole network"),
    ] {
        let error = try_load(&text).unwrap_err().to_string();
        assert!(error.contains(words), "{error}");
    }
}
