//! A policy's own `[[test]]` entries: a request and the verdict expected, judged without carrying anything out.

use std::fmt;
use std::net::{IpAddr, Ipv4Addr};
use std::sync::Arc;

use url::{Host, Url};

use crate::command::{EntryKind, Reach};
use crate::load::{Node, Table, keys, nearest};
use crate::workspace::{self, Access, HostPaths, Rules, Settings};
use crate::{Denial, LoadError, Policy, ToolConfig, command, http, quote};

/// Stands for any public address. Nothing connects to it.
pub(crate) const PUBLIC: IpAddr = IpAddr::V4(Ipv4Addr::new(93, 184, 215, 14));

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

/// What a policy says to a [`Probe`]: the rule that allows it, or why it is denied.
pub type Verdict = Result<String, Denial>;

/// Judges probes with the functions that the host itself calls.
pub struct Judge<'a> {
    policy: &'a Policy,
    rules: Rules,
}

impl<'a> Judge<'a> {
    /// `host` is the full set of the host's own files: [`HostPaths::of`] the policy, and those that only the host knows.
    pub fn new(policy: &'a Policy, host: &HostPaths) -> Self {
        let settings = Settings { root: Some(policy.root().to_owned()), ..policy.workspace.clone() };
        Self { policy, rules: Rules::new(&settings, host) }
    }

    /// What is hidden and protected under this policy.
    pub fn rules(&self) -> &Rules {
        &self.rules
    }

    /// Whether the request of `test` is allowed, and in words by what or why not.
    pub fn run(&self, test: &Test) -> (bool, String) {
        let asked = self.policy.tools.iter().filter(|entry| test.tool.as_ref().is_none_or(|name| *name == entry.name));
        let mut reasons = Vec::new();
        for entry in asked {
            match self.verdict(entry, &test.probe) {
                Ok(rule) => return (true, format!("[tools.{}] allows it by {rule}", entry.name)),
                Err(denial) => reasons.push(format!("[tools.{}]: {denial}", entry.name)),
            }
        }
        (false, if reasons.is_empty() { "the policy has no tool".to_owned() } else { reasons.join("\n") })
    }

    /// What `entry` is told when it asks for `probe`.
    pub fn verdict(&self, entry: &ToolConfig, probe: &Probe) -> Verdict {
        match probe {
            Probe::Path(access, path) => self.path(entry, *access, path),
            Probe::Run(argv) => {
                command::decide(&entry.commands, argv.clone()).map(|permit| format!("the rule `{}`", permit.rule()))
            }
            Probe::Http { method, url, address } => request(&entry.http, method, url, *address)
                .map(|index| format!("the rule `{}`", entry.http.rules[index])),
        }
    }

    /// What one of the entry's commands can reach counts as well: a test of a denial must not pass beside a way round.
    fn path(&self, entry: &ToolConfig, access: Access, typed: &str) -> Verdict {
        let full = crate::load::tidy(&self.policy.root().join(typed));
        let path = full.strip_prefix(self.policy.root()).unwrap_or(&full);
        let request = workspace::Request { path, is_dir: typed.ends_with('/') || path.as_os_str().is_empty(), access };
        let direct = workspace::decide(&entry.paths, &self.rules, request);
        direct.map(|permit| format!("`{}`", permit.rule())).or_else(|refusal| {
            let kind = if request.is_dir { EntryKind::Dir } else { EntryKind::File };
            let reaches =
                |rule: &&command::Rule| Reach::new(&entry.paths, rule).allows(&self.rules, path, kind, access);
            let rule = entry.commands.rules.iter().find(reaches);
            rule.map(|rule| format!("the command `{rule}`")).ok_or_else(|| refusal.of(&workspace::show(path)))
        })
    }
}

/// The index of the rule that allows a request. A name is taken to resolve to `address`, or else to a public address,
/// or to loopback if it is `localhost`.
pub(crate) fn request(grant: &http::Grant, method: &str, url: &Url, address: Option<IpAddr>) -> Result<usize, Denial> {
    let address = match url.host() {
        Some(Host::Ipv4(own)) => own.into(),
        Some(Host::Ipv6(own)) => own.into(),
        Some(Host::Domain(name)) if http::is_localhost(name) => address.unwrap_or(Ipv4Addr::LOCALHOST.into()),
        _ => address.unwrap_or(PUBLIC),
    };
    let permit = http::decide(grant, http::Request { method, url: url.clone(), headers: &[], has_body: false })?;
    Ok(permit.route(vec![address])?.permit().index())
}

pub(crate) fn load(node: Node<'_>, tools: &[Arc<ToolConfig>]) -> Result<Test, LoadError> {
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
