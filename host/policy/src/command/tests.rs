//! Which rule covers a command line, and what the operator is told about a failure.

use super::*;
use crate::denial::Denial;
use crate::workspace::{HostPaths, Rules, Settings};

fn rule(run: &str, exact: bool) -> Rule {
    Rule { words: run.split(' ').map(str::to_owned).collect(), exact, ..Rule::default() }
}

fn verdict(rules: &[Rule], argv: &[&str]) -> Result<String, Denial> {
    let argv = argv.iter().map(|&word| word.to_owned()).collect();
    decide(&Grant { rules: rules.to_vec() }, argv).map(|permit| permit.rule().to_string())
}

#[test]
fn a_rule_covers_whole_leading_words_only() {
    let mut rules = vec![rule("git status", false), rule("make test", true), rule("ls", false), rule("ls -l", false)];
    for _ in 0..2 {
        for (argv, expected) in [
            (&["git", "status"][..], Some("git status")),
            (&["git", "status", "--short"], Some("git status")),
            (&["git"], None),
            (&["git", "statusx"], None),
            (&["git", "-c", "a=b", "status"], None),
            (&["git status"], None),
            (&["/usr/bin/git", "status"], None),
            (&["./ls"], None),
            (&["LS"], None),
            (&["make", "test"], Some("make test")),
            (&["make", "test", ""], None),
            (&["ls", "-a"], Some("ls")),
            (&["ls", "-l", "x"], Some("ls -l")),
            (&["ls", "a\0b"], None),
            (&[""], None),
            (&[], None),
        ] {
            assert_eq!(verdict(&rules, argv).ok().as_deref(), expected, "{argv:?}");
        }
        rules.reverse();
    }
}

#[test]
fn a_denial_lists_what_may_run_and_offers_the_narrowest_rule() {
    let denial = verdict(&[rule("git status", false)], &["git", "push"]).unwrap_err();
    assert_eq!(denial.reason, r#"no rule covers this "git" command; this tool may run: git status"#);
    assert_eq!(denial.fix.unwrap(), r#"commands = [{ run = "git push", exact = true }]"#);
}

#[test]
fn a_command_line_has_a_limit() {
    let rules = [rule("ls", false)];
    assert!(verdict(&rules, &["ls", &"x".repeat(MAX_ARGV - 4)]).is_ok());
    assert!(verdict(&rules, &["ls", &"x".repeat(MAX_ARGV - 3)]).unwrap_err().reason.contains("`stdin`"));
}

#[test]
fn a_hint_names_the_key_that_would_help() {
    let rules = Rules::new(&Settings::default(), &HostPaths::default());
    for (printed, expected) in [
        ("find: ‘expr’: Permission denied", Some("`subprocesses = true`")),
        ("make: cc: Permission denied", Some("`subprocesses = true`")),
        ("sh: 1: /usr/bin/tr: Permission denied", Some("`subprocesses = true`")),
        ("node: listen EACCES: permission denied /tmp/a.pipe", Some("`subprocesses = true`")),
        ("cat: docs/a.md: Permission denied", Some("`read`")),
        ("cat: ../a.md: Permission denied", None),
        ("AssertionError: expected 'Permission denied' for 'fixtures/a'", None),
        ("FileNotFoundError: No such file or directory: '/home/a/absent'", None),
        ("cat: .env: Permission denied", Some("is hidden")),
        ("sh: /home/a/.pyenv/libexec/pyenv: No such file or directory", Some("`uses`")),
        ("curl: (6) Could not resolve host: example.com", Some("its rule's `http`")),
        ("cat: /home/a/.ssh/config: No such file or directory", None),
        ("cat: absent: No such file or directory", None),
        ("cc1: fatal error: /usr/src/googletest/all.cc: Permission denied", Some("`uses`")),
        ("whoami: cannot find name for user ID 1000: Permission denied", None),
        ("error: 2 tests failed", None),
    ] {
        let is_program = &|name: &str| ["expr", "cc"].contains(&name);
        let is_withheld = &|path: &std::path::Path| !path.ends_with("absent") && !path.starts_with("fixtures");
        let around = super::Surroundings { root: "/ws".as_ref(), rules: &rules, is_program, is_withheld };
        let found = hint(&rule("x", false), printed, around);
        match expected {
            Some(words) => assert!(found.as_ref().is_some_and(|hint| hint.contains(words)), "{printed}: {found:?}"),
            None => assert_eq!(found, None, "{printed}"),
        }
    }
}
