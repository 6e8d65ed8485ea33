//! The hash-chained audit log of toolmoat: JSON Lines, in which each record holds the SHA-256 of the line before it.

mod ambient;
mod backwards;
mod chain;
mod encode;
mod log;
pub mod read;
mod record;
mod writer;

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use ambient::archive_dir;
pub use chain::Hash;
pub use log::Log;
pub use record::{Event, Record};

/// The `v` of the records that this crate writes, and the newest that it reads.
pub const VERSION: u64 = 1;
/// The longest line that is read as a record. Those that this crate writes are far shorter.
const MAX_LINE: usize = 1 << 20;

/// Why the log could not be written or read.
#[derive(Clone, Debug, thiserror::Error)]
#[non_exhaustive]
#[expect(missing_docs, reason = "the messages describe the variants")]
pub enum Error {
    #[error("cannot write the audit log {path:?}: {cause}; make it writable, or set another `path` under `[audit]`")]
    Write { path: PathBuf, cause: Arc<io::Error> },
    #[error("cannot read the audit log {path:?}: {cause}; check the path, or name the log as an argument")]
    Read { path: PathBuf, cause: Arc<io::Error> },
    #[error("the audit log {path:?} is {format}; {remedy}")]
    Format { path: PathBuf, format: &'static str, remedy: &'static str },
    #[error(
        "the audit log {path:?} has a record of version {version}, which is newer than this toolmoat reads \
         (version {VERSION}); upgrade toolmoat"
    )]
    Newer { path: PathBuf, version: u64 },
}

impl Error {
    fn read(path: &Path, cause: io::Error) -> Self {
        Self::Read { path: path.to_owned(), cause: Arc::new(cause) }
    }

    fn write(path: &Path, cause: io::Error) -> Self {
        Self::Write { path: path.to_owned(), cause: Arc::new(cause) }
    }
}
