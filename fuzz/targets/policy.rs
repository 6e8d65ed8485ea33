//! Any bytes as a policy file: it loads or is refused in plain words, however it was saved, and can be reviewed.
#![no_main]

use toolmoat_fuzz::{parse, steers_a_terminal};
use toolmoat_policy::check::{Facts, check};
use toolmoat_policy::explain::explain;
use toolmoat_policy::flow::Handling;
use toolmoat_policy::testing::Judge;
use toolmoat_policy::{HostPaths, Policy, decode, diff, exceeds};

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let loaded = decode(bytes, "toolmoat.toml").and_then(|text| Ok((parse(&text)?, text)));
    match loaded {
        Ok((policy, text)) => {
            loads_the_same_however_it_is_saved(&policy, &text);
            can_be_reviewed(&policy);
        }
        Err(error) => {
            assert!(!error.message.is_empty() && !steers_a_terminal(&error.to_string()), "{error:?}");
            let lines = bytes.iter().filter(|byte| matches!(byte, b'\n' | b'\r')).count() + 1;
            assert!(error.position.is_none_or(|(line, column)| (1..=lines).contains(&line) && column > 0), "{error:?}");
        }
    }
});

fn loads_the_same_however_it_is_saved(policy: &Policy, text: &str) {
    let text = text.trim_start_matches('\u{feff}');
    let marked = format!("\u{feff}{text}");
    let mut saved = vec![marked.encode_utf16().flat_map(u16::to_le_bytes).collect(), marked.into_bytes()];
    if !text.contains('\r') {
        saved.push(text.replace('\n', "\r\n").into_bytes());
    }
    for bytes in saved {
        let again = parse(&decode(&bytes, "toolmoat.toml").unwrap()).unwrap();
        assert_eq!(format!("{again:?}"), format!("{policy:?}"));
    }
}

fn can_be_reviewed(policy: &Policy) {
    let same = diff(policy, policy);
    assert!(same.wider.is_empty() && same.narrower.is_empty() && exceeds(policy, policy).is_empty(), "{same:?}");

    let bare = Policy { tools: Vec::new(), ..policy.clone() };
    let grants = policy
        .as_written()
        .tools
        .iter()
        .any(|it| it.has_calls() || !it.paths.is_empty() || !it.commands.is_empty() || !it.http.is_empty());
    assert!(!grants || !diff(&bare, policy).wider.is_empty(), "a grant appears unnoticed");

    let explained = explain(policy);
    assert_eq!(explained.tools.len(), policy.tools.len());
    assert!(!explained.to_text().is_empty() && !explained.to_markdown().is_empty());

    let is_credential = &|_: &str| false;
    let facts = Facts { home: None, program_dirs: vec![], credential_files: vec![], tracked: vec![], is_credential };
    assert!(check(policy, &facts).iter().all(|warning| !warning.message.is_empty() && !warning.fix.is_empty()));

    for test in &policy.tests {
        let (verdict, why) = Judge::new(policy, &HostPaths::of(policy)).run(test);
        assert!(!why.is_empty() && (grants || verdict == Handling::Deny), "{why}");
    }
}
