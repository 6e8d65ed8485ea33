//! A tool's `commands` list, and which of its rules covers a command line.

use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

use crate::denial::quote;
use crate::http;
use crate::workspace::PathGrant;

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
    /// A hidden file reads as empty, where otherwise it cannot be opened.
    pub hidden_is_empty: bool,
    /// A person approves every use.
    pub ask: bool,
    /// What it may request through the host's proxy.
    pub http: http::Grant,
    /// Its private `HOME` lasts between commands.
    pub keep_home: bool,
    /// It may be started as a job.
    pub background: bool,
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

    /// The rules that may be started as jobs.
    #[must_use]
    pub fn in_background(&self) -> Self {
        Self { rules: self.rules.iter().filter(|rule| rule.background).cloned().collect() }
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

/// Whether `word` reads the same without quotes.
pub(super) fn is_plain(word: &str) -> bool {
    !word.is_empty() && word.chars().all(|c| c.is_alphanumeric() || "-_./=:,+@%^".contains(c))
}

/// A command line on one line, with quotes around the words that need them.
pub fn join(argv: &[String]) -> String {
    argv.iter().map(|word| if is_plain(word) { word.clone() } else { quote(word) }).collect::<Vec<_>>().join(" ")
}

/// Whether `program` looks like `NAME=value`.
pub(crate) fn is_variable(program: &str) -> bool {
    program.contains('=') && !program.contains('/')
}

/// Whether a rule that starts with `program` would load, and mean that very word.
pub(super) fn can_name(program: &str) -> bool {
    !is_variable(program) && program.split('/').next() != Some("~")
}
