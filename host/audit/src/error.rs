//! [`Error`]: why the log could not be written or read.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::format::VERSION;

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
    pub(crate) fn read(path: &Path, cause: io::Error) -> Self {
        Self::Read { path: path.to_owned(), cause: Arc::new(cause) }
    }

    pub(crate) fn write(path: &Path, cause: io::Error) -> Self {
        Self::Write { path: path.to_owned(), cause: Arc::new(cause) }
    }
}
