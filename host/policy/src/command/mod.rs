//! Which command lines a tool may run, [`decide`], and what they may then touch, [`Reach`].

mod decide;
mod git;
mod hint;
pub(crate) mod protection;
mod reach;
pub(crate) mod rule;
mod suggest;
#[cfg(test)]
mod tests;

pub use decide::{MAX_ARGV, Permit, decide};
pub use hint::{Surroundings, hint};
pub use protection::{EntryKind, Protection, protection};
pub use reach::{Level, Reach};
pub use rule::{Grant, Rule, join};
