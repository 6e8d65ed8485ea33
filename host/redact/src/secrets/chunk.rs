//! [`ConstantTimeChunk`]: compares part of a secret with text, in a time that does not say where they differ.
//!
//! A guest can hand the redactor any text and time it. A comparison that stopped at the first wrong character would
//! give a secret away one character after another. A chunk keeps only letters and digits, in lower case and with escapes
//! undone, which every spelling of a form has in common.

use super::verdict::Verdict;
use crate::prefilter::WIDTH;

/// The letters and digits in one chunk. No byte of text is read by more chunks of one form than this.
const UNITS: usize = 64;
/// The bytes of `\uXXXX`.
const LONGEST_ESCAPE: usize = 6;

/// Up to [`UNITS`] letters and digits of a form. The text must go on with them once it has matched up to `from`.
pub(super) struct ConstantTimeChunk {
    pub from: usize,
    units: Vec<u8>,
}

impl ConstantTimeChunk {
    /// The chunks of `text`, in order. They leave out what the prefilter has compared, and signs that start an escape.
    pub fn all(text: &str) -> Vec<Self> {
        let first = text.find(|character: char| character.is_ascii_alphanumeric()).map_or(text.len(), |at| at + 1);
        let (mut chunks, mut is_open) = (Vec::<Self>::new(), false);
        for (from, character) in text.char_indices().skip_while(|(at, _)| *at < first.max(WIDTH)) {
            if !is_open {
                chunks.push(Self { from, units: Vec::new() });
            }
            let Some(Self { units, .. }) = chunks.last_mut() else { break };
            units.extend(u8::try_from(character).ok().and_then(unit));
            is_open = units.len() < UNITS && !matches!(character, '%' | '\\');
        }
        chunks
    }

    /// `None` if `bytes` start with this chunk, or else the verdict on the whole form.
    /// It reads no further than `most` bytes and one escape.
    pub fn mismatch(&self, bytes: &[u8], most: usize, complete: bool) -> Option<Verdict> {
        let (mut at, mut seen, mut difference) = (0, 0, 0);
        while let Some(expected) = self.units.get(seen) {
            let rest = bytes.get(at..).unwrap_or_default();
            let may_be_cut = rest.len() < LONGEST_ESCAPE && matches!(rest, [] | [b'%' | b'\\', ..]);
            if at > most || (rest.is_empty() && complete) {
                return Some(Verdict::No);
            } else if may_be_cut && !complete {
                return Some(Verdict::Undecided);
            }
            let (byte, length) = next(rest);
            if let Some(found) = byte.and_then(unit) {
                difference = std::hint::black_box(difference | (found ^ expected));
                seen += 1;
            }
            at += length;
        }
        (difference != 0).then_some(Verdict::No)
    }
}

fn unit(byte: u8) -> Option<u8> {
    byte.is_ascii_alphanumeric().then(|| byte.to_ascii_lowercase())
}

/// The byte that `text` starts with, unless an escape stands for something else, and the length of its spelling.
fn next(text: &[u8]) -> (Option<u8>, usize) {
    let byte = |digits: [u8; 2]| {
        let mut byte = [0];
        hex::decode_to_slice(digits, &mut byte).ok().map(|()| byte[0])
    };
    match *text {
        [b'%', high, low, ..] => (byte([high, low]), 3),
        [b'\\', b'u', b'0', b'0', high, low, ..] => (byte([high, low]), LONGEST_ESCAPE),
        [b'\\', b'u', ..] => (None, LONGEST_ESCAPE),
        [b'\\', ..] => (None, 2),
        _ => (text.first().copied(), 1),
    }
}
