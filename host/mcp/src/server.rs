//! What the transports share: the host in force, the calls in flight, and the metrics.

use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::{CallToolResult, Tool};
use rustix::process::{Resource, getrlimit};
use tokio::sync::{Semaphore, watch};
use tokio_util::sync::CancellationToken;
use toolmoat::tokens::Tokens;
use toolmoat::{Conversation, Error, ErrorKind, FailureKind, Host, Outcome, Policy, Status};

use crate::budget::Budget;
use crate::calls::Calls;
use crate::convert;
use crate::metrics::Metrics;
use crate::parked::ParkedCalls;
use crate::running::RunningCall;

/// How long a failed audit write counts against the server's health. A balancer sends an unhealthy server no call that
/// could show its recovery.
const FAULT_TIME: Duration = Duration::from_secs(30);
/// Requests that use the store at once, each on a thread.
const MAX_STORE_USERS: usize = 16;
/// Tenants that are kept open, or an eighth of the process's descriptors if that is less.
const MAX_TENANTS: u64 = 2048;

type Warn = Box<dyn Fn(&Error) + Send + Sync>;
type Observer = Box<dyn Fn(&str, &Outcome) + Send + Sync>;

/// The tools of one host, ready to be served on [`Stdio`](crate::Stdio) or [`Http`](crate::Http).
pub struct Server {
    /// The size of one message, in bytes.
    pub(crate) max_request: usize,
    pub(crate) catalog: ArcSwap<Catalog>,
    pub(crate) budget: Arc<Budget>,
    pub(crate) calls: Calls,
    pub(crate) parked: ParkedCalls,
    /// Set by the HTTP transport. On stdio nothing could read the counts.
    pub(crate) metrics: OnceLock<Metrics>,
    /// Marked each time that the host is replaced.
    pub(crate) reloaded: watch::Sender<()>,
    /// Cancelled by [`close`](Self::close).
    pub(crate) closing: CancellationToken,
    /// The host that the conversation is made from. It is locked during a reload, so that an older policy cannot
    /// overtake a newer one.
    base: Mutex<Host>,
    conversation: Conversation,
    /// When the latest call ended, if it failed for want of its audit record.
    audit_failed: Mutex<Option<Instant>>,
    on_outcome: Observer,
    on_warning: OnceLock<Warn>,
    store_users: Arc<Semaphore>,
}

impl Server {
    /// A server whose calls all belong to `conversation`, and that takes messages of up to `max_request` bytes.
    ///
    /// `on_outcome` gets the tool's name and the outcome of each call, with the parts that are for the operator alone.
    /// It must not block.
    pub fn new(
        host: Host,
        conversation: Conversation,
        max_request: usize,
        on_outcome: impl Fn(&str, &Outcome) + Send + Sync + 'static,
    ) -> Result<Arc<Self>, Error> {
        Ok(Arc::new(Self {
            max_request,
            catalog: ArcSwap::from_pointee(Catalog::new(&host, host.conversation(conversation.clone())?)),
            budget: Budget::new(max_request),
            calls: Calls::default(),
            audit_failed: Mutex::default(),
            parked: ParkedCalls::default(),
            metrics: OnceLock::new(),
            reloaded: watch::Sender::new(()),
            closing: CancellationToken::new(),
            base: Mutex::new(host),
            conversation,
            on_outcome: Box::new(on_outcome),
            on_warning: OnceLock::new(),
            store_users: Arc::new(Semaphore::new(MAX_STORE_USERS)),
        }))
    }

    /// Has `listener` told of failures outside a call, such as those of the store, whose causes no client is shown. It
    /// must not block. Only the first listener counts.
    pub fn on_warning(&self, listener: impl Fn(&Error) + Send + Sync + 'static) {
        _ = self.on_warning.set(Box::new(listener));
    }

    pub(crate) fn warn(&self, error: &Error) {
        if let Some(listener) = self.on_warning.get() {
            listener(error);
        }
    }

    /// Does `work`, which uses the store, on a thread that may block. Once begun, it is finished even if its client leaves.
    pub(crate) async fn with_store<T: Send + 'static>(
        self: &Arc<Self>,
        work: impl FnOnce(&Self) -> Result<T, Error> + Send + 'static,
    ) -> Result<T, Error> {
        let (server, turn) = (self.clone(), self.store_users.clone().acquire_owned().await);
        let done = tokio::task::spawn_blocking(move || {
            let _turn = turn;
            work(&server)
        });
        let failed = |_| Err(Error::new(ErrorKind::System, "toolmoat failed inside; its stderr has the details"));
        done.await.unwrap_or_else(failed)
    }

    /// Puts the policy that `load` gives in force, and tells the clients. This blocks.
    ///
    /// Calls that have begun end under the policy that they began with. After an error the old policy stays.
    pub fn reload(&self, load: impl FnOnce() -> Result<Policy, Error>) -> Result<(), Error> {
        let mut base = self.base.lock();
        let loaded = load().and_then(|policy| base.reload(policy));
        let loaded = loaded.and_then(|host| Ok((host.conversation(self.conversation.clone())?, host)));
        if let Some(metrics) = self.metrics.get() {
            metrics.count_reload(loaded.is_ok());
        }
        let in_conversation;
        (in_conversation, *base) = loaded?;
        self.catalog.store(Arc::new(Catalog::new(&base, in_conversation)));
        self.reloaded.send_replace(());
        Ok(())
    }

    /// Refuses every later call and ends the subscriptions. Calls in flight go on.
    pub fn close(&self) {
        self.calls.close();
        self.closing.cancel();
    }

    /// How many calls are running or waiting to run.
    pub fn calls_in_flight(&self) -> usize {
        self.calls.count()
    }

    /// Waits until no call is in flight.
    pub async fn calls_ended(&self) {
        self.calls.ended().await;
    }

    /// Cancels the calls in flight. Each still gets its reply and its audit record.
    pub fn cancel_calls(&self) {
        self.calls.cancel_all();
    }

    /// Why calls cannot succeed, in words that anyone may read.
    pub(crate) async fn fault(self: &Arc<Self>) -> Option<&'static str> {
        let host = self.catalog.load().host.clone();
        if let Err(error) = self.with_store(move |_| host.check_store()).await {
            self.warn(&error);
            return Some("the store of conversations cannot be reached");
        }
        if self.catalog.load().host.check_workspace().is_err() {
            return Some("the workspace was moved, deleted or replaced; reload the policy");
        }
        self.audit_failed.lock().filter(|at| at.elapsed() < FAULT_TIME).map(|_| "the audit log cannot be written")
    }

    /// Turns an outcome into the client's reply, and tells the operator their part of it.
    pub(crate) fn finish_call(&self, call: &RunningCall, outcome: Outcome) -> Result<CallToolResult, ErrorData> {
        let (host, name) = (&call.host, call.tool.as_str());
        // A name that no tool has is the client's own text, so it reaches neither the operator nor a metric's label.
        let lists = |host: &Host| host.tools().iter().any(|tool| tool.name() == name);
        // The host of a token is new with each request, and would have to describe its tools first.
        let known = (lists(&self.catalog.load().host) || lists(host)).then_some(name);
        let shown = known.unwrap_or("(unknown)");
        if let Some(metrics) = self.metrics.get() {
            metrics.count_call(shown, &outcome, call.began.elapsed());
        }
        *self.audit_failed.lock() = (outcome.failure == Some(FailureKind::AuditFailed)).then(Instant::now);
        (self.on_outcome)(shown, &outcome);
        if known.is_none() && outcome.status == Status::Error {
            return Err(ErrorData::invalid_params(outcome.text(), None));
        }
        Ok(convert::result(outcome))
    }
}

/// A host, and its tools in the protocol's form. Each is converted when it is first needed, as that parses its schemas.
pub(crate) struct Catalog {
    /// In the server's own conversation.
    pub host: Host,
    /// The other conversations, under the same policy.
    pub tokens: Tokens,
    converted: Vec<OnceLock<Tool>>,
}

impl Catalog {
    fn new(base: &Host, host: Host) -> Self {
        let tenants = getrlimit(Resource::Nofile).current.map_or(MAX_TENANTS, |files| MAX_TENANTS.min(files / 8));
        let tokens = Tokens::new(base.clone(), tenants as usize);
        Self { converted: host.tools().iter().map(|_| OnceLock::new()).collect(), host, tokens }
    }

    pub fn list(&self) -> Vec<Tool> {
        (0..self.converted.len()).map(|index| self.tool(index)).collect()
    }

    pub fn find(&self, name: &str) -> Option<Tool> {
        self.host.tools().iter().position(|tool| tool.name() == name).map(|index| self.tool(index))
    }

    /// The clone shares the schemas.
    fn tool(&self, index: usize) -> Tool {
        self.converted[index].get_or_init(|| convert::tool(&self.host.tools()[index])).clone()
    }
}
