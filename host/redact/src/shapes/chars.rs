//! Alphabets, word boundaries, and the test that tells generated text from names that people write.

use std::ops::Range;

/// A set of bytes: letters and digits of some kinds, and some punctuation.
#[derive(Clone, Copy)]
pub(super) struct Alphabet([u64; 2]);

pub(super) const DIGITS: Alphabet = Alphabet([0; 2]).with(b"0123456789");
pub(super) const HEX: Alphabet = DIGITS.with(b"abcdefABCDEF");
pub(super) const UPPER: Alphabet = DIGITS.with(b"ABCDEFGHIJKLMNOPQRSTUVWXYZ");
pub(super) const ALNUM: Alphabet = UPPER.with(b"abcdefghijklmnopqrstuvwxyz");
pub(super) const WORD: Alphabet = ALNUM.with(b"_");
pub(super) const URL_SAFE: Alphabet = ALNUM.with(b"_-");
pub(super) const DOTTED: Alphabet = URL_SAFE.with(b".");
pub(super) const BASE64: Alphabet = ALNUM.with(b"+/");
pub(super) const PADDED: Alphabet = BASE64.with(b"=");
pub(super) const SPACES: Alphabet = Alphabet::of(b" \t");
pub(super) const QUOTES: Alphabet = Alphabet::of(b"\"'`\\");

impl Alphabet {
    pub const fn of(bytes: &[u8]) -> Self {
        Self([0; 2]).with(bytes)
    }

    pub const fn with(mut self, mut bytes: &[u8]) -> Self {
        while let [first, rest @ ..] = bytes {
            self.0[*first as usize / 64] |= 1 << (*first % 64);
            bytes = rest;
        }
        self
    }

    pub fn has(self, byte: u8) -> bool {
        byte < 128 && self.0[usize::from(byte / 64)] >> (byte % 64) & 1 == 1
    }

    /// Where the run of these bytes that starts at `from` ends.
    pub fn end(self, text: &[u8], from: usize) -> usize {
        self.end_within(text, from, usize::MAX)
    }

    /// As [`end`](Self::end), reading no more than `most` bytes.
    pub fn end_within(self, text: &[u8], from: usize, most: usize) -> usize {
        from + text.iter().skip(from).take(most).take_while(|&&byte| self.has(byte)).count()
    }

    /// Where the run of these bytes that ends at `until` starts, reading no more than `most` bytes.
    pub fn start_within(self, text: &[u8], until: usize, most: usize) -> usize {
        until - text[..until].iter().rev().take(most).take_while(|&&byte| self.has(byte)).count()
    }
}

/// Whether a word starts after `before`. An escape or a colour code ends a word, though its last byte is a letter.
pub(super) fn starts_word(before: &[u8]) -> bool {
    match before {
        [.., last] if !last.is_ascii_alphanumeric() => true,
        [] | [.., b'\\', _] | [.., b'%', _, _] | [.., b'\\', b'x', _, _] | [.., b'\\', b'u', _, _, _, _] => true,
        [code @ .., b'm' | b'K'] => {
            code[..const { DIGITS.with(b";") }.start_within(code, code.len(), 16)].ends_with(b"[")
        }
        _ => false,
    }
}

/// Whether `text` mixes kinds of characters as generated text does, with few separators.
pub(super) fn mixes_kinds(text: &[u8]) -> bool {
    let count = |test: fn(&u8) -> bool| text.iter().filter(|byte| test(byte)).count();
    let (digits, upper, lower) =
        (count(u8::is_ascii_digit), count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    let separators = text.len() - digits - upper - lower;
    let mixed =
        (digits >= 3 && upper + lower >= 3) || (upper.min(lower) + digits) * 4 >= text.len() && upper.min(lower) >= 3;
    mixed && separators * 8 <= text.len()
}

/// Whether `text` has `word` at `at`, in either letter case.
pub(super) fn has_at(text: &[u8], at: usize, word: &[u8]) -> bool {
    text.get(at..at + word.len()).is_some_and(|found| found.eq_ignore_ascii_case(word))
}

/// The run at `start` of what RFC 6750 allows in a token, with its padding.
pub(super) fn token_at(text: &[u8], start: usize) -> Range<usize> {
    let end = const { Alphabet::of(b"=") }.end_within(text, const { BASE64.with(b"-._~") }.end(text, start), 2);
    start..without_full_stops(text, end).max(start)
}

/// A full stop after a token ends the sentence.
pub(super) fn without_full_stops(text: &[u8], end: usize) -> usize {
    const { Alphabet::of(b".") }.start_within(text, end, 3)
}
