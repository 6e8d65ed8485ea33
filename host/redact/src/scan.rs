//! Runs every detector over the input. Whole texts and streams both come through here, so they cannot disagree.
//!
//! A detector keeps a cursor and moves it only over positions whose verdict no later byte can change.

use std::cmp::Reverse;
use std::ops::Range;

use crate::{Redactor, shapes};

/// How far a shape or a pattern looks ahead of where it starts.
pub(crate) const REACH: usize = 64 * 1024;
/// How far a shape looks behind the bytes that gave it away.
pub(crate) const BEHIND: usize = 8 * 1024;

/// The part of the input that is in memory.
#[derive(Clone, Copy)]
pub(crate) struct View<'a> {
    pub bytes: &'a [u8],
    /// The offset of `bytes` in the whole input.
    pub base: u64,
    /// Whether the input ends with `bytes`.
    pub complete: bool,
}

impl View<'_> {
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
    Pattern,
}

/// One match, by offsets in the whole input. Matches may overlap.
pub(crate) struct Hit {
    pub start: u64,
    pub end: u64,
    pub kind: &'static str,
    pub rank: Rank,
}

/// The progress of each detector through one input.
pub(crate) struct Scanner {
    shapes: u64,
    patterns: Vec<u64>,
    secrets: Vec<u64>,
    /// Matches that one found later may still precede.
    waiting: Vec<Hit>,
}

impl Scanner {
    pub fn new(redactor: &Redactor) -> Self {
        let (patterns, secrets) = (vec![0; redactor.patterns.len()], vec![0; redactor.secrets.len()]);
        Self { shapes: 0, patterns, secrets, waiting: Vec::new() }
    }

    /// Returns the offset before which no further match can start, and the new matches that start before it, in order.
    pub fn advance(&mut self, redactor: &Redactor, view: View<'_>) -> (Vec<Hit>, u64) {
        let mut settled = view.offset(view.bytes.len());
        if redactor.shapes {
            self.shapes = view.offset(shapes::scan(view, view.index(self.shapes), &mut self.waiting));
            if !view.complete {
                settled = self.shapes.saturating_sub(BEHIND as u64);
            }
        }
        for (pattern, cursor) in redactor.patterns.iter().zip(&mut self.patterns) {
            *cursor = view.offset(pattern.scan(view, view.index(*cursor), &mut self.waiting));
            settled = settled.min(*cursor);
        }
        for (secrets, cursor) in redactor.secrets.iter().zip(&mut self.secrets) {
            *cursor = view.offset(secrets.scan(view, view.index(*cursor), &mut self.waiting));
            settled = settled.min(*cursor);
            if !view.complete {
                // The cursor stops where a secret may begin. This is always further back, and so gives nothing away.
                settled = settled.min(view.offset(view.bytes.len()).saturating_sub(secrets.reach()));
            }
        }
        self.waiting.sort_by_key(|hit| (hit.start, hit.rank, Reverse(hit.end), hit.kind));
        let later = self.waiting.split_off(self.waiting.partition_point(|hit| hit.start < settled));
        (std::mem::replace(&mut self.waiting, later), settled)
    }
}
