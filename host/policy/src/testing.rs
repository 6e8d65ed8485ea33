//! A policy's own `[[test]]` entries, judged without carrying anything out.

use std::net::{IpAddr, Ipv4Addr};

use url::{Host, Url};

use crate::command::{self, EntryKind, Reach};
use crate::denial::Denial;
use crate::http;
use crate::model::{Policy, ToolConfig};
pub use crate::probe::{Probe, Test};
use crate::workspace::path::normalize;
use crate::workspace::{self, Access, HostPaths, Rules, Settings};

/// Stands for any public address. Nothing connects to it.
pub(crate) const PUBLIC: IpAddr = IpAddr::V4(Ipv4Addr::new(93, 184, 215, 14));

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
        let full = normalize(&self.policy.root().join(typed));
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
