//! Reads one `[tools.NAME]`.

use super::error::{LoadError, nearest};
use super::node::{Node, Table};
use super::secrets::Secrets;
use super::{command, http, keys, terms, variables, workspace};
use crate::limits::Limits;
use crate::model::{Builtin, CallRule, Source, ToolConfig};
use crate::{data, variable};

/// The most characters in a tool's name, prefix included.
const MAX_TOOL_NAME: usize = 48;

pub(super) fn tool(node: Node<'_>, limits: Limits, secrets: &Secrets) -> Result<ToolConfig, LoadError> {
    if keys::TOOL.contains(&node.key) && !node.is_table() {
        return Err(
            node.error(format!("`{}` is directly under [tools]", node.key), "give the entry a name: [tools.NAME]")
        );
    }
    let table = node.table(keys::TOOL)?;
    let component = kind(&table)?;
    if let (Source::Builtin(_), Some(key)) = (&component, table.get("signed_by")) {
        return Err(key.error("a built-in component carries no signature", "remove `signed_by`"));
    }
    let is_server = matches!(component, Source::Server);
    let mut tool = ToolConfig {
        name: node.name()?,
        component,
        signed_by: table.optional("signed_by", Node::path)?,
        only: table.optional("only", |node| node.list(|name| tool_name(name, name.word()?, MAX_TOOL_NAME)))?,
        prefix: table
            .optional("prefix", |node| tool_name(node, node.string()?, MAX_TOOL_NAME - 1))?
            .unwrap_or_default(),
        env: table.env(|node| if is_server { command::env_text(node) } else { node.string() }.map(str::to_owned))?,
        env_vars: Vec::new(),
        limits: table.limits(limits)?,
        paths: workspace::grant(&table)?,
        commands: crate::command::Grant { rules: table.list("commands", |node| command::rule(node, secrets))? },
        http: crate::http::Grant { rules: table.list("http", |node| http::rule(node, secrets))? },
        data: data(&table)?,
        server: table.optional("server", |node| server(node, secrets))?,
        calls: table.list("calls", call)?,
        template: None,
    };
    if let Some(server) = &mut tool.server {
        tool.http.rules.append(&mut server.http.rules);
        server.env.append(&mut tool.env);
        server.env.sort_by(|a, b| a.0.cmp(&b.0));
        server.env.dedup_by(|later, earlier| later.0 == earlier.0);
    }
    let values = || tool.env.iter().chain(tool.command_rules().flat_map(|rule| &rule.env)).map(|(_, value)| value);
    let is_in_env =
        |declared: &&String| values().flat_map(|value| variable::names(value)).any(|name| name == *declared);
    tool.env_vars = node.vars.iter().filter(is_in_env).cloned().collect();
    let mut names = std::collections::HashSet::new();
    if let Some((call, node)) = tool.calls.iter().find(|call| !names.insert(&call.name)).zip(table.get("calls")) {
        return Err(node.error(format!("`calls` names {:?} twice", call.name), "merge the two entries"));
    }
    Ok(if node.vars.is_empty() { tool } else { tool.with_variables() })
}

/// Which of `component`, `server` and `functions` the table has. A key that would do nothing beside it is refused.
fn kind(table: &Table<'_>) -> Result<Source, LoadError> {
    let (source, name, idle): (_, _, &[&str]) = if table.flag("functions")? {
        (
            Source::Functions,
            "functions",
            &[
                "component",
                "server",
                "signed_by",
                "env",
                "read",
                "write",
                "commands",
                "http",
                "scratch",
                "state",
                "vars",
            ],
        )
    } else if table.get("server").is_some() {
        (Source::Server, "server", &["component", "signed_by", "commands", "scratch", "state", "vars"])
    } else {
        (source(table.need("component", r#""builtin:files""#)?)?, "component", &["calls"])
    };
    let Some(node) = idle.iter().find_map(|key| table.get(key)) else { return Ok(source) };
    let hint = match (&source, node.key) {
        (_, "component" | "server") => "a table has one of `component`, `server` and `functions`; use two tables",
        (Source::Functions, _) => "a function's own code is trusted and is not confined; remove the key",
        (_, "calls") => "the host sees a component's own requests; put these keys on its `http` or `commands` rules",
        (_, "commands") => "add `subprocesses = true` to `server` if it starts other programs",
        (_, "scratch") => "a server has a private TMPDIR already; remove the key",
        (_, "state") => "add `keep_home = true` to `server`, so that its private HOME lasts",
        (_, "vars") => r#"hand it the variable in `env`, as in { CUSTOMER = "${customer}" }"#,
        _ => "remove it",
    };
    Err(node.error(format!("`{}` does not go with `{name}`", node.key), hint))
}

fn data(table: &Table<'_>) -> Result<data::Grant, LoadError> {
    let mut vars = table.list("vars", variables::named)?;
    vars.sort();
    vars.dedup();
    Ok(data::Grant { scratch: table.flag("scratch")?, state: table.flag("state")?, vars })
}

fn server(node: Node<'_>, secrets: &Secrets) -> Result<crate::command::Rule, LoadError> {
    let rule = command::rule(node, secrets)?;
    if rule.ask || rule.background {
        let hint = "a server always runs in the background; put `ask` on an entry of `calls`";
        return Err(node.error("`server` takes neither `ask` nor `background`", hint));
    }
    Ok(rule)
}

fn call(node: Node<'_>) -> Result<CallRule, LoadError> {
    let table = node.table(keys::CALL)?;
    Ok(CallRule {
        name: table.need("name", r#""send_mail""#)?.word()?.to_owned(),
        terms: terms::terms(&table)?,
        rate: table.optional("rate", http::rate)?,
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
