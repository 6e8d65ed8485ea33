//! The constants of the log's format, which the writer and the readers share.

/// The `v` of the records that this crate writes, and the newest that it reads.
pub const VERSION: u64 = 1;
/// The longest line that is read as a record. Those that this crate writes are far shorter.
pub(crate) const MAX_LINE: usize = 1 << 20;
