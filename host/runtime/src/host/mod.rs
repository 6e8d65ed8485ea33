//! The host: a policy with its components loaded and its handles open.

mod builder;
mod catalog;
mod crew;
mod dispatch;
mod grant;
mod secrets;
mod tenant;
mod trail;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};
use std::sync::Arc;

pub use builder::Builder;
use builder::Service;
use catalog::Catalog;
pub(crate) use catalog::Route;
pub use catalog::check_names;
pub(crate) use grant::{Grant, Guarded};
pub use secrets::SecretSource;
use serde_json::Value;
pub use tenant::Tenant;
use toolmoat_redact::{Redacted, Redactor};
pub use trail::AuditSink;
pub(crate) use trail::Trail;

use crate::{Call, Error, Outcome, Policy, Tool};

/// Runs tools under one policy. It is cheap to clone, and can be shared among threads and tasks.
///
/// Making one reads files and may compile components, which takes a second or so the first time on a machine. Do it
/// at start-up, or on a thread that may block.
#[derive(Clone)]
pub struct Host(Arc<Inner>);

struct Inner {
    service: Arc<Service>,
    policy: Policy,
    catalog: Arc<Catalog>,
    identity: Arc<Identity>,
    root: PathBuf,
    guarded: Arc<Guarded>,
    network: crate::http::Network,
    /// One for each `[tools.NAME]` table, in the policy's order.
    grants: Vec<Arc<Grant>>,
}

/// On whose behalf calls are made.
pub(crate) struct Identity {
    /// The tenant's id, as the scheduler knows it and as the log does.
    pub(crate) key: Option<Arc<str>>,
    pub(crate) name: Option<Redacted>,
    pub(crate) secrets: BTreeMap<String, String>,
    pub(crate) redactor: Redactor,
    pub(crate) policy_digest: String,
    pub(crate) trail: Trail,
}

impl Identity {
    pub(crate) fn nobody() -> Arc<Self> {
        let (secrets, redactor) = (BTreeMap::new(), Redactor::builtin());
        Arc::new(Self { key: None, name: None, secrets, redactor, policy_digest: String::new(), trail: Trail::Nowhere })
    }
}

impl Host {
    /// A host for `policy`, with the default settings.
    pub fn new(policy: Policy) -> Result<Self, Error> {
        Self::builder(policy).build()
    }

    /// A host for the policy file at `path`, with the default settings.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        Self::new(Policy::from_file(path)?)
    }

    /// Starts a host with settings of your own.
    pub fn builder(policy: Policy) -> Builder {
        Builder::new(policy)
    }

    /// The tools that the policy exposes.
    pub fn tools(&self) -> &[Tool] {
        &self.0.catalog.listed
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

    /// Loads or compiles the built-in components now. A failure comes up again in the call that needs one.
    pub(crate) fn prepare(&self) {
        let components = self.0.catalog.components.iter();
        let builtin = components.filter(|(source, _)| matches!(source, toolmoat_policy::Source::Builtin(_)));
        builtin.for_each(|(_, component)| _ = component.code());
    }

    pub(crate) fn grants(&self) -> &[Arc<Grant>] {
        &self.0.grants
    }

    pub(crate) fn policy(&self) -> &Policy {
        &self.0.policy
    }
}

impl std::fmt::Debug for Host {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Host").field("policy", &self.0.policy).field("tools", &self.tools()).finish_non_exhaustive()
    }
}
