//! Command rules: a command line is allowed exactly when it starts with the words of a rule.
#![no_main]

use arbitrary::{Result, Unstructured};
use toolmoat_fuzz::{granting, list, quoted, some, text};
use toolmoat_policy::command::{Grant, decide};
use toolmoat_policy::{Policy, diff};

const PIECES: &[&str] = &["git", "log", "a", "-c", "--", " ", "=", "'", "\"", "\\", "*", ";", "~", "/", "\n", "é"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _exhausted = run(&mut Unstructured::new(bytes));
});

/// A rule's words, and whether it is exact.
type Rule = (Vec<String>, bool);

fn words(input: &mut Unstructured<'_>) -> Result<Vec<String>> {
    some(input, 4, |input| text(input, 2, PIECES))
}

fn load(rules: &[Rule]) -> Option<Policy> {
    let rules: Vec<_> =
        rules.iter().map(|(run, exact)| format!("{{ run = {}, exact = {exact} }}", list(run))).collect();
    granting("", &format!("commands = [{}]", rules.join(", "))).ok()
}

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let argv = words(input)?;
    let mut rules = || some(input, 3, |input| Ok((words(input)?, input.arbitrary()?)));
    let (rules, others): (Vec<Rule>, _) = (rules()?, rules()?);
    one_string_is_split_at_spaces(&text(input, 8, PIECES)?);
    let Some(policy) = load(&rules) else { return Ok(()) };
    let grant = &policy.tools[0].commands;
    let verdict = decide(grant, argv.clone());

    let at_home = |words: &[String]| words.first().is_some_and(|program| program.starts_with('~'));
    let covers =
        |(words, exact): &Rule| argv.get(..words.len()) == Some(words) && (!exact || argv.len() == words.len());
    if !rules.iter().any(|(words, _)| at_home(words)) {
        assert_eq!(verdict.is_ok(), rules.iter().any(covers) && !argv.concat().contains('\0'), "{rules:?} {argv:?}");
    }
    match &verdict {
        Ok(permit) => {
            assert_eq!(permit.argv(), argv);
            let reversed = Grant { rules: grant.rules.iter().rev().cloned().collect() };
            assert_eq!(decide(&reversed, argv.clone()).unwrap().rule(), permit.rule());
        }
        Err(denial) => denial.fix.iter().for_each(|fix| a_fix_allows_this(fix, &argv)),
    }
    if let Some(old) = load(&others).filter(|old| verdict.is_ok() && diff(old, &policy).wider.is_empty()) {
        assert!(decide(&old.tools[0].commands, argv).is_ok(), "diff misses that {rules:?} is wider than {others:?}");
    }
    Ok(())
}

fn a_fix_allows_this(fix: &str, argv: &[String]) {
    let fixed = granting("", fix).unwrap_or_else(|error| panic!("{fix}: {error}"));
    let grant = &fixed.tools[0].commands;
    assert!(decide(grant, argv.to_vec()).is_ok(), "{fix} does not allow {argv:?}");
    let rule = &grant.rules[0];
    assert!(!rule.unconfined && argv.starts_with(&rule.words), "{fix}");
}

fn one_string_is_split_at_spaces(line: &str) {
    let Ok(policy) = granting("", &format!("commands = [{}]", quoted(line))) else { return };
    if !line.contains(['\'', '"', '~']) {
        assert_eq!(policy.tools[0].commands.rules[0].words, line.split_whitespace().collect::<Vec<_>>());
    }
}
