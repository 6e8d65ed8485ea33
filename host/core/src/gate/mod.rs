//! The gate: the one place that every read, change, command and request passes, whatever kind of tool asked for it.
//!
//! 1. **Decide.** A capability gets a permit from the policy's pure functions, or brings the refusal to [`Gate::deny`].
//! 2. **Labels and ask.** [`Gate::authorize`] judges the whole effect by what the conversation has read, and may ask a person.
//! 3. **Audit.** [`Gate::pass`] comes last. It raises the labels of what is about to be read, and logs what is about to happen.
//!
//! Nothing happens, and no call is answered, unless its labels are stored and its record is written.

mod action;
mod ask;
mod authorize;
mod call;
mod detached;
mod pass;
mod proposal;
mod recorder;
mod shown;
#[cfg(test)]
mod tests;
mod variables;

pub use action::{Action, Clearance, Extent};
pub use ask::Question;
pub(crate) use authorize::Verdict;
pub use call::{Gate, Refused};
pub use detached::Identity;
pub use proposal::{Change, Proposal};
pub use recorder::Principal;
