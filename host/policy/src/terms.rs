//! The keys that an HTTP rule and a `calls` entry share: [`Terms`].

use crate::label::Labels;

/// What happens to a request that the flow rules hold, from the mildest to the strictest.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Handling {
    /// It passes.
    Allow,
    /// A person decides.
    #[default]
    Ask,
    /// It is denied.
    Deny,
}

impl Handling {
    /// Its name in a policy.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Allow => "allow",
            Self::Ask => "ask",
            Self::Deny => "deny",
        }
    }
}

/// How the flow rules treat the requests of one HTTP rule, or the calls of one tool.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Terms {
    /// A person approves every use, whatever the labels.
    pub ask: bool,
    /// Takes the place of `otherwise`.
    pub when_tainted: Option<Handling>,
    /// What its results bring, if the policy says.
    pub labels: Option<Labels>,
    /// The operator's word that it changes nothing.
    pub read_only: bool,
    /// Where a held request may still go, sorted by pointer.
    pub destinations: Vec<Destinations>,
}

impl Terms {
    /// The terms of a rule that has none of these keys.
    pub const DEFAULT: &Self =
        &Self { ask: false, when_tainted: None, labels: None, read_only: false, destinations: Vec::new() };
}

/// One entry of `destinations`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Destinations {
    /// The JSON pointer, as it was written.
    pub pointer: String,
    /// What a value there may be, in lower case and sorted.
    pub patterns: Vec<String>,
}

impl Destinations {
    /// The keys on the pointer's way, in lower case.
    pub(crate) fn keys(&self) -> Vec<String> {
        self.pointer.split('/').skip(1).map(|key| fold_key(&key.replace("~1", "/").replace("~0", "~"))).collect()
    }

    /// Whether a pattern matches the whole of `value`.
    pub(crate) fn lists(&self, value: &str) -> bool {
        let value = fold_address(value);
        self.patterns.iter().any(|pattern| matches(pattern, &value))
    }
}

/// The spelling that all letter cases of a JSON key share. Some servers read `TO`, and even `ſend`, as `to` and `send`.
pub(crate) fn fold_key(key: &str) -> String {
    key.to_uppercase().to_lowercase()
}

/// `text` in lower case. No other character becomes an ASCII letter, as the Kelvin sign would become `k`.
pub(crate) fn fold_address(text: &str) -> String {
    let lower = |c: char| c.to_lowercase().next().filter(|lower| lower.is_ascii() == c.is_ascii()).unwrap_or(c);
    text.chars().map(lower).collect()
}

/// Whether `pattern` matches all of `text`. The time is at most the product of their lengths.
fn matches(pattern: &str, text: &str) -> bool {
    let Some((start, end)) = pattern.split_once('*').map(|(start, _)| start).zip(pattern.rsplit('*').next()) else {
        return pattern == text;
    };
    if !text.starts_with(start) || !text.ends_with(end) {
        return false;
    }
    let text: Vec<char> = text.chars().collect();
    // `reached[n]` says that the pattern so far matches the first `n` characters.
    let mut reached = vec![false; text.len() + 1];
    reached[0] = true;
    for (at, part) in pattern.char_indices() {
        if part == '*' {
            let before = &pattern[..at];
            let in_path = pattern == "*" || before.split_once("://").map_or(before, |(_, rest)| rest).contains('/');
            (0..text.len()).for_each(|n| reached[n + 1] |= reached[n] && star_takes(text[n], in_path));
        } else {
            (0..text.len()).rev().for_each(|n| reached[n + 1] = reached[n] && text[n] == part);
            reached[0] = false;
        }
    }
    reached[text.len()]
}

/// Whether `*` can stand for `c`. It takes nothing that starts another address, ends a host's name, or routes mail
/// onward, as `%` and `!` do.
fn star_takes(c: char, in_path: bool) -> bool {
    let in_name = c.is_alphanumeric() || "-_.+='&$~".contains(c);
    !toolmoat_text::is_invisible(c) && (in_name || (in_path && "/?#:%!".contains(c)))
}
