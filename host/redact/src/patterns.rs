//! A policy's own regular expressions, matched in linear time.
//!
//! One search is linear, but a series of them is not: `a(.*z)?` reads to the end of the line after each `a`. So the
//! automaton is stepped here, where that wasted reading can be counted and capped.

use std::error::Error;
use std::ops::Range;

use regex_automata::hybrid::dfa::{Cache, DFA};
use regex_automata::nfa::thompson::{self, WhichCaptures};
use regex_automata::util::pool::Pool;
use regex_automata::util::prefilter::Prefilter;
use regex_automata::{Anchored, Input, MatchKind};
use regex_syntax::hir::{Hir, HirKind, Look, Repetition};

use crate::hit::{Hit, InputView, REACH, Rank};
use crate::marker::{PATTERN_KIND, is_inside_marker};

pub(crate) const MAX_PATTERNS: usize = 256;
/// The size of one compiled pattern, in bytes.
const MAX_COMPILED: usize = 16 << 20;
/// How many bytes past the ends of its matches a pattern may read in one window, before the rest is masked unread.
const MAX_WASTE: usize = 32 * REACH;

/// Why a pattern cannot be used.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum PatternError {
    #[error("the redaction pattern {pattern:?} cannot be used; correct it in `[redact] patterns`: {reason}")]
    Invalid { pattern: String, reason: String },
    #[error("the redaction pattern {pattern:?} matches empty text; make it require a character, with `+` for `*`")]
    MatchesEmpty { pattern: String },
    #[error("there are more than {MAX_PATTERNS} redaction patterns; join some of them with `|`")]
    TooMany,
}

type Caches = (Cache, Cache);
type BuildError = Box<dyn Error>;

pub(crate) struct Pattern {
    forward: DFA,
    reverse: DFA,
    prefilter: Option<Prefilter>,
    caches: Pool<Option<Caches>>,
}

impl Pattern {
    pub fn new(pattern: &str) -> Result<Self, PatternError> {
        let invalid =
            |error: BuildError| PatternError::Invalid { pattern: pattern.to_owned(), reason: error.to_string() };
        let mut parser = regex_syntax::ParserBuilder::new().multi_line(true).crlf(true).build();
        let hir = with_ascii_words(&parser.parse(pattern).map_err(|error| invalid(error.into()))?);
        if hir.properties().minimum_len() == Some(0) {
            return Err(PatternError::MatchesEmpty { pattern: pattern.to_owned() });
        }
        Ok(Self {
            forward: compile(&hir, false).map_err(invalid)?,
            reverse: compile(&hir, true).map_err(invalid)?,
            prefilter: Prefilter::from_hir_prefix(MatchKind::LeftmostFirst, &hir),
            caches: Pool::new(|| None),
        })
    }

    /// Scans windows that depend only on the input, never on how it was cut. Returns the next position to scan.
    pub fn scan(&self, view: InputView<'_>, mut from: usize, hits: &mut Vec<Hit>) -> usize {
        let mut caches = self.caches.get();
        let caches = caches.get_or_insert_with(|| (self.forward.create_cache(), self.reverse.create_cache()));
        let length = view.bytes.len();
        while from < length && (view.complete || from + 2 * REACH < length) {
            let (starts_until, end) = (length.min(from + REACH), length.min(from + 2 * REACH));
            let mut waste = 0;
            while from < starts_until {
                let found = match self.search(caches, view.bytes, from..end, &mut waste) {
                    Ok(found) if waste <= MAX_WASTE => found,
                    _ => Some(from..starts_until),
                };
                let Some(found) = found.filter(|found| found.start < starts_until) else { break };
                from = found.end;
                if !is_inside_marker(view.bytes, &found) {
                    hits.push(view.hit(found, PATTERN_KIND, Rank::Pattern));
                }
            }
            from = from.max(starts_until);
        }
        from
    }

    fn search(
        &self,
        (forward, reverse): &mut Caches,
        bytes: &[u8],
        mut span: Range<usize>,
        waste: &mut usize,
    ) -> Result<Option<Range<usize>>, BuildError> {
        if let Some(prefilter) = &self.prefilter {
            let Some(candidate) = prefilter.find(bytes, span.clone().into()) else { return Ok(None) };
            span.start = candidate.start;
        }
        let mut state = self.forward.start_state_forward(forward, &Input::new(bytes).range(span.clone()))?;
        let (mut at, mut end) = (span.start, None);
        // The automaton reports a match one byte late.
        while at <= span.end && !state.is_dead() {
            state = match bytes.get(at) {
                Some(&byte) => self.forward.next_state(forward, state, byte)?,
                None => self.forward.next_eoi_state(forward, state)?,
            };
            if state.is_match() {
                end = Some(at);
            }
            at += 1;
        }
        let Some(end) = end else { return Ok(None) };
        *waste += at - end;
        let backwards = Input::new(bytes).range(span.start..end).anchored(Anchored::Yes);
        Ok(Some(self.reverse.try_search_rev(reverse, &backwards)?.map_or(span.start, |start| start.offset())..end))
    }
}

fn compile(hir: &Hir, reverse: bool) -> Result<DFA, BuildError> {
    let config = thompson::Config::new().which_captures(WhichCaptures::None).nfa_size_limit(Some(MAX_COMPILED));
    let nfa = thompson::Compiler::new().configure(config.reverse(reverse)).build_from_hir(hir)?;
    let kind = if reverse { MatchKind::All } else { MatchKind::LeftmostFirst };
    Ok(DFA::builder().configure(DFA::config().match_kind(kind).skip_cache_capacity_check(true)).build_from_nfa(nfa)?)
}

/// A deterministic automaton can tell word boundaries in ASCII only.
fn with_ascii_words(hir: &Hir) -> Hir {
    match hir.kind() {
        HirKind::Look(look) => Hir::look(match look {
            Look::WordUnicode => Look::WordAscii,
            Look::WordUnicodeNegate => Look::WordAsciiNegate,
            Look::WordStartUnicode => Look::WordStartAscii,
            Look::WordEndUnicode => Look::WordEndAscii,
            Look::WordStartHalfUnicode => Look::WordStartHalfAscii,
            Look::WordEndHalfUnicode => Look::WordEndHalfAscii,
            other => *other,
        }),
        HirKind::Repetition(repeat) => {
            Hir::repetition(Repetition { sub: Box::new(with_ascii_words(&repeat.sub)), ..*repeat })
        }
        HirKind::Capture(capture) => with_ascii_words(&capture.sub),
        HirKind::Concat(parts) => Hir::concat(parts.iter().map(with_ascii_words).collect()),
        HirKind::Alternation(parts) => Hir::alternation(parts.iter().map(with_ascii_words).collect()),
        HirKind::Empty | HirKind::Literal(_) | HirKind::Class(_) => hir.clone(),
    }
}
