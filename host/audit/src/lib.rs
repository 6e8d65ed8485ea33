//! The hash-chained audit log of toolmoat: JSON Lines, in which each record holds the SHA-256 of the line before it.

mod ambient;
mod chain;
mod encode;
mod error;
mod format;
mod log;
pub mod read;
mod record;
mod reverse_lines;
mod writer;

pub use ambient::archive_dir;
pub use chain::Hash;
pub use error::Error;
pub use format::VERSION;
pub use log::Log;
pub use record::{Event, Record};
