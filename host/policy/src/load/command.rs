//! Reads one entry of `commands`.

use std::time::Duration;

use super::error::LoadError;
use super::node::Node;
use super::secrets::Secrets;
use super::{http, keys, variables, workspace};
use crate::command::rule::{Rule, is_variable};
use crate::limits::{MAX_TIME, Unit};

pub(super) fn rule(node: Node<'_>, secrets: &Secrets) -> Result<Rule, LoadError> {
    if !node.is_table() {
        return Ok(Rule { words: words(node)?, ..Rule::default() });
    }
    let table = node.table(keys::COMMAND)?;
    let rule = Rule {
        words: words(table.need("run", r#""git status""#)?)?,
        exact: table.flag("exact")?,
        subprocesses: table.flag("subprocesses")?,
        uses: table.list("uses", Node::path)?,
        write: table.list("write", workspace::place)?,
        env: table.env(|node| node.with_home(env_text(node)?))?,
        timeout: table.optional("timeout", |node| node.amount(Unit::Time, MAX_TIME).map(Duration::from_millis))?,
        unconfined: table.flag("unconfined")?,
        hidden_is_empty: table.optional("hidden", is_empty)?.unwrap_or_default(),
        ask: table.flag("ask")?,
        http: crate::http::Grant { rules: table.list("http", |node| http::rule(node, secrets))? },
        keep_home: table.flag("keep_home")?,
        background: table.flag("background")?,
    };
    if let Some(node) = table.get("http").filter(|_| rule.unconfined && !rule.http.rules.is_empty()) {
        return Err(node.error("an unconfined command has the whole network", "remove `http` or `unconfined`"));
    }
    Ok(rule)
}

/// The text of one entry of a process's `env`.
pub(super) fn env_text(node: Node<'_>) -> Result<&str, LoadError> {
    // A variable's value may hold `:`, and would then choose where programs are found.
    if node.key == "PATH" {
        variables::refuse(node, node.string()?)?;
    }
    node.string()
}

/// The value of `hidden`.
fn is_empty(node: Node<'_>) -> Result<bool, LoadError> {
    match node.string()? {
        "empty" => Ok(true),
        "refused" => Ok(false),
        _ => Err(node.error("this is not a way to treat hidden files", r#"write "empty" or "refused""#)),
    }
}

/// A command line, written as a list of words or as one string.
pub(super) fn words(node: Node<'_>) -> Result<Vec<String>, LoadError> {
    let mut words = if node.is_list() {
        node.list(|word| word.string().map(str::to_owned))?
    } else {
        split(node.word()?).map_err(|(message, hint)| node.error(message, hint))?
    };
    words.iter().try_for_each(|word| variables::refuse(node, word))?;
    let Some(program) = words.first_mut().filter(|program| !program.is_empty()) else {
        return Err(node.error("this command names no program", r#"write it as in "git status""#));
    };
    if is_variable(program) {
        return Err(
            node.error("a command cannot start with a variable", r#"write { run = "...", env = { NAME = "value" } }"#)
        );
    }
    *program = node.with_home(program)?;
    Ok(words)
}

/// Splits at spaces outside quotes. What only a shell would understand is refused, since it would be taken literally.
fn split(text: &str) -> Result<Vec<String>, (&'static str, &'static str)> {
    let (mut words, mut word, mut open) = (Vec::new(), None::<String>, None);
    for c in text.chars() {
        match (open, c) {
            (Some(quote), c) if c == quote => open = None,
            (None, '"' | '\'') => {
                open = Some(c);
                word.get_or_insert_default();
            }
            (None, c) if c.is_whitespace() => words.extend(word.take()),
            (None, '*') => {
                return Err((
                    "a command rule has no wildcards",
                    "give only the leading words: any arguments may follow; quote a `*` that is meant literally",
                ));
            }
            (None, '|' | '&' | ';' | '<' | '>' | '`') => {
                return Err((
                    "a command runs with no shell, so operators have no effect",
                    "give each program its own rule; quote a character that is meant literally",
                ));
            }
            (_, c) => word.get_or_insert_default().push(c),
        }
    }
    if open.is_some() {
        return Err((
            "this command has a quote that is not closed",
            r#"close it, or list the words: run = ["echo", "it's"]"#,
        ));
    }
    words.extend(word);
    Ok(words)
}
