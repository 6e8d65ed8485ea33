//! A policy's own patterns.

use toolmoat_redact::{PatternError, Redactor};

use crate::{check, unchanged};

fn with(pattern: &str) -> Result<Redactor, PatternError> {
    Redactor::builtin().with_patterns(&[pattern.to_owned()])
}

#[test]
fn a_pattern_masks_what_the_regex_crate_would_match() {
    for (pattern, input, output) in [
        ("acme_[a-z0-9]{4}", "acme_12ab, acme_12", "#, acme_12"),
        (r"(?i)\bpin-\d+\b", "é PIN-12 spin-12", "é # spin-12"),
        ("^pw .+$", "pw one\r\nno pw two\r\npw three", "#\r\nno pw two\r\n#"),
        ("<.+?>", "<a> and <b>", "# and #"),
        ("(?s)open.*shut", "a open\nb\nshut c", "a #\n#\n# c"),
        (r"clé\w+", "la cléé9.", "la #."),
        ("[A-Z]{8}", "a ABCDEFGH b", "a # b"),
    ] {
        check(&with(pattern).unwrap(), &[(input, &output.replace('#', "[REDACTED:pattern]"))]);
    }
    unchanged(&with("acme_[a-z]+").unwrap().declared(), &["acme_key"]);
}

#[test]
fn many_matches_are_masked_one_by_one() {
    let redacted = with(r"\w+@\w+").unwrap().redact("ann@example,1\n".repeat(30_000));
    assert_eq!(redacted.as_str(), "[REDACTED:pattern],1\n".repeat(30_000));
}

#[test]
fn a_pattern_that_would_take_quadratic_time_masks_more_instead() {
    let redactor = with("q(.*z)?").unwrap();
    assert_eq!(redactor.redact("q ".repeat(100)).count(), 100);
    let redacted = redactor.redact("q ".repeat(100_000));
    assert!(!redacted.as_str().contains('q') && redacted.count() < 1000, "{}", redacted.count());
}

#[test]
fn a_pattern_that_cannot_work_is_refused() {
    assert!(matches!(with("a*"), Err(PatternError::MatchesEmpty { .. })));
    for pattern in ["(", r"(?<=a)b", r"(\w{1000}){1000}"] {
        assert!(with(pattern).unwrap_err().to_string().contains("`[redact] patterns`"), "{pattern}");
    }
    assert!(matches!(Redactor::builtin().with_patterns(&vec!["a".to_owned(); 257]), Err(PatternError::TooMany)));
}
