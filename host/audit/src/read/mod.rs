//! Reads a log as a stream, in memory that does not grow with it. Nothing in a log is trusted.

mod bursts;
mod counts;
mod entry;
mod filter;
mod reader;
mod summary;
mod tally;
mod verify;

pub use bursts::{BURST_DENIALS, BURST_WINDOW, Burst};
pub use counts::Counts;
pub use entry::{Entry, Field};
pub use filter::Filter;
pub use reader::{Line, Reader};
pub use summary::{Summary, summarize};
pub use tally::{Row, Table, Tally};
pub use verify::{Anchors, Break, Fault, Verdict, verify};
