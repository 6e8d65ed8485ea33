//! Where a policy file comes from, and the limits on what it holds.

use std::path::PathBuf;

/// The version of the policy format that this crate reads.
pub const VERSION: u64 = 1;
/// The most bytes in a policy file.
pub const MAX_BYTES: usize = 4 << 20;
/// The most entries in one list or table.
pub const MAX_ITEMS: usize = 10_000;
/// The most bytes in one string.
pub const MAX_STRING: usize = 32 << 10;
/// The most `[tools.NAME]` entries.
pub const MAX_TOOLS: usize = 1000;

/// Where the text of a policy came from.
#[derive(Clone, Debug)]
pub struct Origin {
    /// What to call it in messages.
    pub name: String,
    /// The absolute directory that its relative paths start from.
    pub dir: PathBuf,
    /// What `~` stands for.
    pub home: Option<PathBuf>,
}
