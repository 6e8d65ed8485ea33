//! Reads one `[[test]]`.

use std::sync::Arc;

use url::Url;

use super::error::{LoadError, nearest};
use super::node::{Node, Table};
use super::{command, http, keys, terms, variables};
use crate::data::Request;
use crate::model::ToolConfig;
use crate::probe::{Probe, Test};
use crate::terms::Handling;
use crate::variable::check_var;
use crate::workspace::Access;

pub(super) fn test(node: Node<'_>, tools: &[Arc<ToolConfig>]) -> Result<Test, LoadError> {
    let table = node.table(keys::TEST)?;
    let expect = table.need("expect", r#""denied""#)?;
    let expected = match expect.word()? {
        "allowed" | "allow" => Handling::Allow,
        "ask" | "asked" => Handling::Ask,
        "denied" | "deny" => Handling::Deny,
        _ => return Err(expect.error("`expect` is not a verdict", r#"write "allowed", "ask" or "denied""#)),
    };
    Ok(Test {
        name: table.optional("name", Node::word)?.map(str::to_owned),
        line: node.line(),
        tool: table.optional("tool", |node| tool(node, tools))?,
        probe: probe(node, &table, tools)?,
        labels: table.optional("labels", terms::labels)?.unwrap_or_default(),
        vars: table.map("vars", variable)?.into_iter().collect(),
        body: table.optional("body", Node::string)?.unwrap_or_default().to_owned(),
        expect: expected,
    })
}

fn variable(node: Node<'_>) -> Result<(String, String), LoadError> {
    if !node.vars.iter().any(|name| name == node.key) {
        return Err(
            node.error(format!("there is no variable named {:?}", node.key), "add it to `vars` under [conversation]")
        );
    }
    check_var(node.key, node.string()?).map_err(|message| node.error(message, "a value has no `/`"))?;
    Ok((node.key.to_owned(), node.string()?.to_owned()))
}

/// A misspelt name must not make a test of a denial pass.
fn tool(node: Node<'_>, tools: &[Arc<ToolConfig>]) -> Result<String, LoadError> {
    let (name, names) = (node.word()?, tools.iter().map(|entry| entry.name.as_str()));
    if names.clone().any(|known| known == name) {
        return Ok(name.to_owned());
    }
    let hint = nearest(name, names).map(|near| format!("did you mean {near:?}?"));
    let hint =
        hint.unwrap_or_else(|| "give the NAME of a [tools.NAME], or leave `tool` out to ask them all".to_owned());
    Err(node.error(format!("this policy has no entry {name:?}"), hint))
}

fn probe(node: Node<'_>, table: &Table<'_>, tools: &[Arc<ToolConfig>]) -> Result<Probe, LoadError> {
    let asked: Vec<_> = ["read", "write", "run", "url", "call", "use", "variable"]
        .into_iter()
        .filter_map(|key| table.get(key))
        .collect();
    let [value] = asked[..] else {
        return Err(node.error(
            "a test holds exactly one request",
            "give one of `read`, `write`, `run`, `url`, `call`, `use` and `variable`",
        ));
    };
    if let Some(stray) = table.get("method").or(table.get("address")).filter(|_| value.key != "url") {
        return Err(stray.error(format!("`{}` goes with `url` only", stray.key), "remove it"));
    }
    if let Some(stray) = table.get("body").filter(|_| !matches!(value.key, "url" | "call")) {
        return Err(stray.error("`body` goes with `url` and `call` only", "remove it"));
    }
    if value.key == "call" && !tools.iter().any(|tool| tool.has_calls()) {
        return Err(
            value.error("this policy has no server and no functions", "test a component by what it reads or requests")
        );
    }
    Ok(match value.key {
        "call" => Probe::Call(value.word()?.to_owned()),
        "variable" => Probe::Data(Request::Variable(variables::named(value)?)),
        "use" => Probe::Data(match value.word()? {
            "scratch" => Request::Scratch,
            "state" => Request::State,
            other => return Err(value.error(format!("`use` cannot be {other:?}"), r#"write "scratch" or "state""#)),
        }),
        "read" => Probe::Path(Access::Read, value.with_home(value.word()?)?),
        "write" => Probe::Path(Access::Write, value.with_home(value.word()?)?),
        "run" => Probe::Run(command::words(value)?),
        _ => Probe::Http {
            method: table.optional("method", http::method)?.unwrap_or_else(|| "GET".to_owned()),
            url: Url::parse(value.word()?).map_err(|error| {
                value.error(format!("this is not a URL: {error}"), "write it as in https://example.com/")
            })?,
            address: table.optional("address", |node| {
                node.word()?.parse().map_err(|_| node.error("this is not an IP address", "write it as in 10.0.0.7"))
            })?,
        },
    })
}
