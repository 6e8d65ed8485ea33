//! From what a tool returned to the [`Outcome`](crate::outcome::Outcome) of its call: redact, cut, judge, log.

mod answer;
mod conclude;
mod shape;
mod shrink;

pub use answer::{Block, CallError, ToolOutput};
pub use conclude::conclude;
