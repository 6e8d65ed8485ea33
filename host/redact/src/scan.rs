//! Runs every detector over the input. Whole texts and streams both come through here, so they cannot disagree.
//!
//! A detector keeps a cursor and moves it only over positions whose verdict no later byte can change.

use std::cmp::Reverse;
use std::sync::Arc;

use crate::hit::{BEHIND, Hit, InputView};
use crate::patterns::Pattern;
use crate::secrets::Secrets;
use crate::shapes;

/// What a redactor looks for.
#[derive(Clone, Default)]
pub(crate) struct Detectors {
    pub shapes: bool,
    pub patterns: Vec<Arc<Pattern>>,
    pub secrets: Vec<Arc<Secrets>>,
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
    pub fn new(detectors: &Detectors) -> Self {
        let (patterns, secrets) = (vec![0; detectors.patterns.len()], vec![0; detectors.secrets.len()]);
        Self { shapes: 0, patterns, secrets, waiting: Vec::new() }
    }

    /// Returns the offset before which no further match can start, and the new matches that start before it, in order.
    pub fn advance(&mut self, detectors: &Detectors, view: InputView<'_>) -> (Vec<Hit>, u64) {
        let mut settled = view.offset(view.bytes.len());
        if detectors.shapes {
            self.shapes = view.offset(shapes::scan(view, view.index(self.shapes), &mut self.waiting));
            if !view.complete {
                settled = self.shapes.saturating_sub(BEHIND as u64);
            }
        }
        for (pattern, cursor) in detectors.patterns.iter().zip(&mut self.patterns) {
            *cursor = view.offset(pattern.scan(view, view.index(*cursor), &mut self.waiting));
            settled = settled.min(*cursor);
        }
        for (secrets, cursor) in detectors.secrets.iter().zip(&mut self.secrets) {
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
