//! [`Gate`]: the state of one call's decisions, and the records of its denials and of its end.

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;

use parking_lot::Mutex;
use serde_json::Value;
use toolmoat_audit::{Event, Record};
use toolmoat_policy::ToolConfig;
use toolmoat_policy::flow::Labels;

use super::recorder::{Principal, Recorder};
use crate::audit::AuditTarget;
use crate::context::{Abort, CallContext, Caller, MAX_NOTE};
use crate::conversation::{Approver, Conversation, Desk};
use crate::outcome::{Denial, LimitKind, Outcome};

/// Judges and records what one call does.
pub struct Gate {
    context: Arc<CallContext>,
    config: Arc<ToolConfig>,
    pub(super) recorder: Recorder,
    pub(super) approver: Option<Arc<dyn Approver>>,
    pub(super) denials: Mutex<Vec<Denial>>,
    pub(super) effects: AtomicUsize,
    /// The labels that this call has seen in the store.
    pub(super) labels: Mutex<Labels>,
    pub(super) lifetime: Lifetime,
}

/// What a gate stands for.
pub(super) enum Lifetime {
    Call,
    /// A process that outlives calls. While it serves one, that call's gate judges and records in its place.
    Process(Mutex<Option<Arc<Gate>>>),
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
    /// Begins a call of `tool` under the table `config`, which has the variables of `conversation` filled in.
    pub fn new(
        principal: &Arc<Principal>,
        conversation: &Arc<Conversation>,
        config: &Arc<ToolConfig>,
        tool: &str,
        caller: Caller,
        approver: Option<Arc<dyn Approver>>,
    ) -> Arc<Self> {
        let context = CallContext::new(config.limits, principal.redactor.clone(), caller);
        let recorder = Recorder::new(principal.clone(), conversation.clone(), context.clone(), tool);
        Self::assemble(recorder, context, config, approver, Lifetime::Call)
    }

    pub(super) fn assemble(
        recorder: Recorder,
        context: Arc<CallContext>,
        config: &Arc<ToolConfig>,
        approver: Option<Arc<dyn Approver>>,
        lifetime: Lifetime,
    ) -> Arc<Self> {
        Arc::new(Self {
            recorder,
            lifetime,
            context,
            config: config.clone(),
            approver,
            denials: Mutex::default(),
            effects: AtomicUsize::new(0),
            labels: Mutex::default(),
        })
    }

    /// A gate that grants nothing and logs nothing, behind which a component lists its tools.
    pub fn closed() -> Arc<Self> {
        let nobody = Principal::unlogged();
        let conversation = Conversation::default_of(&Desk::local().into(), None);
        Self::new(&nobody.into(), &conversation.into(), &ToolConfig::ungranted().into(), "", Caller::default(), None)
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

    /// The conversation that the call belongs to.
    pub fn conversation(&self) -> &Arc<Conversation> {
        &self.recorder.conversation
    }

    /// The gate of the call that this process is serving now.
    pub(super) fn served(&self) -> Option<Arc<Self>> {
        let Lifetime::Process(served) = &self.lifetime else { return None };
        served.lock().clone()
    }

    /// The result of an operation on the conversation's store. A failure aborts the call.
    pub(crate) fn stored<T>(&self, result: io::Result<T>) -> Result<T, Abort> {
        result.map_err(|cause| {
            tracing::error!(parent: self.span(), "the store of conversations failed: {cause}");
            self.context.hint(format!("the store of conversations failed: {cause}"));
            self.context.abort(Abort::StoreFailed)
        })
    }

    /// The file of the audit log, if the records go to one.
    pub(super) fn log_path(&self) -> Option<PathBuf> {
        self.recorder.principal.audit.file().map(|log| log.path().to_owned())
    }

    /// Shows `observer` each record of this call before it is written. It runs on the guest's stack, and must be quick.
    pub fn observe(&self, observer: impl Fn(&Record<'_>) + Send + Sync + 'static) {
        _ = self.recorder.observer.set(Box::new(observer));
    }

    /// Logs a denial, once however often it recurs.
    pub fn deny(&self, denial: toolmoat_policy::Denial) -> Refused {
        self.served().as_deref().unwrap_or(self).record_denial(denial).map_or_else(Refused::Aborted, Refused::Denied)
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
            policy_file: self.recorder.principal.policy_file.as_ref().filter(|_| fix.is_some()),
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

    /// Whether a record or a label goes to the embedder's own code, which may take any time over it.
    pub(crate) fn may_block(&self) -> bool {
        matches!(self.recorder.principal.audit, AuditTarget::Sink(..)) || self.conversation().may_block()
    }

    /// Writes the `call` record. `component` is the digest of the code that ran.
    pub(crate) fn record_call(&self, outcome: &Outcome, arguments: Value, component: &str) -> Result<(), Abort> {
        let (redactor, settings) = (self.context.redactor().through_escapes(), &self.recorder.principal);
        self.recorder.write(Event::Call {
            status: outcome.status.as_str(),
            arguments: settings.logs_arguments.then(|| redactor.redact_json(arguments)).as_ref(),
            reads: settings.logs_reads.then(|| self.recorder.reads()).as_deref(),
            duration: self.context.clock().elapsed(),
            component,
            policy: &self.recorder.principal.policy_digest,
            redactions: self.context.redactions(),
            truncated: outcome.truncated,
        })
    }
}
