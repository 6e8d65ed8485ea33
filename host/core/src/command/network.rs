//! Leads a command whose rule has `http` to a proxy of its own.

use std::sync::Arc;

use toolmoat_confine::Plan;

use super::error::CommandError;
use super::invocation::Invocation;
use crate::proxy::Proxy;

/// Starts the proxy, if the command needs one, and has `plan` use it. It must be kept for as long as the command runs.
pub(super) fn connect(invocation: Invocation<'_>, plan: &mut Plan) -> Result<Option<Proxy>, CommandError> {
    let (gate, rule) = (invocation.gate, invocation.rule());
    let grant = if gate.config().server.is_some() { &gate.config().http } else { &rule.http };
    if grant.is_empty() || rule.unconfined {
        return Ok(None);
    }
    // The other commands of the conversation share its servers, and must not reach its proxy.
    let loopback = plan.shared_loopback.take().unwrap_or_default().with_same_servers();
    let servers = loopback.with_same_servers();
    let proxy =
        Proxy::start(gate, &invocation.table.egress, grant, Arc::new(move |address| servers.is_served(address)));
    let proxy = proxy.map_err(|cause| CommandError::failed(invocation.context(), cause))?;
    loopback.allow(proxy.address());
    plan.shared_loopback = Some(loopback);

    // What the operator has set in the rule's `env` stands.
    let is_free = |name: &str| rule.env.iter().all(|(own, _)| own != name);
    let variables = proxy.variables().iter().filter(|(name, _)| is_free(name));
    plan.env.extend(variables.map(|(name, value)| (name.into(), value.into())));
    let files = proxy.trust_files().filter(|(name, _)| is_free(name));
    plan.env_files.extend(files.map(|(name, contents)| (name.into(), contents.into_bytes())));
    Ok(Some(proxy))
}
