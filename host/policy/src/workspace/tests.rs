//! The workspace rules, as tables and properties.

use std::path::{Path, PathBuf};

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};

use super::*;

#[derive(Clone, Copy, Debug, PartialEq, PartialOrd)]
enum Reach {
    Nothing,
    Read,
    Write,
}
use Reach::{Nothing, Read, Write};

fn rules(hide: &[&str], protect: &[&str]) -> Rules {
    let parse = |texts: &[&str]| texts.iter().map(|text| Pattern::new(text).unwrap()).collect();
    Rules::new(
        &Settings { root: None, hide: parse(hide), protect: parse(protect), ask: Vec::new() },
        &HostPaths::default(),
    )
}

fn grant(read: &[&str], write: &[&str]) -> Grant {
    let places = |paths: &[&str]| paths.iter().map(|path| PathGrant { path: path.into(), create: false }).collect();
    Grant { read: places(read), write: places(write) }
}

fn everything() -> Grant {
    grant(&[], &[""])
}

/// A path that ends in `/` is a directory's.
fn reach(grant: &Grant, rules: &Rules, path: &str) -> Reach {
    let (is_dir, path) = (path.ends_with('/'), Path::new(path.trim_end_matches('/')));
    let may = |access| decide(grant, rules, Request { path, is_dir, access }).is_ok();
    match (may(Access::Read), may(Access::Write)) {
        (true, true) => Write,
        (true, false) => Read,
        (false, false) => Nothing,
        (false, true) => panic!("{path:?} may be written but not read"),
    }
}

#[track_caller]
fn check(grant: &Grant, rules: &Rules, rows: &[(&str, Reach)]) {
    for (path, expected) in rows {
        assert_eq!(reach(grant, rules, path), *expected, "{path}");
    }
}

#[test]
fn the_built_in_lists_guard_secrets_and_files_that_run_later() {
    let rows = [
        (".env", Nothing),
        ("a/b/.env.production", Nothing),
        (".env.example", Write),
        ("a/.env.local.sample", Write),
        (".environment", Write),
        ("certs/server.key", Nothing),
        ("monkey", Write),
        ("id_ed25519", Nothing),
        ("id_ed25519.pub", Write),
        ("home/.ssh/config", Nothing),
        (".git", Read),
        ("vendor/x/.git/hooks/pre-commit", Read),
        (".gitignore", Write),
        (".mcp.json", Read),
        ("examples/.mcp.json", Write),
        (".github/workflows/ci.yml", Read),
        (".github/README.md", Write),
        ("a/toolmoat.toml", Read),
    ];
    check(&everything(), &rules(&[], &[]), &rows);
}

#[test]
fn names_match_in_any_case_and_normal_form() {
    let rules = rules(&["donn\u{e9}es/", "Cafe\u{301}*", "/all/*"], &["Makefile"]);
    let rows = [
        (".ENV", Nothing),
        (".\u{17f}\u{17f}h/config", Nothing),
        ("DONNE\u{301}ES/a", Nothing),
        ("donnees/a", Write),
        ("CAF\u{c9}.txt", Nothing),
        ("cafe.txt", Write),
        ("MAKEFILE", Read),
        (".GIT/config", Read),
        (".g\u{200c}it/config", Read),
        ("all/\u{200c}", Nothing),
        ("ToolMoat.TOML", Read),
    ];
    check(&everything(), &rules, &rows);
}

#[test]
fn patterns_work_as_in_gitignore() {
    let rules = rules(&["logs/", "/top", "a/**/z", "*.b?k", "!keep.bak", "!logs/keep", "!certs/dev.pem"], &[]);
    let rows = [
        ("x/logs/", Nothing),
        ("x/logs", Write),
        ("logs/keep", Nothing),
        ("top", Nothing),
        ("x/top", Write),
        ("a/z", Nothing),
        ("a/b/c/z/file", Nothing),
        ("b/a/z", Write),
        ("old.bak", Nothing),
        ("keep.bak", Write),
        ("certs/dev.pem", Write),
        ("certs/prod.pem", Nothing),
        (".venv/lib/site-packages/certifi/cacert.pem", Write),
        (".venv/lib/site-packages/certifi/client.pem", Nothing),
    ];
    check(&everything(), &rules, &rows);
}

#[test]
fn nothing_brings_back_the_files_of_the_host() {
    let patterns = vec![Pattern::new("!*").unwrap()];
    let settings =
        Settings { root: Some("/ws".into()), hide: patterns.clone(), protect: patterns, ..Settings::default() };
    let hidden = vec![PathBuf::from("/ws/log/audit.jsonl"), PathBuf::from("/ws-other/notes")];
    let rules = Rules::new(&settings, &HostPaths { hidden, protected: vec!["tools".into()] });
    let rows = [
        ("log/AUDIT.jsonl", Nothing),
        ("log/audit.jsonl2", Write),
        ("notes", Write),
        ("tools/a.wasm", Read),
        ("toolmoat.lock", Read),
        (".env", Write),
    ];
    check(&everything(), &rules, &rows);
}

#[test]
fn a_grant_covers_whole_names_and_shows_only_the_way_there() {
    let rows = [
        ("/", Read),
        ("site/", Read),
        ("site", Nothing),
        ("site/other", Nothing),
        ("site/docs/a/b", Read),
        ("site/docs-private/a", Nothing),
        ("out/a", Write),
        ("OUT/a", Nothing),
        ("out/../hr", Nothing),
    ];
    check(&grant(&["site/docs"], &["out"]), &rules(&[], &[]), &rows);
}

#[test]
fn a_rule_leads_through_the_directories_that_it_names() {
    let rules = rules(&["a/**/z", "plain"], &[]);
    for (path, leads) in [(".github", true), ("x/.github", false), ("x/.docker", true), ("A/b", true), ("x", false)] {
        assert_eq!(rules.leads_to_guarded(Path::new(path)), leads, "{path}");
    }
}

#[test]
fn a_denial_offers_a_fix_only_for_what_is_not_granted() {
    let (grant, rules) = (grant(&["docs"], &["docs"]), rules(&[], &[]));
    let deny = |path| decide(&grant, &rules, Request { path: Path::new(path), is_dir: false, access: Access::Read });
    assert_eq!(deny("docs/.env").unwrap_err().fix, None);
    let denial = deny("hr/pay").unwrap_err().through_link().of("docs/link");
    assert_eq!(denial.fix.as_deref(), Some(r#"read = ["hr/pay"]"#));
    assert_eq!(
        denial.reason,
        r#""docs/link" leads through a link to something that is not granted to this tool, which may read "docs""#
    );
}

const PATH: &str = "[abAB]{1,2}(/[abAB]{1,2}){0,3}/?";
const PATTERN: &str = r"/?([ab*?]|\*\*/|[ab]/){0,3}[ab?]/?";

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn an_empty_grant_allows_nothing(path in PATH) {
        prop_assert_eq!(reach(&Grant::default(), &rules(&[], &[]), &path), Nothing);
    }

    #[test]
    fn one_more_pattern_never_widens(first in PATTERN, second in PATTERN, path in PATH) {
        let before = reach(&everything(), &rules(&[&first], &[]), &path);
        prop_assert!(reach(&everything(), &rules(&[&first, &second], &[]), &path) <= before);
        prop_assert!(reach(&everything(), &rules(&[&first], &[&second]), &path) <= before);
    }

    #[test]
    fn the_quick_answer_is_that_of_decide(pattern in PATTERN, place in "[ab](/[ab])?", path in PATH) {
        let (grant, rules) = (grant(&[&place], &[]), rules(&[&pattern], &[]));
        let visible = is_visible(&grant, &rules, Path::new(path.trim_end_matches('/')), path.ends_with('/'));
        prop_assert_eq!(visible, reach(&grant, &rules, &path) == Read);
    }
}
