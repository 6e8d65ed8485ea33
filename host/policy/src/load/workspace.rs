//! Reads `[workspace]`, and the paths that a tool or a command is granted.

use std::path::PathBuf;

use super::error::LoadError;
use super::node::{Node, Table};
use super::{keys, variables};
use crate::workspace::path::looks_absolute;
use crate::workspace::{Grant, PathGrant, Pattern, Settings};

pub(super) fn settings(node: Node<'_>) -> Result<Settings, LoadError> {
    let table = node.table(keys::WORKSPACE)?;
    Ok(Settings {
        root: table.optional("root", Node::path)?,
        hide: table.list("hide", pattern)?,
        protect: table.list("protect", pattern)?,
        ask: table.list("ask", pattern)?,
    })
}

pub(super) fn grant(tool: &Table<'_>) -> Result<Grant, LoadError> {
    Ok(Grant { read: tool.list("read", place)?, write: tool.list("write", place)? })
}

pub(super) fn pattern(node: Node<'_>) -> Result<Pattern, LoadError> {
    let text = node.word()?;
    variables::refuse(node, text)?;
    Pattern::new(text).map_err(|hint| node.error(format!("{text:?} is not a valid `{}` pattern", node.key), hint))
}

pub(super) fn place(node: Node<'_>) -> Result<PathGrant, LoadError> {
    let text = node.word()?;
    variables::check_path(node, text)?;
    let names = text.split('/').filter(|name| !matches!(*name, "" | "."));
    let hint = if text.contains('\\') {
        "write `/` between names"
    } else if looks_absolute(text) || names.clone().any(|name| name == "..") {
        "give a path from the workspace root, with no `..`; \".\" is all of it, and `root` under [workspace] moves it"
    } else if text.contains('*') {
        "name a directory or a file, with no wildcard: a directory covers all beneath it"
    } else {
        let path: PathBuf = names.collect();
        return Ok(PathGrant { create: text.ends_with('/') && !path.as_os_str().is_empty(), path });
    };
    Err(node.error(format!("{text:?} is not a path inside the workspace"), hint))
}
