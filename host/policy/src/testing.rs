//! A policy's own `[[test]]` entries: a request and the verdict expected, judged without carrying anything out.

use std::fmt;
use std::net::IpAddr;
use std::sync::Arc;

use url::Url;

use crate::load::{Node, Table, keys, nearest};
use crate::workspace::Access;
use crate::{Entry, LoadError, command, http, quote};

/// One `[[test]]`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Test {
    /// What its author called it.
    pub name: Option<String>,
    /// Where it stands in the file.
    pub line: usize,
    /// The `[tools.NAME]` that asks. With none, the request is allowed if any entry allows it.
    pub tool: Option<String>,
    /// What is asked for.
    pub probe: Probe,
    /// Whether it should be allowed.
    pub allowed: bool,
}

/// A request, as a person writes it down.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Probe {
    /// Reading or writing a path. One that ends in `/` is a directory.
    Path(Access, String),
    /// Running a command line.
    Run(Vec<String>),
    /// Sending a request.
    Http {
        /// In upper case.
        method: String,
        /// Where to.
        url: Url,
        /// What the host's name is taken to resolve to.
        address: Option<IpAddr>,
    },
}

impl fmt::Display for Probe {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Path(access, path) => write!(f, "{} {}", access.as_str(), quote(path)),
            Self::Run(argv) => write!(f, "run {}", command::join(argv)),
            Self::Http { method, url, address: None } => write!(f, "{method} {url}"),
            Self::Http { method, url, address: Some(address) } => write!(f, "{method} {url} at {address}"),
        }
    }
}

pub(crate) fn load(node: Node<'_>, tools: &[Arc<Entry>]) -> Result<Test, LoadError> {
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
fn tool(node: Node<'_>, tools: &[Arc<Entry>]) -> Result<String, LoadError> {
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
        "run" => Probe::Run(command::load::words(value)?),
        _ => Probe::Http {
            method: table.optional("method", http::load::method)?.unwrap_or_else(|| "GET".to_owned()),
            url: Url::parse(value.word()?).map_err(|error| {
                value.error(format!("this is not a URL: {error}"), "write it as in https://example.com/")
            })?,
            address: table.optional("address", |node| {
                node.word()?.parse().map_err(|_| node.error("this is not an IP address", "write it as in 10.0.0.7"))
            })?,
        },
    })
}
