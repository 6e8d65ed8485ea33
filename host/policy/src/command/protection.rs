//! Which of a command's grants may write an entry, git's directory included: [`protection`].

use std::path::Path;

use super::git;
use crate::workspace::Rules;
use crate::workspace::pattern::fold;

/// What a directory entry is.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum EntryKind {
    /// A directory.
    Dir,
    /// A symlink.
    Link,
    /// Anything else.
    File,
}

/// Which grants may write an entry. An entry has at least the protection of the directory that holds it.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub enum Protection {
    /// Any write grant that covers the entry.
    #[default]
    None,
    /// Only a rule's own `write` that names the `.git` directory around the entry, or a path in it.
    Unlockable,
    /// No grant.
    Firm,
}

/// The protection of the entry at `path` from the root.
///
/// What git needs to write in a `.git` directory is unlockable, so that a rule can commit. The rest of it stays firm,
/// and so does whatever `protect` names inside it.
pub fn protection(rules: &Rules, path: &Path, kind: EntryKind) -> Protection {
    // A link can stand in for a directory, and so bring `.github/workflows` into being under another name.
    let is_dir = kind != EntryKind::File;
    let protection = if rules.is_protected(path, is_dir) {
        of_protected(rules, path, kind)
    } else if kind == EntryKind::Link && rules.leads_to_guarded(path) {
        Protection::Firm
    } else {
        Protection::None
    };
    // A running command cannot wait for a person, so it changes nothing that needs approval.
    if rules.asks(path, is_dir) { Protection::Firm } else { protection }
}

/// The protection of an entry that is known to be protected.
fn of_protected(rules: &Rules, path: &Path, kind: EntryKind) -> Protection {
    let is_dir = kind != EntryKind::File;
    let Some(depth) = rules.only_protected_at(path, is_dir) else { return Protection::Firm };
    let names: Vec<_> = path.iter().map(|name| fold(&name.to_string_lossy()).into_owned()).collect();
    let names: Vec<_> = names.iter().map(String::as_str).filter(|name| *name != ".").collect();
    let Some([".git", inside @ ..]) = names.get(depth - 1..) else { return Protection::Firm };
    // A link, and a `.git` that is a file, would send git somewhere else.
    if kind != EntryKind::Link && git::needs(inside, is_dir) { Protection::Unlockable } else { Protection::Firm }
}

/// Whether `path` is a `.git` or lies in one, in any spelling.
pub(crate) fn is_in_git(path: &Path) -> bool {
    path.iter().any(|name| fold(&name.to_string_lossy()) == ".git")
}
