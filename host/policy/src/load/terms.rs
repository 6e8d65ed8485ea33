//! Reads the keys that an HTTP rule and a `calls` entry share.

use super::error::LoadError;
use super::node::{Node, Table};
use super::variables;
use crate::label::{Label, Labels};
use crate::terms::{Destinations, Handling, Terms, fold_address};

/// The most pointers in one `destinations`.
const MAX_POINTERS: usize = 32;
/// The most bytes in one of their patterns.
const MAX_PATTERN: usize = 256;

pub(super) fn terms(table: &Table<'_>) -> Result<Terms, LoadError> {
    let mut destinations = table.map("destinations", destinations)?;
    destinations.sort();
    if let Some(node) = table.get("destinations").filter(|_| !(1..=MAX_POINTERS).contains(&destinations.len())) {
        let message = format!("`destinations` needs 1 to {MAX_POINTERS} pointers");
        return Err(node.error(message, r#"write it as in { "/to" = ["*@example.com"] }"#));
    }
    Ok(Terms {
        ask: table.flag("ask")?,
        when_tainted: table.optional("when_tainted", |node| handling(node, Handling::Allow))?,
        labels: table.optional("labels", labels)?,
        read_only: table.flag("read_only")?,
        destinations,
    })
}

pub(super) fn labels(node: Node<'_>) -> Result<Labels, LoadError> {
    let label = |node: Node<'_>| {
        let name = node.word()?;
        let found = Label::ALL.into_iter().find(|label| label.as_str() == name);
        found.ok_or_else(|| node.error(format!("{name:?} is not a label"), r#"write "untrusted" or "sensitive""#))
    };
    Ok(node.list(label)?.into_iter().collect())
}

/// One of the handlings from `mildest` on.
pub(super) fn handling(node: Node<'_>, mildest: Handling) -> Result<Handling, LoadError> {
    let known = [Handling::Allow, Handling::Ask, Handling::Deny].into_iter().filter(|it| *it >= mildest);
    let word = node.word()?;
    known.clone().find(|handling| handling.as_str() == word).ok_or_else(|| {
        let words: Vec<_> = known.map(|handling| format!("{:?}", handling.as_str())).collect();
        node.error(format!("`{}` cannot be {word:?}", node.key), format!("write {}", words.join(" or ")))
    })
}

fn destinations(node: Node<'_>) -> Result<Destinations, LoadError> {
    let pointer = node.key;
    let escapes_fit = pointer.split('~').skip(1).all(|rest| rest.starts_with(['0', '1']));
    if !pointer.starts_with('/') || !escapes_fit || pointer.len() > MAX_PATTERN || pointer.contains(char::is_control) {
        let hint = r#"start it with `/`, as in "/to" or "/message/to"; write `~0` for `~` and `~1` for `/` in a key"#;
        return Err(node.error("this key of `destinations` is not a JSON pointer", hint));
    }
    if pointer.split('/').any(|key| matches!(key, "*" | "-")) {
        let hint = r#"leave the index out: "/messages/to" covers `to` in every item of `messages`"#;
        return Err(node.error("a JSON pointer has no wildcard", hint));
    }
    let mut patterns = node.list(pattern)?;
    patterns.sort();
    patterns.dedup();
    Ok(Destinations { pointer: pointer.to_owned(), patterns })
}

fn pattern(node: Node<'_>) -> Result<String, LoadError> {
    let text = node.word()?;
    if text.len() > MAX_PATTERN {
        return Err(node.error(format!("a destination may hold at most {MAX_PATTERN} bytes"), "end it with `*`"));
    }
    if text.contains("${") {
        return Err(node.error("a destination cannot hold a variable", variables::PLACES));
    }
    Ok(fold_address(text))
}
