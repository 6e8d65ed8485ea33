//! One `hide` or `protect` pattern, in gitignore syntax.
//!
//! Glob crates compile to regular expressions, which costs a millisecond at every start and hides the structure that
//! `diff` needs in order to prove that one list covers another.

use std::borrow::Cow;
use std::fmt;
use std::iter::Peekable;
use std::str::Chars;

use unicode_normalization::UnicodeNormalization;

/// A parsed pattern. It matches in any letter case and either Unicode normal form.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Pattern {
    text: String,
    /// It starts with `!`.
    pub(crate) negated: bool,
    /// It ends with `/`.
    pub(crate) dir_only: bool,
    /// The last is always a name.
    pub(crate) segments: Vec<Segment>,
    /// The bytes that the last name of every match starts and ends with, where they are fixed. They rule out nearly
    /// every name without a further look.
    first_byte: Option<u8>,
    last_byte: Option<u8>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Segment {
    /// Any number of directories, or none.
    Dirs,
    Name(Vec<Token>),
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) enum Token {
    Char(char),
    /// Any run of characters in one name.
    Star,
    /// One character. `?` is the negation of no range.
    Class {
        negated: bool,
        ranges: Vec<(char, char)>,
    },
}

impl Token {
    pub(crate) fn accepts(&self, c: char) -> bool {
        match self {
            Self::Char(own) => *own == c,
            Self::Star => true,
            Self::Class { negated, ranges } => ranges.iter().any(|(low, high)| (*low..=*high).contains(&c)) != *negated,
        }
    }
}

impl Pattern {
    /// Parses a pattern. The error says how to mend it.
    pub fn new(text: &str) -> Result<Self, &'static str> {
        let trimmed = if text.ends_with("\\ ") { text.trim_start() } else { text.trim() };
        if trimmed.starts_with('#') {
            return Err(r"in gitignore syntax `#` starts a comment; write '\#' to match the character");
        }
        let (negated, body) = trimmed.strip_prefix('!').map_or((false, trimmed), |rest| (true, rest));
        let (dir_only, body) = (body.ends_with('/'), fold(body.trim_end_matches('/')));
        let mut segments = if body.contains('/') { Vec::new() } else { vec![Segment::Dirs] };
        if body.starts_with("~/") || body.split('/').any(|name| name == "..") {
            return Err("a pattern matches paths inside the workspace, so it has no `~` or `..`");
        }
        let names: Vec<_> = body.split('/').filter(|name| !matches!(*name, "" | ".")).collect();
        for name in &names {
            segments.push(if *name == "**" { Segment::Dirs } else { Segment::Name(tokens(name)?) });
        }
        match names.last() {
            None => return Err("name a file or a directory; `*` matches everything"),
            Some(&"**") => segments.push(Segment::Name(vec![Token::Star])),
            Some(_) => {}
        }
        let name = if let Some(Segment::Name(tokens)) = segments.last() { &tokens[..] } else { &[] };
        let literal = |token: &Token| if let Token::Char(c) = token { Some(*c) } else { None };
        let first_byte = name.first().and_then(literal).and_then(|c| c.encode_utf8(&mut [0; 4]).bytes().next());
        let last_byte = name.last().and_then(literal).and_then(|c| c.encode_utf8(&mut [0; 4]).bytes().next_back());
        Ok(Self { text: text.to_owned(), negated, dir_only, segments, first_byte, last_byte })
    }

    /// The text of a pattern that matches the entry at `path` from the root.
    pub fn exactly(path: &std::path::Path) -> String {
        let escape = |c: char| match c {
            '*' | '?' | '[' | '{' | '\\' => format!("\\{c}"),
            c if c.is_control() => "?".to_owned(),
            c => c.into(),
        };
        let text: String = super::path::show(path).chars().map(escape).collect();
        text.strip_suffix(char::is_whitespace).map_or_else(|| format!("/{text}"), |start| format!("/{start}?"))
    }

    /// `*`, which matches every entry.
    pub(crate) fn everything() -> Self {
        let segments = vec![Segment::Dirs, Segment::Name(vec![Token::Star])];
        Self { text: "*".to_owned(), negated: false, dir_only: false, segments, first_byte: None, last_byte: None }
    }

    /// The leading names that have no special character, as a path from the root.
    pub(crate) fn literal_start(&self) -> Option<std::path::PathBuf> {
        let names = self.text.trim().split('/').filter(|name| !matches!(*name, "" | "."));
        let path: std::path::PathBuf = names.take_while(|name| !name.contains(['*', '?', '[', '\\'])).collect();
        (!path.as_os_str().is_empty()).then_some(path)
    }

    /// Whether its last name has no wildcard.
    pub(crate) fn ends_literally(&self) -> bool {
        let is_literal = |tokens: &[Token]| tokens.iter().all(|token| matches!(token, Token::Char(_)));
        matches!(self.segments.last(), Some(Segment::Name(tokens)) if is_literal(tokens))
    }

    /// Whether it can match something beneath the directory with these folded names.
    pub(crate) fn may_match_beneath(&self, names: &[&str]) -> bool {
        (0..self.segments.len()).any(|end| segments_match(&self.segments[..end], names))
    }

    /// As it was written.
    pub fn as_str(&self) -> &str {
        &self.text
    }

    /// Whether it matches the entry with these folded names, leaving its parents aside.
    #[inline]
    pub(crate) fn matches(&self, names: &[&str], is_dir: bool) -> bool {
        let name = names.last().map_or(&[][..], |name| name.as_bytes());
        self.last_byte.is_none_or(|byte| name.last() == Some(&byte))
            && self.first_byte.is_none_or(|byte| name.first() == Some(&byte))
            && (is_dir || !self.dir_only)
            && self.matches_in_full(names)
    }

    /// Kept out of line, so that a loop over a list does the checks above without a call.
    #[inline(never)]
    fn matches_in_full(&self, names: &[&str]) -> bool {
        self.segments.last().zip(names.last()).is_some_and(|(segment, name)| fits(segment, name))
            && segments_match(&self.segments, names)
    }

    /// Whether it matches something beneath the directory with these folded names *because* of those names.
    pub(crate) fn passes_through(&self, names: &[&str]) -> bool {
        let mut beginnings = (1..self.segments.len()).map(|end| &self.segments[..end]);
        beginnings.any(|start| start.iter().any(|segment| *segment != Segment::Dirs) && segments_match(start, names))
    }
}

fn fits(segment: &Segment, name: &&str) -> bool {
    match segment {
        Segment::Dirs => true,
        Segment::Name(tokens) => name_matches(tokens, name),
    }
}

fn segments_match(segments: &[Segment], names: &[&str]) -> bool {
    wildcard(segments, names.iter(), |segment| matches!(segment, Segment::Dirs), fits)
}

impl fmt::Display for Pattern {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.text)
    }
}

/// The spelling that all of a name's letter cases and normal forms share. Going by way of upper case also joins
/// letters such as `ſ` and `s`, as file systems that ignore case do.
pub(crate) fn fold(text: &str) -> Cow<'_, str> {
    if !text.is_ascii() {
        let names: Vec<_> = text.split('/').map(without_ignorable).collect();
        names.join("/").nfd().flat_map(char::to_uppercase).flat_map(char::to_lowercase).nfc().collect()
    } else if text.bytes().any(|byte| byte.is_ascii_uppercase()) {
        text.to_ascii_lowercase().into()
    } else {
        text.into()
    }
}

/// HFS+, and ext4 when it folds case, pass over invisible characters: there `.g\u{200c}it` opens `.git`.
/// This set is what file systems ignore, which is narrower than what `toolmoat_text::is_invisible` says people miss.
fn without_ignorable(name: &str) -> String {
    let ignorable = |c: &char| {
        matches!(u32::from(*c), 0xAD | 0x34F | 0x61C | 0x115F..=0x1160 | 0x17B4..=0x17B5 | 0x180B..=0x180F)
            || matches!(u32::from(*c), 0x200B..=0x200F | 0x202A..=0x202E | 0x2060..=0x206F | 0x3164 | 0xFE00..=0xFE0F)
            || matches!(u32::from(*c), 0xFEFF | 0xFFA0 | 0xFFF0..=0xFFF8 | 0x1BCA0..=0x1BCA3 | 0x1D173..=0x1D17A)
            || matches!(u32::from(*c), 0xE0000..=0xE0FFF)
    };
    let rest: String = name.chars().filter(|c| !ignorable(c)).collect();
    // It has to stay a name.
    if matches!(rest.as_str(), "" | "." | "..") { name.to_owned() } else { rest }
}

fn name_matches(tokens: &[Token], name: &str) -> bool {
    // Most names differ from a pattern within its last few characters, where no star has to be tried.
    let ending = tokens.iter().rev().take_while(|token| !matches!(token, Token::Star));
    ending.zip(name.chars().rev()).all(|(token, c)| token.accepts(c))
        && wildcard(tokens, name.chars(), |token| matches!(token, Token::Star), Token::accepts)
}

/// Matches `items` against `parts`, of which a star takes any run and each other part takes one item. Only the last
/// star is ever retried, so the time is at most the product of the two lengths.
pub(crate) fn wildcard<P, I: Iterator + Clone>(
    parts: &[P],
    mut items: I,
    is_star: impl Fn(&P) -> bool,
    fits: impl Fn(&P, I::Item) -> bool,
) -> bool {
    let (mut at, mut retry) = (0, None);
    loop {
        if parts.get(at).is_some_and(&is_star) {
            at += 1;
            retry = Some((at, items.clone()));
            continue;
        }
        let Some(item) = items.next() else { return at == parts.len() };
        if parts.get(at).is_some_and(|part| fits(part, item)) {
            at += 1;
            continue;
        }
        let Some((after_star, rest)) = &mut retry else { return false };
        rest.next();
        (at, items) = (*after_star, rest.clone());
    }
}

fn tokens(name: &str) -> Result<Vec<Token>, &'static str> {
    let mut chars = name.chars().peekable();
    let mut tokens = Vec::new();
    while let Some(c) = chars.next() {
        tokens.push(match c {
            '*' if tokens.last() == Some(&Token::Star) => continue,
            '*' => Token::Star,
            '?' => Token::Class { negated: true, ranges: Vec::new() },
            '[' => class(&mut chars)?,
            '{' if chars.clone().skip_while(|c| *c != ',').any(|c| c == '}') => {
                return Err(r"gitignore syntax has no {a,b}: write a pattern for each, or '\{' to match the character");
            }
            '\\' => match chars.next() {
                Some(c) if !c.is_alphanumeric() && c != '.' => Token::Char(c),
                _ => return Err("write `/` between names; a backslash only escapes a special character"),
            },
            c => Token::Char(c),
        });
    }
    Ok(tokens)
}

fn class(chars: &mut Peekable<Chars<'_>>) -> Result<Token, &'static str> {
    const OPEN: &str = r"close the `[`, or write '\[' to match the character";
    let negated = chars.next_if(|c| matches!(c, '!' | '^')).is_some();
    let mut ranges = Vec::new();
    loop {
        let low = match chars.next().ok_or(OPEN)? {
            ']' if !ranges.is_empty() => return Ok(Token::Class { negated, ranges }),
            '[' if chars.peek() == Some(&':') => {
                return Err("named classes are not supported; write a range, as in [0-9]");
            }
            '\\' => chars.next().ok_or(OPEN)?,
            c => c,
        };
        let is_range = chars.peek() == Some(&'-') && chars.clone().nth(1) != Some(']');
        let high = if is_range { chars.nth(1).ok_or(OPEN)? } else { low };
        if high < low {
            return Err("a range in [ ] runs from the lower character to the higher");
        }
        ranges.push((low, high));
    }
}
