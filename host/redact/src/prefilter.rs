//! Finds the places where a credential may be, by a hash of the three bytes at each position.
//!
//! This is not `aho-corasick`, because that builds its automaton at run time, where this table is filled at compile
//! time, and because its SIMD search takes only a few dozen patterns. The speed here does not depend on their number.

use std::ops::Range;

/// How many bytes the prefilter looks at.
pub(crate) const WIDTH: usize = 3;
/// The slots of a table: few enough to stay in the processor's fastest cache.
const SLOTS: usize = 1 << 15;
/// How many positions make one word of [`Candidates`].
const BLOCK: usize = u64::BITS as usize;

/// Maps three bytes to a tag that is not zero. Other bytes get zero, or by chance a tag.
pub(crate) struct Prefilter([u8; SLOTS]);

/// The union of several prefilters, so that one pass over the text serves every detector. Each slot is 0 or 1.
pub(crate) struct Union([u8; SLOTS]);

/// One bit for each position of a range, set where a [`Union`] has a tag.
pub(crate) struct Candidates {
    range: Range<usize>,
    words: Vec<u64>,
}

impl Prefilter {
    pub const fn new() -> Self {
        Self([0; SLOTS])
    }

    /// Returns the tag that this one replaces.
    pub const fn set(&mut self, [a, b, c]: [u8; WIDTH], tag: u8) -> u8 {
        std::mem::replace(&mut self.0[slot([a, b, c, 0])], tag)
    }

    /// The tag of the first [`WIDTH`] of `bytes`.
    pub fn tag(&self, bytes: &[u8]) -> u8 {
        bytes.first_chunk().map_or(0, |&[a, b, c]| self.0[slot([a, b, c, 0])])
    }
}

impl Union {
    pub fn of<'a>(prefilters: impl IntoIterator<Item = &'a Prefilter>) -> Box<Self> {
        let mut union = Box::new(Self([0; SLOTS]));
        for prefilter in prefilters {
            union.0.iter_mut().zip(&prefilter.0).for_each(|(slot, &tag)| *slot |= u8::from(tag != 0));
        }
        union
    }

    /// The positions in `range` that have a tag and [`WIDTH`] bytes.
    pub fn candidates(&self, bytes: &[u8], range: Range<usize>) -> Candidates {
        let mut words = Vec::with_capacity(range.len().div_ceil(BLOCK));
        for start in range.clone().step_by(BLOCK) {
            let whole = bytes[start..].first_chunk().filter(|_| start + BLOCK <= range.end);
            words.push(whole.map_or_else(|| self.last_block(&bytes[start..], range.end - start), |it| self.block(it)));
        }
        Candidates { range, words }
    }

    /// It has no branch that depends on the text.
    fn block(&self, block: &[u8; BLOCK + WIDTH]) -> u64 {
        let (mut word, mut rest) = (0, &block[..]);
        while let Some(bytes) = rest.first_chunk() {
            word = word >> 8 | self.eight(bytes) << (BLOCK - 8);
            rest = &rest[8..];
        }
        word
    }

    /// Spelled out, so that it is straight-line code at every level of optimisation.
    #[inline(always)]
    fn eight(&self, bytes: &[u8; 8 + WIDTH]) -> u64 {
        let low = self.bit(bytes, 0) + 2 * (self.bit(bytes, 1) + 2 * (self.bit(bytes, 2) + 2 * self.bit(bytes, 3)));
        let high = self.bit(bytes, 4) + 2 * (self.bit(bytes, 5) + 2 * (self.bit(bytes, 6) + 2 * self.bit(bytes, 7)));
        low | high << 4
    }

    #[inline(always)]
    fn bit(&self, bytes: &[u8; 8 + WIDTH], at: usize) -> u64 {
        u64::from(self.0[slot(*bytes[at..].first_chunk().unwrap_or(&[0; 4]))])
    }

    fn last_block(&self, bytes: &[u8], positions: usize) -> u64 {
        let bits = bytes.windows(WIDTH).take(positions.min(BLOCK)).map(|it| self.0[slot([it[0], it[1], it[2], 0])]);
        bits.enumerate().fold(0, |word, (at, bit)| word | u64::from(bit) << at)
    }
}

impl Candidates {
    /// The first candidate at or after `from`.
    pub fn next(&self, from: usize) -> Option<usize> {
        let from = from.saturating_sub(self.range.start);
        let mut index = from / BLOCK;
        let mut word = self.words.get(index)? & u64::MAX << (from % BLOCK);
        while word == 0 {
            index += 1;
            word = *self.words.get(index)?;
        }
        Some(self.range.start + index * BLOCK + word.trailing_zeros() as usize)
    }

    /// The first position that was not looked at.
    pub fn until(&self) -> usize {
        self.range.end
    }
}

/// The multiplier's low byte is zero, which shifts the fourth byte out: one load and one product per position.
#[inline(always)]
const fn slot(bytes: [u8; 4]) -> usize {
    (u32::from_le_bytes(bytes).wrapping_mul(0x9E37_7900) >> (32 - SLOTS.ilog2())) as usize
}
