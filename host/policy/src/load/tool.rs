//! Reads one `[tools.NAME]`.

use super::error::{LoadError, nearest};
use super::http::Secrets;
use super::node::Node;
use super::{command, http, keys, workspace};
use crate::limits::Limits;
use crate::model::{Builtin, Source, ToolConfig};

/// The most characters in a tool's name, prefix included.
const MAX_TOOL_NAME: usize = 48;

pub(super) fn tool(node: Node<'_>, limits: Limits, secrets: &Secrets) -> Result<ToolConfig, LoadError> {
    if keys::TOOL.contains(&node.key) && !node.is_table() {
        return Err(
            node.error(format!("`{}` is directly under [tools]", node.key), "give the entry a name: [tools.NAME]")
        );
    }
    let table = node.table(keys::TOOL)?;
    let component = source(table.need("component", r#""builtin:files""#)?)?;
    if let (Source::Builtin(_), Some(key)) = (&component, table.get("signed_by")) {
        return Err(key.error("a built-in component carries no signature", "remove `signed_by`"));
    }
    Ok(ToolConfig {
        name: node.name()?,
        component,
        signed_by: table.optional("signed_by", Node::path)?,
        only: table.optional("only", |node| node.list(|name| tool_name(name, name.word()?, MAX_TOOL_NAME)))?,
        prefix: table
            .optional("prefix", |node| tool_name(node, node.string()?, MAX_TOOL_NAME - 1))?
            .unwrap_or_default(),
        env: table.env(|node| node.string().map(str::to_owned))?,
        limits: table.limits(limits)?,
        paths: workspace::grant(&table)?,
        commands: crate::command::Grant { rules: table.list("commands", command::rule)? },
        http: crate::http::Grant { rules: table.list("http", |node| http::rule(node, secrets))? },
    })
}

fn tool_name(node: Node<'_>, text: &str, most: usize) -> Result<String, LoadError> {
    if text.len() > most || !text.chars().all(|c| c.is_ascii_alphanumeric() || c == '_') {
        let hint = format!("use at most {most} ASCII letters, digits and `_`");
        return Err(node.error(format!("{text:?} cannot be part of a tool's name"), hint));
    }
    Ok(text.to_owned())
}

fn source(node: Node<'_>) -> Result<Source, LoadError> {
    const FORMS: &str = "write builtin:files, builtin:command, builtin:http, the path of a .wasm file, or oci://...";
    let text = node.word()?;
    if let Some(name) = text.strip_prefix("builtin:") {
        return Builtin::ALL.into_iter().find(|known| known.as_str() == name).map(Source::Builtin).ok_or_else(|| {
            let near = nearest(name, Builtin::ALL.map(Builtin::as_str));
            let hint = near.map_or(FORMS.to_owned(), |near| format!("did you mean \"builtin:{near}\"?"));
            node.error(format!("there is no built-in component {name:?}"), hint)
        });
    }
    match text.split_once("://") {
        Some(("oci", reference)) if !reference.is_empty() && reference.chars().all(|c| c.is_ascii_graphic()) => {
            Ok(Source::Oci(reference.to_owned()))
        }
        Some(_) => Err(node.error("a component cannot be loaded from this address", FORMS)),
        None => node.path().map(Source::File),
    }
}
