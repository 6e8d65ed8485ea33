//! Runs every detector over the input. Whole texts and streams both come through here, so they cannot disagree.
//!
//! A detector keeps a cursor and moves it only over positions whose verdict no later byte can change.

use std::cmp::Reverse;
use std::sync::{Arc, OnceLock};

use crate::colours;
use crate::hit::{BEHIND, Hit, InputView, REACH};
use crate::patterns::Pattern;
use crate::prefilter::Union;
use crate::secrets::Secrets;
use crate::shapes;

/// What a redactor looks for.
#[derive(Clone, Default)]
pub(crate) struct Detectors {
    pub shapes: bool,
    pub patterns: Vec<Arc<Pattern>>,
    secrets: Vec<Arc<Secrets>>,
    /// The prefilter of the shapes and of `secrets`, if there are any. It is built on first use.
    union: Option<Arc<OnceLock<Box<Union>>>>,
}

impl Detectors {
    pub fn builtin() -> Self {
        Self { shapes: true, ..Self::default() }
    }

    pub fn secrets(&self) -> &[Arc<Secrets>] {
        &self.secrets
    }

    pub fn add_secrets(&mut self, secrets: Arc<Secrets>) {
        self.secrets.push(secrets);
        self.union = Some(Arc::default());
    }

    /// Takes over the prefilter of `other` too, if there are no secrets here yet.
    pub fn add_secrets_of(&mut self, other: &Self) {
        if self.secrets.is_empty() {
            (self.secrets, self.union) = (other.secrets.clone(), other.union.clone());
        } else {
            other.secrets.iter().for_each(|secrets| self.add_secrets(secrets.clone()));
        }
    }

    /// These detectors without the shapes and the patterns.
    pub fn only_secrets(&self) -> Self {
        Self { shapes: false, patterns: Vec::new(), secrets: self.secrets.clone(), union: self.union.clone() }
    }

    /// The matches in a whole input, in order.
    pub fn hits(&self, bytes: &[u8]) -> Vec<Hit> {
        Scanner::new(self).advance(self, InputView { bytes, base: 0, complete: true }).0
    }

    fn union(&self) -> &Union {
        static SHAPES: OnceLock<Box<Union>> = OnceLock::new();
        let prefilters = self.secrets.iter().map(|secrets| secrets.prefilter()).chain([shapes::prefilter()]);
        self.union.as_deref().unwrap_or(&SHAPES).get_or_init(|| Union::of(prefilters))
    }
}

/// The progress of each detector through one input.
#[derive(Clone)]
pub(crate) struct Scanner {
    shapes: u64,
    colours: u64,
    patterns: Vec<u64>,
    secrets: Vec<u64>,
    /// Matches that one found later may still precede.
    waiting: Vec<Hit>,
}

impl Scanner {
    pub fn new(detectors: &Detectors) -> Self {
        let (patterns, secrets) = (vec![0; detectors.patterns.len()], vec![0; detectors.secrets.len()]);
        Self { shapes: 0, colours: 0, patterns, secrets, waiting: Vec::new() }
    }

    /// Returns the offset before which no further match can start, and the new matches that start before it, in order.
    pub fn advance(&mut self, detectors: &Detectors, view: InputView<'_>) -> (Vec<Hit>, u64) {
        // A position is judged once all that may follow it is in view.
        let until = if view.complete { view.bytes.len() } else { view.bytes.len().saturating_sub(REACH) };
        let cursors = self.secrets.iter().chain(detectors.shapes.then_some(&self.shapes));
        let from = cursors.min().map_or(until, |&cursor| view.index(cursor).min(until));
        let candidates = detectors.union().candidates(view.bytes, from..until);
        if detectors.shapes {
            self.shapes = view.offset(shapes::scan(view, &candidates, view.index(self.shapes), &mut self.waiting));
        }
        let lines = view.index(self.colours)..until;
        self.colours = view.offset(colours::scan(view, lines, &mut self.waiting, |plain| detectors.hits(plain)));
        let mut settled = view.offset(until).saturating_sub(if view.complete { 0 } else { BEHIND as u64 });
        for (pattern, cursor) in detectors.patterns.iter().zip(&mut self.patterns) {
            *cursor = view.offset(pattern.scan(view, view.index(*cursor), &mut self.waiting));
            settled = settled.min(*cursor);
        }
        for (secrets, cursor) in detectors.secrets.iter().zip(&mut self.secrets) {
            *cursor = view.offset(secrets.scan(view, &candidates, view.index(*cursor), &mut self.waiting));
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
