//! [`Pattern`]: a regular expression that matches within lines, and the [`Prefilter`] that rules out files by their bytes.
//!
//! Were the prefilter the pattern itself, `AKIAQ|REDACTED` would show a marker's line only when the secret behind it starts
//! with `AKIAQ`. So the prefilter is a part that every match must hold, and a line counts only if that part stands outside
//! its markers. Such text is in the raw bytes too. The result is thus the same as if no file had been ruled out, and
//! depends on nothing that redaction hides.

use std::ops::Range;
use std::time::Duration;

use regex_automata::Input;
use regex_automata::meta::Regex;
use regex_automata::nfa::thompson::WhichCaptures;
use regex_syntax::ParserBuilder;
use regex_syntax::hir::{Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Look};
use toolmoat_sdk::{Error, Result};

use super::words::Words;

/// The most bytes in a pattern.
const MAX_PATTERN: usize = 32 * 1024;
/// How deep groups and repetitions may nest. Deeper ones would overflow the stack.
const MAX_NESTING: u32 = 64;
/// A pattern that spells out to more characters than this may take long over a single block of text.
const MAX_QUICK: usize = 256;
/// What the slowest engine may take for one byte of text and one character of a pattern.
const WORST_STEP_NANOS: u64 = 40;
const MARKER: &str = "[REDACTED:";

pub struct Pattern {
    regex: Regex,
    prefilter: Option<Prefilter>,
    /// How many characters it spells out to, which bounds the work for each byte.
    size: usize,
}

/// A test that raw bytes must pass for their text to match.
pub struct Prefilter {
    words: Option<Words>,
    regex: Regex,
    /// What it looks for has the same bytes in UTF-8 and in legacy encodings.
    is_ascii: bool,
}

impl Pattern {
    pub fn new(typed: &str, literal: bool, ignore_case: bool) -> Result<Self> {
        if typed.len() > MAX_PATTERN {
            return Err(Error::invalid(format!("a pattern may have at most {MAX_PATTERN} bytes")));
        }
        let source = if literal { regex_syntax::escape(typed) } else { typed.to_owned() };
        let mut parser = ParserBuilder::new();
        parser.case_insensitive(ignore_case).multi_line(true).crlf(true).nest_limit(MAX_NESTING);
        let hir = parser.build().parse(&source).map_err(|error| {
            Error::invalid(format!("{error}\nTo search for the text as it stands, set literal=true."))
        })?;
        let hir = within_line(&hir)?;
        // Whoever looks for the markers themselves has every file searched as text.
        let required = Some(required(&hir)).filter(|part| length(part) > 0 && !typed.contains("REDACTED"));
        let regex = compile(&hir)?;
        let prefilter = |part: Hir| {
            let regex = if part == hir { regex.clone() } else { compile(&part)? };
            Ok::<_, Error>(Prefilter { words: Words::of(&part), regex, is_ascii: !any(&part, is_beyond_ascii) })
        };
        let prefilter = required.map(prefilter).transpose()?;
        Ok(Self { regex, prefilter, size: size(&hir) })
    }

    pub fn prefilter(&self) -> Option<&Prefilter> {
        self.prefilter.as_ref()
    }

    pub fn is_slow(&self) -> bool {
        self.size > MAX_QUICK
    }

    /// The longest that a search of this many bytes may take.
    pub fn worst_time(&self, bytes: usize) -> Duration {
        Duration::from_nanos((bytes as u64).saturating_mul(self.size as u64).saturating_mul(WORST_STEP_NANOS))
    }

    /// The first match in `text` from `from` on. Its line counts only if [`Self::accepts`] agrees.
    pub fn find(&self, text: &str, from: usize) -> Option<Range<usize>> {
        self.regex.search(&Input::new(text).range(from..)).map(|found| found.range())
    }

    /// Whether a line that matches does so by more than the wording of a marker.
    pub fn accepts(&self, line: &str) -> bool {
        let Some(prefilter) = self.prefilter.as_ref().filter(|_| line.contains(MARKER)) else { return true };
        let mut pieces = line.split(MARKER);
        let before = pieces.next();
        let mut outside = before.into_iter().chain(pieces.filter_map(|piece| Some(piece.split_once(']')?.1)));
        outside.any(|piece| prefilter.finds(piece.as_bytes()))
    }
}

impl Prefilter {
    /// Whether the text of `lines`, which are whole, may match.
    pub fn admits(&self, lines: &[u8]) -> bool {
        self.finds(lines) || (!self.is_ascii && simdutf8::basic::from_utf8(lines).is_err())
    }

    fn finds(&self, bytes: &[u8]) -> bool {
        // `is_match` falls back on the slowest engine when a shortcut through an inner literal fails.
        self.words.as_ref().is_none_or(|words| words.occur_in(bytes))
            && self.regex.search_half(&Input::new(bytes)).is_some()
    }
}

fn compile(hir: &Hir) -> Result<Regex> {
    let config = Regex::config().which_captures(WhichCaptures::Implicit);
    Regex::builder().configure(config).build_from_hir(hir).map_err(|_| {
        Error::invalid("the pattern is too large when compiled; use smaller counts in braces, or fewer alternatives")
    })
}

/// The same expression without groups, and unable to match a line end, unless it spells out `\r`.
fn within_line(hir: &Hir) -> Result<Hir> {
    let each = |parts: &[Hir]| parts.iter().map(within_line).collect::<Result<Vec<_>>>();
    Ok(match hir.kind() {
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => {
            return Err(Error::invalid("a pattern matches within one line; search for one line, and set `context`"));
        }
        HirKind::Class(Class::Unicode(class)) => {
            let mut class = class.clone();
            class.difference(&ClassUnicode::new(['\n', '\r'].map(|end| ClassUnicodeRange::new(end, end))));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(class)) => {
            let mut class = class.clone();
            class.difference(&ClassBytes::new([b'\n', b'\r'].map(|end| ClassBytesRange::new(end, end))));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Look(Look::Start) => Hir::look(Look::StartCRLF),
        HirKind::Look(Look::End) => Hir::look(Look::EndCRLF),
        HirKind::Repetition(repetition) => Hir::repetition(repetition.with(within_line(&repetition.sub)?)),
        HirKind::Capture(capture) => within_line(&capture.sub)?,
        HirKind::Concat(parts) => Hir::concat(each(parts)?),
        HirKind::Alternation(choices) => Hir::alternation(each(choices)?),
        _ => hir.clone(),
    })
}

/// A part that every match holds, free of assertions and of classes such as `.` that could run over a marker.
fn required(hir: &Hir) -> Hir {
    if !any(hir, is_loose) {
        return hir.clone();
    }
    match hir.kind() {
        HirKind::Repetition(repetition) if repetition.min > 0 => required(&repetition.sub),
        HirKind::Alternation(choices) => Hir::alternation(choices.iter().map(required).collect()),
        HirKind::Concat(parts) => {
            let solid: Vec<_> = parts.iter().filter(|part| !matches!(part.kind(), HirKind::Look(_))).cloned().collect();
            let runs = solid.split(|part| any(part, is_loose)).map(|run| Hir::concat(run.to_vec()));
            let inner = solid.iter().filter(|part| any(part, is_loose)).map(required);
            runs.chain(inner).max_by_key(length).unwrap_or_else(Hir::empty)
        }
        _ => Hir::empty(),
    }
}

/// Of a list of words only a few are under way at any byte, so a choice counts as its largest part.
fn size(hir: &Hir) -> usize {
    match hir.kind() {
        HirKind::Repetition(it) => size(&it.sub).saturating_mul(it.max.unwrap_or(it.min).max(1) as usize),
        HirKind::Concat(parts) => parts.iter().map(size).fold(0, usize::saturating_add),
        HirKind::Alternation(choices) => choices.iter().map(size).max().unwrap_or(1),
        _ => 1,
    }
}

fn length(hir: &Hir) -> usize {
    hir.properties().minimum_len().unwrap_or(0)
}

fn any(hir: &Hir, test: fn(&HirKind) -> bool) -> bool {
    test(hir.kind()) || hir.kind().subs().iter().any(|part| any(part, test))
}

fn is_loose(kind: &HirKind) -> bool {
    match kind {
        HirKind::Look(_) => true,
        HirKind::Class(Class::Unicode(class)) => class.iter().any(|range| (range.start()..=range.end()).contains(&'[')),
        HirKind::Class(Class::Bytes(class)) => class.iter().any(|range| (range.start()..=range.end()).contains(&b'[')),
        _ => false,
    }
}

fn is_beyond_ascii(kind: &HirKind) -> bool {
    match kind {
        HirKind::Literal(literal) => !literal.0.is_ascii(),
        HirKind::Class(Class::Unicode(class)) => !class.is_ascii(),
        _ => false,
    }
}
