//! Starts a server once, confined as for a call, to learn its tools.

use std::sync::Arc;

use toolmoat_component::{Cache, Manifest};
use toolmoat_core::audit::{AuditTarget, Sink};
use toolmoat_core::context::Caller;
use toolmoat_core::conversation::{Conversation, Desk};
use toolmoat_core::error::{Error, ErrorKind};
use toolmoat_core::gate::{Gate, Principal};
use toolmoat_core::handles::{Capabilities, Owner, System};
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_core::reply::CallError;
use toolmoat_core::secrets::Secrets;
use toolmoat_policy::flow::{Handling, Labels};
use toolmoat_policy::{HostPaths, Policy};

use crate::process::Process;

/// How many denials, and how many of the last lines that the server logged, an error shows.
const SHOWN: usize = 5;
/// Bytes of the server's own words in an error.
const MAX_CAUSE: usize = 1024;

/// The parts of a host that a server needs in order to start.
pub struct Surroundings<'a> {
    /// Opens the table's handles.
    pub capabilities: &'a Capabilities,
    /// The host's own files that no policy names.
    pub host_paths: &'a HostPaths,
    /// The values of the policy's secrets.
    pub secrets: &'a Arc<Secrets>,
    /// The embedder's destination for audit records.
    pub sink: Option<Sink>,
}

/// The tools of the server of `[tools.TABLE]`, whatever the lock file says, for a program that has no host.
pub fn describe_alone(policy: &LoadedPolicy, table: &str) -> Result<Manifest, Error> {
    let hidden = Vec::from_iter(Cache::open(None).root().map(Into::into));
    let (host_paths, secrets) =
        (&HostPaths { hidden, protected: Vec::new() }, &Secrets::of_host(&policy.rules, None)?.into());
    describe(
        policy,
        table,
        Surroundings { capabilities: &Capabilities::new(System::default()), host_paths, secrets, sink: None },
    )
}

/// The tools of the server of `[tools.TABLE]`. The process is gone when this returns.
pub fn describe(policy: &LoadedPolicy, table: &str, around: Surroundings) -> Result<Manifest, Error> {
    let Surroundings { capabilities, host_paths, secrets, sink } = around;
    let (host_paths, root) = (&Arc::new(policy.host_paths(host_paths)), policy.root());
    let mut alone = policy.clone();
    let rules = Arc::make_mut(&mut alone.rules);
    rules.tools.retain(|config| config.name == table);
    assume_the_worst(rules);
    let network = &capabilities.network(rules)?;
    let owner = Owner { tenant: None, host_policy: None, root, host_paths, network, secrets };
    let handles = capabilities.open(rules, &owner)?.pop().filter(|handles| handles.config.server.is_some());
    let handles = handles.ok_or_else(|| Error::new(ErrorKind::Policy, format!("[tools.{table}] has no `server`")))?;

    let audit = AuditTarget::open(policy, sink)?;
    let principal = Principal::new(None, &alone, root, secrets.redactor(&policy.rules)?, audit).into();
    let conversation = Conversation::default_of(&Desk::of(policy).into(), None).into();
    let gate = Gate::new(&principal, &conversation, &handles.config, table, Caller::default(), None);
    gate.context().clock().extend(handles.config.server.as_ref().and_then(|rule| rule.timeout).unwrap_or_default());
    let started = Process::start(&gate, &handles.into());
    started.map(|(_, listing)| listing.manifest).map_err(|error| explain(&gate, &error))
}

/// The process belongs to no conversation. So it raises no label, and is judged as if it had both, with nobody to ask.
fn assume_the_worst(policy: &mut Policy) {
    let Some(flow) = &mut policy.flow else { return };
    (flow.start, flow.otherwise) = (Labels::BOTH, Handling::Deny);
    (flow.sensitive, flow.untrusted) = (Some(Vec::new()), Some(Vec::new()));
    for rule in policy.tools.iter_mut().flat_map(|table| &mut Arc::make_mut(table).http.rules) {
        rule.terms.labels = Some(Labels::NONE);
        if rule.terms.when_tainted == Some(Handling::Ask) {
            rule.terms.when_tainted = Some(Handling::Deny);
        }
    }
}

fn explain(gate: &Gate, error: &CallError) -> Error {
    let (context, table) = (gate.context(), &gate.config().name);
    let (cause, log) = (context.redact(error.to_string()).cut(MAX_CAUSE), context.take_log());
    let denials = gate.denials().into_iter().take(SHOWN).map(|denial| format!("\ndenied: {}", denial.reason));
    let log = log[log.len().saturating_sub(SHOWN)..].iter().map(|line| format!("\nit logged: {line}"));
    let hints = context.take_hints().into_iter().map(|hint| format!("\n{hint}"));
    let notes = String::from_iter(denials.chain(log).chain(hints));
    let advice = "check its `run`, and that `uses` and `read` cover its installation";
    Error::new(ErrorKind::Component, format!("[tools.{table}] did not start: {}; {advice}{notes}", cause.as_str()))
}
