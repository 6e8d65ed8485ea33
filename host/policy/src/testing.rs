//! A policy's own `[[test]]` entries, judged without carrying anything out.

use std::net::{IpAddr, Ipv4Addr};

use url::{Host, Url};

use crate::command::{self, EntryKind, Reach};
use crate::denial::{Capability, Denial, DenialKind};
use crate::flow::{self, Decision, Handling, Outgoing, Reason, Terms, UserText};
use crate::model::{Policy, ToolConfig};
pub use crate::probe::{Probe, Test};
use crate::workspace::path::normalize;
use crate::workspace::{self, HostPaths, Rules, Settings};
use crate::{data, http};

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

    /// What happens to the request of `test`, and in words by what or why. The mildest answer of any table counts.
    pub fn run(&self, test: &Test) -> (Handling, String) {
        let asked = self.policy.tools.iter().filter(|entry| test.tool.as_ref().is_none_or(|name| *name == entry.name));
        let mut answers = Vec::new();
        for entry in asked {
            let (bound, name) = (entry.bind(&test.vars), &entry.name);
            match self.ways(bound.as_ref().unwrap_or(entry), &test.probe) {
                Ok(ways) => answers.extend(ways.iter().map(|way| match (self.decide(way, test), &way.rule) {
                    (Decision::Allow, rule) => (Handling::Allow, format!("[tools.{name}] allows it by {rule}")),
                    (Decision::Ask(why), rule) => {
                        (Handling::Ask, format!("[tools.{name}] grants it by {rule}, but {why}"))
                    }
                    (Decision::Deny(why), rule) => {
                        (Handling::Deny, format!("[tools.{name}] grants it by {rule}, but {why}"))
                    }
                })),
                Err(denial) => answers.push((Handling::Deny, format!("[tools.{name}]: {denial}"))),
            }
        }
        match answers.iter().min_by_key(|(handling, _)| *handling) {
            None => (Handling::Deny, "the policy has no tool".to_owned()),
            Some((Handling::Deny, _)) => {
                (Handling::Deny, answers.into_iter().map(|(_, why)| why).collect::<Vec<_>>().join("\n"))
            }
            Some(mildest) => mildest.clone(),
        }
    }

    /// Whether `entry` is granted `probe`, leaving the flow rules and approvals aside.
    pub fn verdict(&self, entry: &ToolConfig, probe: &Probe) -> Verdict {
        self.ways(entry, probe).map(|mut ways| ways.swap_remove(0).rule)
    }

    /// The grants that cover `probe`, of which there is at least one. What a command of the entry can reach counts as
    /// well: a test of a denial must not pass beside a way round.
    fn ways<'e>(&self, entry: &'e ToolConfig, probe: &Probe) -> Result<Vec<Way<'e>>, Denial> {
        let through =
            |rule: &'e command::Rule| Way { command: Some(rule), ..Way::new(format!("the command `{rule}`")) };
        let (direct, indirect): (_, Vec<_>) = match probe {
            Probe::Path(access, typed) => {
                let full = normalize(&self.policy.root().join(typed));
                let path = full.strip_prefix(self.policy.root()).unwrap_or(&full);
                let is_dir = typed.ends_with('/') || path.as_os_str().is_empty();
                let kind = if is_dir { EntryKind::Dir } else { EntryKind::File };
                let direct =
                    workspace::decide(&entry.paths, &self.rules, workspace::Request { path, is_dir, access: *access })
                        .map(|permit| Way { asks: permit.asks(), ..Way::new(format!("`{}`", permit.rule())) })
                        .map_err(|refusal| refusal.of(&workspace::show(path)));
                let reaches =
                    |rule: &&command::Rule| Reach::new(&entry.paths, rule).allows(&self.rules, path, kind, *access);
                (direct, entry.command_rules().filter(reaches).map(through).collect())
            }
            Probe::Run(argv) => {
                let way = |permit: command::Permit| Way {
                    command: entry.commands.rule_for(argv),
                    ..Way::new(format!("the rule `{}`", permit.rule()))
                };
                (command::decide(&entry.commands, argv.clone()).map(way), Vec::new())
            }
            Probe::Data(request) => {
                let way = |_| Way::new(format!("`{}`", request.key()));
                let is_in_env = matches!(request, data::Request::Variable(name) if entry.env_vars.contains(name));
                let in_env = is_in_env.then(|| Way::new("`env`".to_owned()));
                (data::decide(&entry.data, request.clone()).map(way), Vec::from_iter(in_env))
            }
            Probe::Call(name) => (call(entry, name), Vec::new()),
            Probe::Http { method, url, address } => {
                let way = |grant: &'e http::Grant| {
                    let rule = &grant.rules[request(grant, method, url, *address)?];
                    Ok(Way { terms: Some(&rule.terms), ..Way::new(format!("the rule `{rule}`")) })
                };
                let of_command =
                    |rule: &'e command::Rule| Some(Way { terms: way(&rule.http).ok()?.terms, ..through(rule) });
                (way(&entry.http), entry.command_rules().filter_map(of_command).collect())
            }
        };
        match direct {
            Err(denial) if indirect.is_empty() => Err(denial),
            direct => Ok(direct.into_iter().chain(indirect).collect()),
        }
    }

    fn decide(&self, way: &Way<'_>, test: &Test) -> Decision {
        let settings = self.policy.flow.as_ref();
        let labels = test.labels.union(settings.map(|flow| flow.start).unwrap_or_default());
        let (acts, url) = match &test.probe {
            Probe::Http { method, url, .. } => (flow::acts(method, url), Some(url)),
            _ => (true, None),
        };
        let send = |terms| {
            let outgoing = Outgoing { terms, acts, url, headers: &[], body: test.body.as_bytes() };
            flow::decide(settings, labels, outgoing, &UserText::default())
        };
        let start = way.command.map(|rule| flow::decide_command(settings, labels, rule));
        let steps =
            way.terms.map(send).into_iter().chain(start).chain(way.asks.then_some(Decision::Ask(Reason::MARKED)));
        steps
            .max_by_key(|step| (matches!(step, Decision::Deny(_)), *step != Decision::Allow))
            .unwrap_or(Decision::Allow)
    }
}

/// One grant that covers a request, and what else the request has to pass.
struct Way<'a> {
    /// The grant, in words.
    rule: String,
    /// The command that has to start.
    command: Option<&'a command::Rule>,
    /// The terms on which it leaves.
    terms: Option<&'a Terms>,
    /// It changes a path under `ask`.
    asks: bool,
}

impl Way<'_> {
    fn new(rule: String) -> Self {
        Self { rule, command: None, terms: None, asks: false }
    }
}

fn call<'a>(entry: &'a ToolConfig, name: &str) -> Result<Way<'a>, Denial> {
    let is_exposed = |own: &&str| entry.only.as_ref().is_none_or(|only| only.iter().any(|it| it == own));
    match name.strip_prefix(&entry.prefix).filter(is_exposed).filter(|_| entry.has_calls()) {
        Some(own) => Ok(Way { terms: Some(entry.call_terms(own)), ..Way::new(format!("its tool {own:?}")) }),
        None => Err(Denial::new(Capability::Call, DenialKind::NotGranted, name, format!("it has no tool {name:?}"))),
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
