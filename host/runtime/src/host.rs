//! The host: a policy with its components loaded and its handles open.

use std::sync::Arc;

use serde_json::Value;
use toolmoat_core::command::{RuleCheck, Runner};
use toolmoat_core::error::{Error, ErrorKind};
use toolmoat_core::outcome::Outcome;

use crate::conversation::{Conversation, Session};
use crate::dispatch;
use crate::instance::Instance;
use crate::policy::Policy;
use crate::request::Call;
use crate::tenant::Tenant;
use crate::tool::Tool;

/// Runs tools under one policy. It is cheap to clone, and can be shared among threads and tasks.
///
/// Making one reads files and may compile components, which takes a second or so the first time on a machine. Do it
/// at start-up, or on a thread that may block.
#[derive(Clone)]
pub struct Host(pub(crate) Arc<Session>);

impl Host {
    pub(crate) fn of(instance: Instance) -> Self {
        Self(Arc::new(Session::new(instance)))
    }

    /// The tools that the policy exposes.
    pub fn tools(&self) -> &[Tool] {
        self.0.tools()
    }

    /// Calls a tool. `arguments` is a JSON object.
    ///
    /// The work happens on the host's own threads, so this suits any executor and never stalls it. Dropping the
    /// future cancels the call.
    pub async fn call(&self, tool: &str, arguments: Value) -> Outcome {
        self.run(Call::new(tool, arguments)).await
    }

    /// Calls a tool on this thread, and waits for it.
    pub fn call_blocking(&self, tool: &str, arguments: Value) -> Outcome {
        self.run_blocking(Call::new(tool, arguments))
    }

    /// Like [`call`](Self::call), with progress and cancellation.
    pub async fn run(&self, call: Call) -> Outcome {
        dispatch::run(&self.0, call).await
    }

    /// Like [`call_blocking`](Self::call_blocking), with progress and cancellation.
    pub fn run_blocking(&self, call: Call) -> Outcome {
        dispatch::run_blocking(&self.0, call)
    }

    /// A host for one tenant. It shares this one's compiled code, audit log and bound on running calls. Hosts for the
    /// same id share their rates.
    pub fn tenant(&self, tenant: Tenant) -> Result<Self, Error> {
        self.refuse_if_conversation("have a tenant")?;
        tenant.instance(&self.0.instance).map(Self::of)
    }

    /// A host whose calls belong to one conversation of this host or tenant. Other calls belong to the conversation
    /// `default`. It is cheap to make, and its labels are kept in the store, so make one for each request if you like.
    pub fn conversation(&self, conversation: Conversation) -> Result<Self, Error> {
        self.refuse_if_conversation("have another")?;
        Session::named(self.0.instance.clone(), conversation).map(Arc::new).map(Self)
    }

    /// What is made from a conversation would have none of its labels.
    fn refuse_if_conversation(&self, what: &str) -> Result<(), Error> {
        if !self.0.named {
            return Ok(());
        }
        let message = format!("a conversation cannot {what}; start from its host, and make the conversation again");
        Err(Error::new(ErrorKind::Conversation, message))
    }

    /// A new host for `policy`, with this one's settings, and sharing its rates and its bound on running calls.
    ///
    /// This host, its tenants and its running calls keep the old policy. Make the tenants again from the new host.
    pub fn reload(&self, policy: Policy) -> Result<Self, Error> {
        if self.0.instance.tenant.is_some() {
            let message = "a tenant cannot be given a new policy; reload its host, and make the tenant again";
            return Err(Error::new(ErrorKind::Ceiling, message));
        }
        self.refuse_if_conversation("be given a new policy")?;
        if policy.0.rules.flow.is_some() && !self.0.instance.service.desk.serves(&policy.0) {
            let message = "labels are kept by the path of the policy file, so a policy with `[flow]` cannot be reloaded from \
                           another; write it to the same file, or use `conversation_store`";
            return Err(Error::new(ErrorKind::Conversation, message));
        }
        Instance::new(self.0.instance.service.clone(), policy.0).map(Self::of)
    }

    /// Checks that the workspace is still the directory that this host opened. If it was moved, deleted or replaced, the
    /// tools that use it fail until a [`reload`](Self::reload).
    pub fn check_workspace(&self) -> Result<(), Error> {
        self.0.instance.handles.first().map_or(Ok(()), |handles| handles.workspace.check_in_place())
    }

    /// Loads or compiles the built-in components now, which their first calls would otherwise wait for.
    pub fn warm(&self) {
        self.0.instance.catalog.warm();
    }

    /// What would become of each command rule on this machine. Nothing is run. The type of the result belongs to
    /// `toolmoat-core`, which makes no compatibility promise.
    pub fn diagnose(&self) -> Vec<RuleCheck> {
        self.0.instance.handles.iter().flat_map(|handles| &handles.commands).flat_map(Runner::check).collect()
    }
}

impl Call {
    /// If the call has to wait for its turn, it runs under the host that `current` gives once that turn has come.
    ///
    /// Give the same tenant and conversation, made from the latest [`reload`](Host::reload), so that a waiting call does
    /// not keep a grant that was revoked. `current` runs on the call's thread, and may block.
    #[must_use]
    pub fn after_waiting(mut self, current: impl FnOnce() -> Host + Send + Sync + 'static) -> Self {
        self.after_waiting = Some(Box::new(|| current().0));
        self
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Host")
            .field("policy", &self.0.instance.policy)
            .field("tools", &self.tools())
            .finish_non_exhaustive()
    }
}
