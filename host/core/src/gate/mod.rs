//! The gate: the one place that every read, change, command and request passes, whatever kind of tool asked for it.
//!
//! A capability gets a permit from the policy's pure functions, and brings a refusal to [`Gate::deny`]. Just before it
//! acts on a permit, it calls [`Gate::pass`]. Nothing happens, and no call is answered, unless its record is written.

mod action;
mod recorder;
#[cfg(test)]
mod tests;

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub use action::{Action, Extent};
use parking_lot::Mutex;
pub use recorder::Principal;
use recorder::Recorder;
use serde_json::Value;
use toolmoat_audit::Event;
use toolmoat_policy::ToolConfig;
use toolmoat_redact::Redactor;

use crate::audit::AuditTarget;
use crate::context::{Abort, CallContext, Caller, MAX_NOTE};
use crate::outcome::{Denial, LimitKind, Outcome};

/// Changes, commands and requests in one call, each of which is a line in the audit log.
const MAX_EFFECTS: usize = 10_000;

/// Judges and records what one call does.
pub struct Gate {
    context: Arc<CallContext>,
    config: Arc<ToolConfig>,
    recorder: Recorder,
    denials: Mutex<Vec<Denial>>,
    effects: AtomicUsize,
}

/// Why the gate did not let something through.
#[derive(Debug, Clone, thiserror::Error)]
pub enum Refused {
    /// The denial is in the audit log. This is its redacted text, for the tool.
    #[error("{0}")]
    Denied(String),
    /// The call is over.
    #[error(transparent)]
    Aborted(#[from] Abort),
}

impl Gate {
    /// Begins a call of `tool` under the table `config`.
    pub fn new(principal: &Arc<Principal>, config: &Arc<ToolConfig>, tool: &str, caller: Caller) -> Arc<Self> {
        let context = CallContext::new(config.limits, principal.redactor.clone(), caller);
        Arc::new(Self {
            recorder: Recorder::new(principal.clone(), context.clone(), tool),
            context,
            config: config.clone(),
            denials: Mutex::default(),
            effects: AtomicUsize::new(0),
        })
    }

    /// A gate that grants nothing and logs nothing, behind which a component lists its tools.
    pub fn closed() -> Arc<Self> {
        let (redactor, audit) = (Redactor::builtin(), AuditTarget::Discard);
        let nobody = Principal { tenant: None, redactor, policy_digest: String::new(), audit };
        Self::new(&nobody.into(), &ToolConfig::ungranted().into(), "", Caller::default())
    }

    /// The call's limits, clock and redactor.
    pub fn context(&self) -> &Arc<CallContext> {
        &self.context
    }

    /// The `[tools.NAME]` table that the call runs under.
    pub fn config(&self) -> &Arc<ToolConfig> {
        &self.config
    }

    /// The call's tracing span.
    pub fn span(&self) -> &tracing::Span {
        &self.recorder.span
    }

    /// Lets a granted action happen, once it is in the audit log.
    pub fn pass(&self, action: Action<'_>) -> Result<(), Refused> {
        self.context.check()?;
        let Some(effect) = action.effect() else { return Ok(()) };
        if self.effects.fetch_add(1, Relaxed) >= MAX_EFFECTS {
            let message =
                format!("the call made more than {MAX_EFFECTS} changes, commands and requests; do less at once");
            return Err(self.context.abort(Abort::limit(LimitKind::Effects, message)).into());
        }
        let redactor = self.context.redactor();
        Ok(self.recorder.write(Event::Effect {
            capability: effect.capability.as_str(),
            target: &redactor.through_escapes().redact(effect.target),
            rule: &redactor.redact(effect.rule),
            layers: effect.layers,
        })?)
    }

    /// Logs a denial, once however often it recurs.
    pub fn deny(&self, denial: toolmoat_policy::Denial) -> Refused {
        self.record_denial(denial).map_or_else(Refused::Aborted, Refused::Denied)
    }

    fn record_denial(&self, denial: toolmoat_policy::Denial) -> Result<String, Abort> {
        let (context, capability, grant) = (&self.context, denial.capability.as_str(), self.config.name.as_str());
        let (target, reason) = (context.redact_note(denial.target), context.redact_note(denial.reason));
        // A line that was cut or redacted would not do what it says.
        let fix = denial.fix.map(|fix| context.redactor().through_escapes().redact(fix));
        let fix = fix.filter(|fix| fix.count() == 0 && fix.as_str().len() <= MAX_NOTE);
        let public = Denial {
            capability,
            kind: denial.kind,
            target: target.as_str().to_owned(),
            reason: reason.as_str().to_owned(),
            grant: grant.to_owned(),
            fix: fix.as_ref().map(|fix| fix.as_str().to_owned()),
        };
        let mut denials = self.denials.lock();
        if denials.contains(&public) {
            return Ok(public.reason);
        }
        context.aborted().cloned().map_or(Ok(()), Err)?;
        denials.push(public);
        let count = denials.len();
        drop(denials);
        tracing::info!(parent: self.span(), capability, target = ?target.as_str(), "denied");
        self.recorder.write(Event::Denied {
            capability,
            kind: Some(denial.kind.as_str()),
            target: &target,
            reason: &reason,
            grant,
            fix: fix.as_ref(),
        })?;
        if count as u64 >= context.limits().denials {
            let message = format!("the call reached its `denials` limit of {count}");
            return Err(context.abort(Abort::limit(LimitKind::Denials, message)));
        }
        Ok(reason.into_string())
    }

    /// Each distinct denial of the call so far.
    pub fn denials(&self) -> Vec<Denial> {
        self.denials.lock().clone()
    }

    /// Whether a record goes to the embedder's own code, which may take any time over it.
    pub(crate) fn may_block(&self) -> bool {
        matches!(self.recorder.principal.audit, AuditTarget::Sink(_))
    }

    /// Writes the `call` record. `component` is the digest of the code that ran.
    pub(crate) fn record_call(&self, outcome: &Outcome, arguments: Value, component: &str) -> Result<(), Abort> {
        self.recorder.write(Event::Call {
            status: outcome.status.as_str(),
            arguments: Some(&self.context.redactor().through_escapes().redact_json(arguments)),
            reads: None,
            duration: self.context.clock().elapsed(),
            component,
            policy: &self.recorder.principal.policy_digest,
            redactions: self.context.redactions(),
            truncated: outcome.truncated,
        })
    }
}
