//! [`Words`]: a quick first look for a pattern that starts in one of a few ways.
//!
//! The regex engine has no vector search for several words on WebAssembly, but a few passes for one word each still
//! beat its automaton.

use memchr::memmem::Finder;
use regex_syntax::hir::Hir;
use regex_syntax::hir::literal::Extractor;

const MAX_WORDS: usize = 8;
const MIN_LENGTH: usize = 3;
/// Longer words would multiply the spellings of a pattern that ignores case.
const MAX_LENGTH: usize = 5;

/// Every match starts with one of these.
pub struct Words {
    finders: Vec<Finder<'static>>,
    /// The words are in lower case, and stand for either.
    folds: bool,
}

impl Words {
    /// `None` where the engine does as well by itself.
    pub fn of(hir: &Hir) -> Option<Self> {
        let starts = Extractor::new().limit_literal_len(MAX_LENGTH).limit_total(1000).extract(hir);
        let mut words: Vec<Vec<u8>> = Vec::new();
        let literals = starts.literals().filter(|literals| literals.len() > 1)?;
        let folds = literals.len() > MAX_WORDS;
        for literal in literals {
            let word = if folds { literal.as_bytes().to_ascii_lowercase() } else { literal.as_bytes().to_vec() };
            if !words.contains(&word) {
                words.push(word);
            }
        }
        let is_useful = words.len() <= MAX_WORDS && words.iter().all(|word| word.len() >= MIN_LENGTH);
        is_useful.then(|| Self { finders: words.iter().map(|word| Finder::new(word).into_owned()).collect(), folds })
    }

    pub fn occur_in(&self, bytes: &[u8]) -> bool {
        let folded = self.folds.then(|| to_lowercase(bytes));
        self.finders.iter().any(|finder| finder.find(folded.as_deref().unwrap_or(bytes)).is_some())
    }
}

/// As `to_ascii_lowercase`, eight bytes at a time.
fn to_lowercase(bytes: &[u8]) -> Vec<u8> {
    const EACH: u64 = u64::MAX / 255;
    let mut lower = bytes.to_vec();
    let (groups, rest) = lower.as_chunks_mut::<8>();
    for group in groups {
        let word = u64::from_ne_bytes(*group);
        let low = word & (0x7f * EACH);
        // The top bit of a byte ends up set if it is at least `A`, at most `Z`, and ASCII.
        let capitals = (low + (0x80 - 0x41) * EACH) & !(low + (0x7f - 0x5a) * EACH) & !word & (0x80 * EACH);
        *group = (word | capitals >> 2).to_ne_bytes();
    }
    rest.make_ascii_lowercase();
    lower
}
