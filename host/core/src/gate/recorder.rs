//! Writes the audit records of one call. It can redact, and has no way to read a secret.

use std::collections::HashMap;
use std::io::ErrorKind;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use parking_lot::Mutex;
use toolmoat_audit::{Event, Record};
use toolmoat_policy::flow;
use toolmoat_redact::{Redacted, Redactor};

use crate::ambient;
use crate::audit::AuditTarget;
use crate::context::{Abort, CallContext, MAX_NOTE};
use crate::conversation::Conversation;
use crate::policy::LoadedPolicy;

/// Files that one call is remembered to have read. The log keeps fewer, and counts the rest.
const MAX_READS: usize = 100_000;
/// How long a sink gets for a record even if the call's time is up, since a timeout must be recorded too.
const SINK_GRACE: Duration = Duration::from_secs(1);

type Observer = Box<dyn Fn(&Record<'_>) + Send + Sync>;

/// On whose behalf calls are made, under which policy, and where they are recorded.
pub struct Principal {
    /// Masks the built-in shapes, the policy's patterns and the secrets of both the host and the tenant.
    pub redactor: Redactor,
    /// Where the records go.
    pub audit: AuditTarget,
    /// The tenant's id as the log shows it. `None` is the host itself.
    tenant: Option<Redacted>,
    pub(super) policy_digest: String,
    /// The real path of the policy's file, or else of its workspace.
    pub(super) policy_file: Option<Redacted>,
    /// The workspace, which an approval is bound to.
    pub(super) root: String,
    pub(super) flow: Option<flow::Settings>,
    pub(super) logs_arguments: bool,
    pub(super) logs_reads: bool,
}

impl Principal {
    /// `tenant`, or else the host itself, working in `root` under `policy`.
    pub fn new(
        tenant: Option<&str>,
        policy: &LoadedPolicy,
        root: &Path,
        redactor: Redactor,
        audit: AuditTarget,
    ) -> Self {
        Self {
            tenant: tenant.map(|id| redactor.redact(id)),
            policy_file: Some(
                redactor.redact(ambient::real_path(policy.file().unwrap_or(root)).to_string_lossy().into_owned()),
            ),
            redactor,
            audit,
            policy_digest: policy.digest().to_owned(),
            root: root.to_string_lossy().into_owned(),
            flow: policy.rules.flow.clone(),
            logs_arguments: policy.rules.audit.arguments,
            logs_reads: policy.rules.audit.reads,
        }
    }

    pub(super) fn unlogged() -> Self {
        let (redactor, audit) = (Redactor::builtin(), AuditTarget::Discard);
        let (tenant, policy_digest, policy_file, root, flow, logs_arguments, logs_reads) = Default::default();
        Self { redactor, audit, tenant, policy_digest, policy_file, root, flow, logs_arguments, logs_reads }
    }
}

pub(super) struct Recorder {
    pub(super) principal: Arc<Principal>,
    pub(super) conversation: Arc<Conversation>,
    pub(super) span: tracing::Span,
    pub(super) tool: Redacted,
    context: Arc<CallContext>,
    /// Each file that was opened, and its place in the order of first reads.
    reads: Mutex<HashMap<String, usize>>,
    pub(super) observer: OnceLock<Observer>,
    /// Set once a sink has taken too long. It still gets the call's later records, but nobody waits for them.
    sink_hung: AtomicBool,
}

impl Recorder {
    pub(super) fn new(
        principal: Arc<Principal>,
        conversation: Arc<Conversation>,
        context: Arc<CallContext>,
        tool: &str,
    ) -> Self {
        let tool = principal.redactor.redact(tool).cut(MAX_NOTE);
        let (tenant, status) = (principal.tenant.as_ref().map(Redacted::as_str), tracing::field::Empty);
        let span = tracing::info_span!("call", tool = ?tool.as_str(), call_id = context.id(), ?tenant, status);
        let (reads, observer, sink_hung) = Default::default();
        Self { principal, conversation, span, tool, context, reads, observer, sink_hung }
    }

    /// Remembers that the file at `path` was opened, if the policy wants that in the log.
    pub(super) fn note_read(&self, path: &str) {
        if self.principal.logs_reads {
            let mut reads = self.reads.lock();
            let place = reads.len();
            if place < MAX_READS {
                reads.entry(path.to_owned()).or_insert(place);
            }
        }
    }

    /// The files that were opened, in order.
    pub(super) fn reads(&self) -> Vec<Redacted> {
        let mut reads: Vec<_> = self.reads.lock().drain().collect();
        reads.sort_unstable_by_key(|(_, place)| *place);
        reads.into_iter().map(|(path, _)| self.principal.redactor.redact(path)).collect()
    }

    /// Writes one record. A failure aborts the call.
    pub(super) fn write(&self, event: Event<'_>) -> Result<(), Abort> {
        let (call_id, tenant) = (self.context.id(), self.principal.tenant.as_ref());
        let conversation = Some(self.conversation.shown_name());
        let record = Record { time: ambient::now(), call_id, tool: &self.tool, tenant, conversation, event };
        if let Some(observer) = self.observer.get() {
            observer(&record);
        }
        self.principal.audit.write_until(&record, |waited| self.gives_up_on_sink(waited)).map_err(|cause| {
            if !self.sink_hung.fetch_or(cause.kind() == ErrorKind::TimedOut, Relaxed) {
                tracing::error!(parent: &self.span, "{cause}");
                self.context.hint(cause.to_string());
            }
            self.context.abort(Abort::AuditFailed)
        })
    }

    fn gives_up_on_sink(&self, waited: Duration) -> bool {
        let is_over =
            || self.context.clock().time_left().is_zero() || matches!(self.context.check(), Err(Abort::Cancelled));
        self.sink_hung.load(Relaxed) || (waited >= SINK_GRACE && is_over())
    }
}
