//! What the caller says about each entry of the workspace.

/// What a directory entry is.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Kind {
    /// A directory.
    Dir,
    /// A symbolic link.
    Link,
    /// Anything else.
    File,
}

/// The restrictions on one entry of the workspace, and so on all beneath it. They are the same for every command.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Marks {
    /// The entry may be neither read nor written.
    pub hidden: bool,
    /// Which grants may write or create the entry.
    pub protection: Protection,
}

/// Which grants may write an entry. An entry has at least the protection of the directory that holds it.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// A `Write` or `Unlock` grant that covers the entry.
    #[default]
    None,
    /// An `Unlock` grant that covers the entry, if the grant's own path is `Unlockable` too.
    Unlockable,
    /// No grant.
    Firm,
}
