//! Makes a host from a policy, and again from the next version of that policy.

use std::path::PathBuf;
use std::sync::Arc;

use super::{AuditSink, Catalog, Grant, Guarded, Host, Identity, Inner, SecretSource, Trail, grant, secrets};
use crate::call::Admission;
use crate::component::Cache;
use crate::{Error, ErrorKind, Policy, ambient, http};

const RUNNING: usize = 64;
const WAITING: usize = 1024;
/// Below the engine's pool of instances, which all hosts of a process share.
const MAX_RUNNING: usize = 500;

/// The settings of a host that do not belong in a policy.
#[must_use]
pub struct Builder {
    policy: Policy,
    sink: Option<Arc<dyn AuditSink>>,
    secrets: Option<Box<dyn SecretSource>>,
    running: usize,
    waiting: usize,
    cache_dir: Option<PathBuf>,
    pub(crate) stubs: http::Stubs,
}

/// What a host shares with its tenants and its successors.
pub(super) struct Service {
    pub(super) admission: Arc<Admission>,
    pub(super) background: &'static tokio::runtime::Handle,
    pub(super) cache: Cache,
    pub(super) secrets: Option<Box<dyn SecretSource>>,
    /// For a call that names no tool.
    pub(super) no_grant: Arc<Grant>,
    sink: Option<Arc<dyn AuditSink>>,
    stubs: http::Stubs,
}

impl Builder {
    pub(super) fn new(policy: Policy) -> Self {
        Self {
            policy,
            sink: None,
            secrets: None,
            running: RUNNING,
            waiting: WAITING,
            cache_dir: None,
            stubs: http::Stubs::default(),
        }
    }

    /// Sends audit records to `sink` instead of the policy's log file.
    pub fn audit(mut self, sink: impl AuditSink) -> Self {
        self.sink = Some(Arc::new(sink));
        self
    }

    /// Asks `source` for the policy's secrets before the variables and files that it names.
    pub fn secrets(mut self, source: impl SecretSource) -> Self {
        self.secrets = Some(Box::new(source));
        self
    }

    /// How many calls may run at once (1 to 500; 64 by default), and how many more may wait (1,024 by default), over
    /// all tenants. Past that a call ends at once with [`Status::Limit`](crate::Status::Limit).
    pub fn concurrency(mut self, running: usize, waiting: usize) -> Self {
        (self.running, self.waiting) = (running, waiting);
        self
    }

    /// Keeps compiled and pulled components in `dir` instead of the user's cache directory.
    pub fn cache_dir(mut self, dir: impl Into<PathBuf>) -> Self {
        self.cache_dir = Some(dir.into());
        self
    }

    /// Loads the components, reads the secrets, and opens the workspace and the audit log.
    pub fn build(self) -> Result<Host, Error> {
        if !(1..=MAX_RUNNING).contains(&self.running) {
            let message = format!("{} calls cannot run at once; choose from 1 to {MAX_RUNNING}", self.running);
            return Err(Error::new(ErrorKind::System, message));
        }
        let service = Service {
            admission: Admission::new(self.running, self.waiting),
            background: ambient::background()?,
            cache: Cache::open(self.cache_dir),
            secrets: self.secrets,
            no_grant: Grant::nothing()?,
            sink: self.sink,
            stubs: self.stubs,
        };
        assemble(Arc::new(service), self.policy)
    }
}

impl Host {
    /// A new host for `policy`, with this one's settings and sharing its bound on running calls.
    ///
    /// This host, its tenants and its running calls keep the old policy. Make the tenants again from the new host.
    pub fn reload(&self, policy: Policy) -> Result<Self, Error> {
        if self.0.identity.key.is_some() {
            let message = "a tenant cannot be given a new policy; reload its host, and make the tenant again";
            return Err(Error::new(ErrorKind::Ceiling, message));
        }
        assemble(self.0.service.clone(), policy)
    }
}

fn assemble(service: Arc<Service>, policy: Policy) -> Result<Host, Error> {
    let secrets = secrets::of_host(&policy, service.secrets.as_deref())?;
    let redactor = secrets::redactor(&policy, &secrets)?;
    let catalog = Arc::new(Catalog::load(&policy, &service.cache, &redactor)?);
    let trail = service.sink.clone().map_or_else(|| Trail::open(&policy), |sink| Ok(Trail::Sink(sink)))?;
    let identity =
        Arc::new(Identity { key: None, name: None, secrets, redactor, policy_digest: policy.digest.clone(), trail });
    let guarded = Arc::new(Guarded::default().with(&policy, &service.cache));
    let (root, network) = (policy.root().to_owned(), http::Network::new(&policy.rules.network, &service.stubs)?);
    let grants = grant::open(&policy, &root, &guarded, &network, &catalog)?;
    Ok(Host(Arc::new(Inner { service, policy, catalog, identity, root, guarded, network, grants })))
}
