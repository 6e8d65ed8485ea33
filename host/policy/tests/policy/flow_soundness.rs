//! Whenever `diff` finds nothing wider, no conversation gets a milder answer from the new policy, or fewer labels.

use std::path::Path;

use fastrand::Rng;
use toolmoat_policy::flow::{FileLabels, Handling, Labels};
use toolmoat_policy::testing::{Judge, Probe, Test};
use toolmoat_policy::workspace::Access;
use toolmoat_policy::{HostPaths, Policy, Vars, diff};

use crate::load;

const TERMS: &[&str] = &[
    "",
    "ask = true",
    "read_only = true",
    "labels = []",
    "labels = ['sensitive']",
    "when_tainted = 'allow'",
    "when_tainted = 'deny'",
    "destinations.'/to' = ['*@a.test']",
    "destinations.'/to' = ['bo@a.test'], when_tainted = 'deny'",
    "destinations = { '/to' = ['*@a.test'], '/cc' = ['*@a.test'] }",
];
const URLS: &[&str] = &["", "/a", "/a/b", "/${x}", "/${y}", "/${x}/b", "/a/${y}"];
const PATTERNS: &[&str] = &["[]", "['a']", "['/a/']", "['a', 'b']", "['*', '!b']", "['*']"];
const PLACES: &[&str] = &["[]", "['.']", "['a']", "['a/${x}']", "['${y}', 'b']"];
const BODIES: &[&str] = &[
    r#"{"to": "bo@a.test"}"#,
    r#"{"to": "al@a.test"}"#,
    r#"{"cc": "al@a.test"}"#,
    r#"{"to": "bo@a.test", "cc": "eve"}"#,
    r#"{"to": "bo@a.test", "text": "www.b.test"}"#,
];
const SLOTS: usize = 14;

fn pick<T: Copy>(rng: &mut Rng, from: &[T]) -> T {
    from[rng.usize(..from.len())]
}

/// One line or item of a policy. `policy` says what each slot is.
fn slot(rng: &mut Rng, index: usize) -> String {
    let mut maybe =
        |key: &str, values: &[&str]| if rng.bool() { format!("{key} = {}", pick(rng, values)) } else { String::new() };
    match index {
        0 => maybe("flow.sensitive", PATTERNS),
        1 => maybe("flow.untrusted", PATTERNS),
        2 => maybe("flow.start", &["[]", "['untrusted']", "['sensitive']"]),
        3 => maybe("flow.links", &["['*.b.test']", "['www.b.test']"]),
        4 => maybe("flow.otherwise", &["'ask'", "'deny'"]),
        5 => maybe("workspace.ask", PATTERNS),
        6 => maybe("read", PLACES),
        7 => maybe("write", PLACES),
        8 => pick(rng, TERMS).to_owned(),
        9 => pick(rng, &["", "ask = true", "unconfined = true", "http = ['https://a.test/a']"]).to_owned(),
        _ if rng.usize(..4) == 0 => String::new(),
        _ => {
            format!("{{ url = 'https://a.test{}', methods = ['GET', 'POST'], {} }},", pick(rng, URLS), pick(rng, TERMS))
        }
    }
}

fn policy(slots: &[String]) -> Policy {
    load(&format!(
        "conversation.vars = ['x', 'y']\n{}\n[tools.t]\ncomponent = 'a.wasm'\n{}\ncommands = [{{ run = 'a', {} }}]\n\
         http = [{}]\n[tools.f]\nfunctions = true\ncalls = [{{ name = 'send', {} }}]",
        slots[..6].join("\n"),
        slots[6..8].join("\n"),
        slots[9],
        slots[10..].concat(),
        slots[8]
    ))
}

fn test(rng: &mut Rng) -> Test {
    let path = (0..rng.usize(1..=3)).map(|_| pick(rng, &["a", "b", "c"])).collect::<Vec<_>>().join("/");
    let probe = match rng.usize(..8) {
        0 => Probe::Path(Access::Read, path),
        1 => Probe::Path(Access::Write, path),
        2 => Probe::Call("send".into()),
        3 => Probe::Run(vec!["a".into()]),
        _ => Probe::Http {
            method: pick(rng, &["GET", "POST"]).into(),
            url: format!("https://a.test/{path}").parse().unwrap(),
            address: None,
        },
    };
    let values = ["x", "y"].map(|name| (name.to_owned(), pick(rng, &["", "a", "b", "c"]).to_owned()));
    let vars: Vars = values.into_iter().filter(|(_, value)| !value.is_empty()).collect();
    let labels = pick(rng, &[Labels::NONE, Labels::UNTRUSTED, Labels::SENSITIVE, Labels::BOTH]);
    Test {
        name: None,
        line: 0,
        tool: None,
        probe,
        labels,
        vars,
        body: pick(rng, BODIES).into(),
        expect: Handling::Allow,
    }
}

/// The labels that a conversation has after the request of `test`, if the policy has `[flow]`.
fn labels_after(policy: &Policy, test: &Test) -> Option<Labels> {
    let tool = policy.tools[0].bind(&test.vars).unwrap_or_else(|| (*policy.tools[0]).clone());
    let brought = match &test.probe {
        Probe::Path(Access::Read, path) if tool.paths.places(Access::Read).any(|it| it.covers(Path::new(path))) => {
            FileLabels::new(policy)?.of(Path::new(path), false)
        }
        Probe::Http { method, url, .. } => tool.http.rules[tool.http.rule_for(method, url)?].brings(),
        Probe::Call(name) => policy.tools[1].call_brings(name),
        _ => return None,
    };
    Some(brought.union(policy.flow.as_ref()?.start))
}

#[test]
fn a_policy_that_is_not_wider_holds_all_that_the_old_one_held() {
    let rounds = std::env::var("TOOLMOAT_ROUNDS").map_or(840, |rounds| rounds.parse().unwrap());
    let (mut proved, mut held) = ([0; SLOTS], 0);
    for seed in 0..rounds {
        let (rng, edited) = (&mut Rng::with_seed(seed), seed as usize % SLOTS);
        let before: Vec<_> = (0..SLOTS).map(|index| slot(rng, index)).collect();
        let mut after = before.clone();
        after[edited] = slot(rng, edited);
        let (old, new) = (policy(&before), policy(&after));
        if before == after || !diff(&old, &new).wider.is_empty() {
            continue;
        }
        proved[edited] += 1;
        let (old_judge, new_judge) = (Judge::new(&old, &HostPaths::default()), Judge::new(&new, &HostPaths::default()));
        // An unconfined command stands for any request, which a test of a `url` does not count.
        let counts = |test: &Test| !(before[9].contains("unconfined") && matches!(test.probe, Probe::Http { .. }));
        for test in (0..100).map(|_| test(rng)).filter(counts) {
            let (was, is) = (old_judge.run(&test).0, new_judge.run(&test).0);
            let context = || format!("seed {seed}: {test:?}\n{before:?}\n{after:?}");
            // A command that was unconfined and is now confined is not held, and can no longer send anything.
            assert!(
                is >= was || (edited == 9 && before[9].contains("unconfined")),
                "{was:?} became {is:?}, {}",
                context()
            );
            if let Some((had, has)) = labels_after(&old, &test).zip(labels_after(&new, &test)) {
                assert!(has.contains(had), "{had} became {has}, {}", context());
            }
            held += u64::from(is == Handling::Ask);
        }
    }
    // The property would also hold for a `diff` that always says "wider", and for policies that hold nothing.
    assert!(proved.iter().all(|count| *count > rounds / 300), "too few edits were proved no wider: {proved:?}");
    assert!(held > rounds, "too few requests were held: {held}");
}
