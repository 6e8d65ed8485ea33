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

/// What holds for one entry of the workspace, and so for all beneath it. It is the same for every command.
#[derive(Debug, Clone, Copy, Default, PartialEq, Eq)]
pub struct Marks {
    /// The entry may not be read.
    pub hidden: bool,
    /// Programs compare the hidden file's size and times with a record of theirs, so no mask may stand in for it.
    pub keeps_metadata: bool,
}
