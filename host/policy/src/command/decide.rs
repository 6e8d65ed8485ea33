//! The decision on one command line.

use super::rule::{Grant, Rule, can_name, join};
use super::suggest;
use crate::denial::{Capability, Denial, DenialKind, some_of};

/// The most bytes in one command line, counting one more for each word. Linux takes 128 KiB in one word, and about
/// twice this in all.
pub const MAX_ARGV: usize = 1 << 20;

/// Permission to run one command line.
#[must_use]
#[derive(Debug)]
pub struct Permit {
    argv: Vec<String>,
    rule: Rule,
}

impl Permit {
    /// What was approved, program first.
    pub fn argv(&self) -> &[String] {
        &self.argv
    }

    /// The rule that allowed it.
    pub fn rule(&self) -> &Rule {
        &self.rule
    }
}

/// Judges one command line.
pub fn decide(grant: &Grant, argv: Vec<String>) -> Result<Permit, Denial> {
    if argv.iter().map(|word| word.len() + 1).sum::<usize>() > MAX_ARGV {
        let reason = format!("`argv` is longer than {MAX_ARGV} bytes; pass long input as `stdin` or in a file");
        return Err(Denial::new(Capability::Command, DenialKind::InvalidRequest, argv[0].as_str(), reason));
    }
    let deny = |kind, reason: String| Denial::new(Capability::Command, kind, join(&argv), reason);
    if argv.first().is_none_or(String::is_empty) || argv.iter().any(|word| word.contains('\0')) {
        return Err(deny(
            DenialKind::InvalidRequest,
            "`argv` must start with a program's name, and hold no NUL character".to_owned(),
        ));
    }
    if let Some(rule) = grant.rule_for(&argv) {
        return Ok(Permit { argv, rule: rule.clone() });
    }
    let granted = if grant.is_empty() { "no command".to_owned() } else { some_of(grant.describe()) };
    if argv[0].contains(' ') {
        return Err(deny(
            DenialKind::InvalidRequest,
            format!("there is no shell, so give each word as its own element of `argv`; this tool may run: {granted}"),
        ));
    }
    let denial = deny(
        DenialKind::NotGranted,
        format!("no rule covers this {:?} command; this tool may run: {granted}", argv[0]),
    );
    if !can_name(&argv[0]) {
        return Err(denial);
    }
    Err(denial.with_fix(suggest::line(grant, &argv)))
}
