//! Reads the top level of a policy, and its small tables.

use std::sync::Arc;

use toml::Spanned;
use toml::de::{DeTable, DeValue};

use super::error::LoadError;
use super::file::{MAX_TOOLS, Origin, VERSION};
use super::node::{Node, Table};
use super::syntax::syntax_error;
use super::{decode, flow, http, keys, test, tool, variables, workspace};
use crate::limits::{Limits, MAX_SIZE, Unit};
use crate::model::{Audit, Policy, Redact, Secret};

impl Policy {
    /// Reads a policy. The first fault is returned, with its line and a hint.
    pub fn parse(text: &str, origin: &Origin) -> Result<Self, LoadError> {
        decode::check_size(text.len(), &origin.name)?;
        let text = text.trim_start_matches('\u{feff}').replace("\r\n", "\n");
        // A lone CR among line feeds stays an error: a reviewer's tool may not show the line that it would start.
        let text = if text.contains('\n') { text } else { text.replace('\r', "\n") };
        let table = DeTable::parse(&text).map_err(|error| syntax_error(&error, &text, &origin.name))?;
        let document = Spanned::new(0..0, DeValue::Table(table.into_inner()));
        let root = Node { text: &text, origin, vars: &[], key: "", value: &document };
        // The version comes first, since a newer file is expected to have keys that are unknown here.
        if let Some(value) = document.get_ref().get("version") {
            check_version(Node { key: "version", value, ..root })?;
        }
        let vars = root.table(keys::TOP)?.optional("conversation", variables::declared)?.unwrap_or_default();
        policy(&Node { vars: &vars, ..root }.table(keys::TOP)?, origin, &vars)
    }
}

fn policy(top: &Table<'_>, origin: &Origin, vars: &[String]) -> Result<Policy, LoadError> {
    top.need("version", "1").map_err(|error| error.hint("start the file with `version = 1`"))?;
    let limits = top.limits(Limits::default())?;
    let secrets = top.map("secrets", secret)?.into_iter().collect();
    let tools = top.map("tools", |node| tool::tool(node, limits, &secrets).map(Arc::new))?;
    if let Some(node) = top.get("tools").filter(|_| tools.len() > MAX_TOOLS) {
        return Err(node.error(format!("a policy may name at most {MAX_TOOLS} components"), "split it into several"));
    }
    Ok(Policy {
        dir: origin.dir.clone(),
        ceiling: top.optional("ceiling", Node::path)?,
        workspace: top.optional("workspace", workspace::settings)?.unwrap_or_default(),
        vars: vars.to_vec(),
        flow: top.optional("flow", flow::flow)?,
        limits,
        audit: top.optional("audit", audit)?.unwrap_or_default(),
        network: top.optional("network", |node| http::network(node, &secrets))?.unwrap_or_default(),
        secrets,
        redact: top.optional("redact", redact)?.unwrap_or_default(),
        tests: top.list("test", |node| test::test(node, &tools))?,
        tools,
    })
}

fn check_version(node: Node<'_>) -> Result<(), LoadError> {
    match node.integer() {
        Some(VERSION) => Ok(()),
        Some(newer) if newer > VERSION => Err(node.error(
            format!("this policy has version {newer}, which is newer than this toolmoat reads (version {VERSION})"),
            "upgrade toolmoat",
        )),
        _ => Err(node.error("`version` is not a known version", "write `version = 1`, without quotes")),
    }
}

fn secret(node: Node<'_>) -> Result<(String, Secret), LoadError> {
    let name = node.name()?;
    let wrong = || {
        let hint = format!(r#"write `{name} = {{ env = "VARIABLE" }}` or `{name} = {{ file = "path" }}`"#);
        node.error(format!("the secret `{name}` must name the one place where its value is kept"), hint)
    };
    if !node.is_table() {
        return Err(wrong());
    }
    let table = node.table(keys::SECRET)?;
    let secret = match (table.get("env"), table.get("file")) {
        (Some(env), None) => Secret::Env(env.variable(env.word()?)?),
        (None, Some(file)) => Secret::File(file.path()?),
        _ => return Err(wrong()),
    };
    Ok((name, secret))
}

fn audit(node: Node<'_>) -> Result<Audit, LoadError> {
    let table = node.table(keys::AUDIT)?;
    let rotate = table.optional("rotate", |node| node.amount(Unit::Size, MAX_SIZE))?;
    let arguments = table.get("arguments").is_none() || table.flag("arguments")?;
    Ok(Audit { path: table.optional("path", Node::path)?, rotate, reads: table.flag("reads")?, arguments })
}

fn redact(node: Node<'_>) -> Result<Redact, LoadError> {
    Ok(Redact { patterns: node.table(keys::REDACT)?.list("patterns", pattern)? })
}

fn pattern(node: Node<'_>) -> Result<String, LoadError> {
    let text = node.string()?;
    if text.contains('\u{8}') {
        return Err(node.error(r"in double quotes `\b` is a backspace", "put the pattern in single quotes"));
    }
    let parsed = regex_syntax::ParserBuilder::new().utf8(false).build().parse(text).map_err(|error| {
        let cause = match error {
            regex_syntax::Error::Parse(error) => error.kind().to_string(),
            regex_syntax::Error::Translate(error) => error.kind().to_string(),
            _ => "it is not understood".to_owned(),
        };
        let hint = "patterns have the syntax of Rust's `regex` crate, with no look-around or back-references";
        node.error(format!("this pattern is not a valid regular expression: {cause}"), hint)
    })?;
    if parsed.properties().minimum_len() == Some(0) {
        return Err(
            node.error("this pattern matches empty text", "make it need a character, as with `+` in place of `*`")
        );
    }
    Ok(text.to_owned())
}
