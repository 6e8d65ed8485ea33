//! Which command lines a tool may run, and under which rule: [`decide`].

mod hint;
pub(crate) mod load;
mod mark;
mod reach;
#[cfg(test)]
mod tests;

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

pub use hint::hint;
pub use mark::{EntryKind, Mark, Protection, mark};
pub use reach::{Level, Reach};

use crate::denial::some_of;
use crate::workspace::PathGrant;
use crate::{Capability, Denial, DenialKind, quote};

/// The keys of a rule.
pub(crate) const KEYS: &[&str] = &["run", "exact", "subprocesses", "uses", "write", "env", "timeout", "unconfined"];

/// The most bytes in one command line, counting one more for each word. Linux takes 128 KiB in one word, and about
/// twice this in all.
pub const MAX_ARGV: usize = 1 << 20;

/// One tool's `commands` list.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    /// In the file's order, which decides nothing.
    pub rules: Vec<Rule>,
}

/// One entry of `commands`.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Rule {
    /// The leading words of `argv`, never empty. The first is the program, with a leading `~` expanded.
    pub words: Vec<String>,
    /// No further argument may follow.
    pub exact: bool,
    /// It may start any program that it can read, not only those that the tool's rules name.
    pub subprocesses: bool,
    /// Absolute paths outside the workspace that it may read and execute.
    pub uses: Vec<PathBuf>,
    /// What it may write, beside what its tool may.
    pub write: Vec<PathGrant>,
    /// Added to its environment. Sorted by name, with a leading `~` in a value expanded.
    pub env: Vec<(String, String)>,
    /// Extends the call's own time limit.
    pub timeout: Option<Duration>,
    /// It runs without the kernel's confinement, with all the access of the host's user.
    pub unconfined: bool,
}

impl Rule {
    fn covers(&self, argv: &[String]) -> bool {
        if self.exact { argv == self.words } else { argv.starts_with(&self.words) }
    }
}

impl fmt::Display for Rule {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&join(&self.words))
    }
}

impl Grant {
    /// Whether it grants nothing.
    pub fn is_empty(&self) -> bool {
        self.rules.is_empty()
    }

    /// One line for each rule, for a model to read.
    pub fn describe(&self) -> Vec<String> {
        let line = |rule: &Rule| if rule.exact { format!("{rule} (no further arguments)") } else { rule.to_string() };
        self.rules.iter().map(line).collect()
    }

    /// The rule that applies: of those that cover `argv`, the one with the most words, and then an exact one.
    /// A tie is settled by the rules' contents, so that their order never matters.
    pub fn rule_for(&self, argv: &[String]) -> Option<&Rule> {
        self.rules.iter().filter(|rule| rule.covers(argv)).max_by_key(|rule| (rule.words.len(), rule.exact, *rule))
    }
}

/// Leave to run one command line.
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
    let run = if argv.iter().all(|word| is_plain(word)) {
        quote(&argv.join(" "))
    } else {
        format!("[{}]", argv.iter().map(|word| quote(word)).collect::<Vec<_>>().join(", "))
    };
    let denial = deny(
        DenialKind::NotGranted,
        format!("no rule covers this {:?} command; this tool may run: {granted}", argv[0]),
    );
    if !load::can_name(&argv[0]) {
        return Err(denial);
    }
    Err(denial.with_fix(format!("commands = [{{ run = {run}, exact = true }}]")))
}

fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%^".contains(c))
}

/// A command line on one line, with quotes around the words that need them.
pub fn join(argv: &[String]) -> String {
    argv.iter().map(|word| if is_plain(word) { word.clone() } else { quote(word) }).collect::<Vec<_>>().join(" ")
}
