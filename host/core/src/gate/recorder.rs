//! Writes the audit records of one call. It can redact, and has no way to read a secret.

use std::sync::Arc;

use toolmoat_audit::{Event, Record};
use toolmoat_redact::{Redacted, Redactor};

use crate::ambient;
use crate::audit::AuditTarget;
use crate::context::{Abort, CallContext, MAX_NOTE};

/// On whose behalf calls are made, and where they are recorded.
pub struct Principal {
    /// The tenant's id as the log shows it. `None` is the host itself.
    pub tenant: Option<Redacted>,
    /// Masks the built-in shapes, the policy's patterns and the secrets of both the host and the tenant.
    pub redactor: Redactor,
    /// The digest of the policy in force.
    pub policy_digest: String,
    /// Where the records go.
    pub audit: AuditTarget,
}

pub(super) struct Recorder {
    pub(super) principal: Arc<Principal>,
    pub(super) span: tracing::Span,
    context: Arc<CallContext>,
    tool: Redacted,
}

impl Recorder {
    pub(super) fn new(principal: Arc<Principal>, context: Arc<CallContext>, tool: &str) -> Self {
        let tool = principal.redactor.redact(tool).cut(MAX_NOTE);
        let (tenant, status) = (principal.tenant.as_ref().map(Redacted::as_str), tracing::field::Empty);
        let span = tracing::info_span!("call", tool = ?tool.as_str(), call_id = context.id(), ?tenant, status);
        Self { principal, span, context, tool }
    }

    /// Writes one record. A failure aborts the call.
    pub(super) fn write(&self, event: Event<'_>) -> Result<(), Abort> {
        let (call_id, tenant) = (self.context.id(), self.principal.tenant.as_ref());
        let record = Record { time: ambient::now(), call_id, tool: &self.tool, tenant, conversation: None, event };
        self.principal.audit.write(&record).map_err(|cause| {
            tracing::error!(parent: &self.span, "{cause}");
            self.context.hint(cause.to_string());
            self.context.abort(Abort::AuditFailed)
        })
    }
}
