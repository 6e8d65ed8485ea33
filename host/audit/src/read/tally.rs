//! Counts calls and denials by name in bounded memory, though whoever is denied chooses the names.

use std::cmp::Reverse;
use std::collections::HashMap;

use serde::Serialize;

use super::counts::Counts;

/// How many names one tally holds. Past that, the rarer half gives way, so a flood of names hides no frequent one.
const MAX_NAMES: usize = 16_384;
/// How many bytes of names one tally holds, with the same effect.
const MAX_BYTES: usize = 4 << 20;
/// Longer names are cut to this.
const MAX_NAME: usize = 8192;

/// Counts by name.
#[derive(Debug, Default)]
pub struct Tally {
    counts: HashMap<Box<str>, Counts>,
    bytes: usize,
    dropped: Counts,
}

/// The counts of one name.
#[derive(Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Row {
    /// Untrusted text from the log.
    pub name: String,
    /// What was counted under it.
    #[serde(flatten)]
    pub counts: Counts,
}

/// A finished tally.
#[derive(Debug, Default, Serialize)]
#[non_exhaustive]
pub struct Table {
    /// The names with the most denials first, and then those with the most calls.
    pub rows: Vec<Row>,
    /// The sum of everything that is in no row.
    pub other: Counts,
    /// Whether there were too many names to hold, so that a row may count too few.
    pub approximate: bool,
}

impl Tally {
    /// Adds `counts` under `name`.
    pub fn add(&mut self, name: &str, counts: Counts) {
        let name = &name[..name.floor_char_boundary(MAX_NAME)];
        if let Some(known) = self.counts.get_mut(name) {
            return known.add(counts);
        }
        if self.counts.len() >= MAX_NAMES || self.bytes >= MAX_BYTES {
            let mut rows = self.take_rows();
            rows.drain(rows.len() / 2..).for_each(|row| self.dropped.add(row.counts));
            self.bytes = rows.iter().map(|row| row.name.len()).sum();
            self.counts.extend(rows.into_iter().map(|row| (row.name.into(), row.counts)));
        }
        self.bytes += name.len();
        self.counts.insert(name.into(), counts);
    }

    /// Keeps the first `top` rows.
    pub fn finish(mut self, top: usize) -> Table {
        let mut rows = self.take_rows();
        let (approximate, mut other) = (self.dropped != Counts::default(), self.dropped);
        rows.drain(top.min(rows.len())..).for_each(|row| other.add(row.counts));
        Table { rows, other, approximate }
    }

    fn take_rows(&mut self) -> Vec<Row> {
        let mut rows: Vec<_> = self.counts.drain().map(|(name, counts)| Row { name: name.into(), counts }).collect();
        let weight = |row: &Row| Reverse((row.counts.denials, row.counts.calls, row.counts.effects));
        rows.sort_unstable_by(|a, b| weight(a).cmp(&weight(b)).then_with(|| a.name.cmp(&b.name)));
        rows
    }
}
