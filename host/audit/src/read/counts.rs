//! [`Counts`]: the numbers that a summary adds up.

use serde::Serialize;

/// How many records of each event there were.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct Counts {
    /// `call` records.
    pub calls: u64,
    /// `denied` records.
    pub denials: u64,
    /// `effect` records.
    pub effects: u64,
}

impl Counts {
    pub(super) const CALL: Self = Self { calls: 1, denials: 0, effects: 0 };
    /// One denial.
    pub const DENIAL: Self = Self { calls: 0, denials: 1, effects: 0 };
    pub(super) const EFFECT: Self = Self { calls: 0, denials: 0, effects: 1 };

    pub(super) fn add(&mut self, other: Self) {
        self.calls += other.calls;
        self.denials += other.denials;
        self.effects += other.effects;
    }
}
