//! Reads one `[[test]]`.

use std::sync::Arc;

use url::Url;

use super::error::{LoadError, nearest};
use super::node::{Node, Table};
use super::{command, http, keys};
use crate::model::ToolConfig;
use crate::probe::{Probe, Test};
use crate::workspace::Access;

pub(super) fn test(node: Node<'_>, tools: &[Arc<ToolConfig>]) -> Result<Test, LoadError> {
    let table = node.table(keys::TEST)?;
    let expect = table.need("expect", r#""denied""#)?;
    let allowed = match expect.word()? {
        "allowed" | "allow" => true,
        "denied" | "deny" => false,
        _ => return Err(expect.error("`expect` is not a verdict", r#"write "allowed" or "denied""#)),
    };
    Ok(Test {
        name: table.optional("name", Node::word)?.map(str::to_owned),
        line: node.line(),
        tool: table.optional("tool", |node| tool(node, tools))?,
        probe: probe(node, &table)?,
        allowed,
    })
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

fn probe(node: Node<'_>, table: &Table<'_>) -> Result<Probe, LoadError> {
    let asked: Vec<_> = ["read", "write", "run", "url"].into_iter().filter_map(|key| table.get(key)).collect();
    let [value] = asked[..] else {
        return Err(node.error("a test holds exactly one request", "give one of `read`, `write`, `run` and `url`"));
    };
    if let Some(stray) = table.get("method").or(table.get("address")).filter(|_| value.key != "url") {
        return Err(stray.error(format!("`{}` goes with `url` only", stray.key), "remove it"));
    }
    Ok(match value.key {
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
