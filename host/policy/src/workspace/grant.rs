//! A tool's `read` and `write` lists.

use std::fmt;
use std::path::{Path, PathBuf};

use super::path::show;

/// A granted file, or a directory and all beneath it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct PathGrant {
    /// Plain names from the root. Empty for the root itself.
    pub path: PathBuf,
    /// It was written with a final `/`, so under `write` it is created when absent.
    pub create: bool,
}

impl PathGrant {
    /// Whether `path` is this place or lies beneath it.
    pub fn covers(&self, path: &Path) -> bool {
        self.path.as_os_str().is_empty() || path.starts_with(&self.path)
    }
}

impl fmt::Display for PathGrant {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", show(&self.path), if self.create { "/" } else { "" })
    }
}

/// One tool's `read` and `write` lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    /// What it may read, beside what it may write.
    pub read: Vec<PathGrant>,
    /// What it may read and write.
    pub write: Vec<PathGrant>,
}

impl Grant {
    /// Whether it grants nothing.
    pub fn is_empty(&self) -> bool {
        self.read.is_empty() && self.write.is_empty()
    }

    /// Whether anything is writable.
    pub fn can_write(&self) -> bool {
        !self.write.is_empty()
    }

    /// The places that allow `access`.
    pub fn places(&self, access: Access) -> impl Iterator<Item = &PathGrant> + Clone {
        self.read.iter().filter(move |_| access == Access::Read).chain(&self.write)
    }
}

/// What a tool wants to do with an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Open it to read, list it, or see its metadata.
    Read,
    /// Create, change, move or remove it.
    Write,
}

impl Access {
    /// The policy key that grants it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
        }
    }
}
