//! What every detector takes and gives: the [`InputView`] of the input that is in memory, and a [`Hit`] in it.

use std::ops::Range;

/// How far a shape or a pattern looks ahead of where it starts.
pub(crate) const REACH: usize = 64 * 1024;
/// How far a shape looks behind the bytes that gave it away.
pub(crate) const BEHIND: usize = 8 * 1024;

/// The part of the input that is in memory.
#[derive(Clone, Copy)]
pub(crate) struct InputView<'a> {
    pub bytes: &'a [u8],
    /// The offset of `bytes` in the whole input.
    pub base: u64,
    /// Whether the input ends with `bytes`.
    pub complete: bool,
}

impl InputView<'_> {
    pub fn index(&self, offset: u64) -> usize {
        (offset - self.base) as usize
    }

    pub fn offset(&self, index: usize) -> u64 {
        self.base + index as u64
    }

    pub fn hit(&self, range: Range<usize>, kind: &'static str, rank: Rank) -> Hit {
        Hit { start: self.offset(range.start), end: self.offset(range.end), kind, rank }
    }
}

/// Of several matches that start together, the first in this order names the marker.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Rank {
    Declared,
    Shape,
    Context,
    Named,
    Pattern,
}

/// One match, by offsets in the whole input. Matches may overlap.
#[derive(Clone)]
pub(crate) struct Hit {
    pub start: u64,
    pub end: u64,
    pub kind: &'static str,
    pub rank: Rank,
}
