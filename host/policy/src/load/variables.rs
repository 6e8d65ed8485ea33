//! Reads `[conversation]`, and checks where its variables stand.

use super::error::{LoadError, nearest};
use super::keys;
use super::node::Node;
use crate::variable::{MAX_VARS, Template, is_variable_name};

pub(super) const PLACES: &str =
    "a variable stands only in `read`, `write`, the path of a `url`, and `env` other than a command's PATH";

pub(super) fn declared(node: Node<'_>) -> Result<Vec<String>, LoadError> {
    let mut vars = node.table(keys::CONVERSATION)?.list("vars", name)?;
    vars.sort();
    vars.dedup();
    if vars.len() > MAX_VARS {
        return Err(node.error(format!("a policy may declare at most {MAX_VARS} variables"), "use fewer"));
    }
    Ok(vars)
}

fn name(node: Node<'_>) -> Result<String, LoadError> {
    let name = node.word()?;
    if !is_variable_name(name) {
        return Err(node.error("this cannot be a variable's name", "use 1 to 64 ASCII letters, digits, `_` and `-`"));
    }
    Ok(name.to_owned())
}

/// A string that names a declared variable.
pub(super) fn named(node: Node<'_>) -> Result<String, LoadError> {
    let name = node.word()?;
    check_declared(node, name, |near| format!("{near:?}")).map(|()| name.to_owned())
}

/// `spell` writes a name as it would stand at `node`.
fn check_declared(node: Node<'_>, name: &str, spell: fn(&str) -> String) -> Result<(), LoadError> {
    if node.vars.iter().any(|declared| declared == name) {
        return Ok(());
    }
    let near = nearest(name, node.vars.iter().map(String::as_str));
    let hint = near
        .map_or("add it to `vars` under [conversation]".to_owned(), |near| format!("did you mean {}?", spell(near)));
    Err(node.error(format!("there is no variable named {name:?}"), hint))
}

/// Checks the variables in the path `text`. In a policy that declares none, `${` is plain text.
pub(super) fn check_path(node: Node<'_>, text: &str) -> Result<(), LoadError> {
    for segment in text.split('/').filter(|segment| !node.vars.is_empty() && segment.contains("${")) {
        let Template { name, after, .. } =
            Template::of(segment).ok_or_else(|| node.error("a `${` is not closed", "write ${name}"))?;
        check_declared(node, name, |near| format!("${{{near}}}"))?;
        if after.contains("${") {
            return Err(node.error("one name holds two variables", "put a `/` between them, or use one variable"));
        }
    }
    Ok(())
}

/// Refuses a variable in a key that takes none, where it would silently match nothing.
pub(super) fn refuse(node: Node<'_>, text: &str) -> Result<(), LoadError> {
    if node.vars.iter().any(|name| text.contains(&format!("${{{name}}}"))) {
        return Err(node.error("a variable cannot stand here", PLACES));
    }
    Ok(())
}
