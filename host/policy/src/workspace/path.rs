//! Paths from the workspace root, and how a policy spells them.

use std::path::{Component, Path, PathBuf};

use crate::variable::Template;

/// Whether `path` holds plain names only, and so cannot leave the root.
pub(crate) fn is_inside(path: &Path) -> bool {
    path.components().all(|part| matches!(part, Component::Normal(_)))
}

/// A path from the root, as a policy spells it.
pub(crate) fn show(path: &Path) -> String {
    match path.to_string_lossy() {
        text if text.is_empty() => ".".to_owned(),
        text => text.replace(std::path::MAIN_SEPARATOR, "/"),
    }
}

/// The leading names of a granted path, up to the first that has a variable, which may take any value.
pub(crate) fn before_variables(path: &Path) -> PathBuf {
    path.iter().take_while(|name| Template::of(&name.to_string_lossy()).is_none()).collect()
}

/// How `read` and `write` name this path from the root, if they can.
pub(crate) fn spelling(path: &str) -> Option<String> {
    let start = if looks_absolute(path) || path.trim().is_empty() { "./" } else { "" };
    (!path.contains(|c: char| c.is_control() || matches!(c, '*' | '\\'))).then(|| format!("{start}{path}"))
}

/// Whether `text` starts as a path outside the workspace would.
pub(crate) fn looks_absolute(text: &str) -> bool {
    text.starts_with('/') || text.get(1..3) == Some(":/") || text.split('/').next() == Some("~")
}

/// An absolute path without its `.` and `..`.
pub(crate) fn normalize(path: &Path) -> PathBuf {
    let mut normal = PathBuf::new();
    for part in path.components() {
        match part {
            Component::CurDir => {}
            Component::ParentDir => _ = normal.pop(),
            other => normal.push(other),
        }
    }
    normal
}
