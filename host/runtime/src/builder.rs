//! Makes a host from a policy and the settings that do not belong in one.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolmoat_component::Cache;
use toolmoat_core::ambient;
use toolmoat_core::audit::{AsyncAuditSink, AuditSink, Sink};
use toolmoat_core::conversation::{Approver, ConversationStore, Desk};
use toolmoat_core::error::{Error, ErrorKind};
use toolmoat_core::handles::{Capabilities, System};
use toolmoat_core::policy::absolute;
use toolmoat_core::secrets::SecretSource;
use toolmoat_policy::HostPaths;
use toolmoat_redact::Redactor;

use crate::admission::Admission;
use crate::function::{Function, Functions};
use crate::host::Host;
use crate::instance::Instance;
use crate::policy::Policy;
use crate::service::Service;

const RUNNING: usize = 64;
const WAITING: usize = 1024;
/// Below the engine's pool of instances, which all hosts of a process share.
const MAX_RUNNING: usize = 500;

/// The settings of a host that do not belong in a policy.
#[must_use]
pub struct Builder {
    policy: Policy,
    sink: Option<Sink>,
    keeps_audit_file: bool,
    secrets: Option<Box<dyn SecretSource>>,
    approver: Option<Arc<dyn Approver>>,
    store: Option<Arc<dyn ConversationStore>>,
    running: usize,
    waiting: usize,
    cache_dir: Option<PathBuf>,
    quick_compiler: bool,
    functions: Vec<Function>,
    hidden: Vec<PathBuf>,
    masked: Vec<String>,
    system: System,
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
        Builder {
            policy,
            sink: None,
            keeps_audit_file: false,
            secrets: None,
            approver: None,
            store: None,
            running: RUNNING,
            waiting: WAITING,
            cache_dir: None,
            quick_compiler: false,
            functions: Vec::new(),
            hidden: Vec::new(),
            masked: Vec::new(),
            system: System::default(),
        }
    }
}

impl Builder {
    /// Sends audit records to `sink` instead of the policy's log file.
    pub fn audit(mut self, sink: impl AuditSink) -> Self {
        self.sink = Some(Sink::blocking(Arc::new(sink)));
        self
    }

    /// Like [`audit`](Self::audit), for a sink that returns a future. A host has one sink, so the last one given counts.
    pub fn audit_async(mut self, sink: impl AsyncAuditSink) -> Self {
        self.sink = Some(Sink::asynchronous(Arc::new(sink)));
        self
    }

    /// Writes the policy's log file even if there is a sink. Each record goes to the file first, and both must take it.
    pub fn keep_audit_file(mut self) -> Self {
        self.keeps_audit_file = true;
        self
    }

    /// Asks `source` for the policy's secrets before the variables and files that it names.
    pub fn secrets(mut self, source: impl SecretSource) -> Self {
        self.secrets = Some(Box::new(source));
        self
    }

    /// Has `approver` ask a person about each held effect. Without one, such an effect is stored and its call ends as
    /// denied; see [`Host::approvals`].
    pub fn approver(mut self, approver: impl Approver) -> Self {
        self.approver = Some(Arc::new(approver));
        self
    }

    /// Keeps conversations and approvals in `store` instead of the user's state directory, so that replicas share them.
    pub fn conversation_store(mut self, store: impl ConversationStore) -> Self {
        self.store = Some(Arc::new(store));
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

    /// Compiles components with Winch, for a tool that is still being written. That takes a fraction of the time, and
    /// gives slower code that is never cached. Cranelift, the default, is the better tested of the two.
    pub fn quick_compiler(mut self) -> Self {
        self.quick_compiler = true;
        self
    }

    /// Registers a function. It is offered by each table of the policy that has `functions = true`.
    pub fn function(mut self, function: Function) -> Self {
        self.functions.push(function);
        self
    }

    /// Keeps a file or directory of your own, such as a token, out of every tool's reach, under every policy.
    pub fn hide(mut self, path: impl Into<PathBuf>) -> Self {
        self.hidden.push(path.into());
        self
    }

    /// Masks a credential of your own in results and in the log, as a policy's secrets are, under every policy.
    pub fn redact(mut self, value: impl Into<String>) -> Self {
        self.masked.push(value.into());
        self
    }

    /// Has `system` look up names, connect and start commands, after the same decisions as ever. Its traits belong to
    /// `toolmoat-core`, which makes no compatibility promise. To test a tool, use `toolmoat-testkit`.
    pub fn system(mut self, system: System) -> Self {
        self.system = system;
        self
    }

    /// Loads the components, reads the secrets, and opens the workspace and the audit log.
    pub fn build(self) -> Result<Host, Error> {
        if !(1..=MAX_RUNNING).contains(&self.running) {
            let message = format!("{} calls cannot run at once; choose from 1 to {MAX_RUNNING}", self.running);
            return Err(Error::new(ErrorKind::System, message));
        }
        let cache = Cache::open(self.cache_dir);
        let cache = if self.quick_compiler { cache.with_quick_compiler() } else { cache };
        let hidden = self.hidden.iter().map(PathBuf::as_path).chain(cache.root()).map(absolute);
        let masked = Redactor::builtin().with_secrets(self.masked.iter().map(|value| ("given to `redact`", value)));
        let service = Service {
            admission: Admission::new(self.running, self.waiting),
            approver: self.approver,
            desk: Arc::new(self.store.map_or_else(|| Desk::of(&self.policy.0), Desk::in_store)),
            background: ambient::background()?,
            capabilities: Capabilities::new(self.system),
            host_paths: HostPaths { hidden: hidden.collect::<Result<_, _>>()?, protected: Vec::new() },
            cache,
            functions: Arc::new(Functions::new(self.functions)?),
            servers: Arc::default(),
            masked: masked.map_err(|error| Error::new(ErrorKind::Secret, error))?,
            secrets: self.secrets,
            sink: self.sink.map(|sink| sink.keep_file(self.keeps_audit_file)),
        };
        Instance::new(Arc::new(service), self.policy.0).map(Host::of)
    }
}
