//! The MCP server: a [`Server`] around one host, and the two transports that lead to it.
//!
//! Invariant: no message can change a grant. The handler offers `tools/list` and `tools/call` and nothing else, never
//! asks a client for its roots, and only [`Server::reload`], which a signal starts, replaces the host.

mod calls;
mod convert;
mod handler;
pub mod http;
mod metrics;
mod signals;
mod skim;
mod stderr;
pub mod stdio;

use std::path::PathBuf;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use arc_swap::ArcSwap;
use rmcp::ErrorData;
use rmcp::model::CallToolResult;
use tokio::sync::watch;
use tokio_util::sync::CancellationToken;
use toolmoat::{Host, Outcome, Status};

use crate::{global, operator, output};
use calls::Calls;
pub use convert::tool as definition;
use metrics::Metrics;

/// What the operator chose for either transport.
pub struct Settings {
    /// The policy to read again on SIGHUP. `None` stands for the embedded default.
    pub policy: Option<PathBuf>,
    /// The size of one message, in bytes.
    pub max_request: usize,
    /// How long running calls may go on after SIGTERM.
    pub drain: Duration,
}

struct Server {
    settings: Settings,
    host: ArcSwap<Host>,
    calls: Calls,
    metrics: Option<Metrics>,
    /// Marked each time that the host is replaced.
    reloaded: watch::Sender<()>,
    /// Held during a reload, so that an older policy cannot overtake a newer one.
    reloading: Mutex<()>,
    /// Cancelled when the drain begins.
    closing: CancellationToken,
}

impl Server {
    fn new(host: Host, settings: Settings, metrics: Option<Metrics>) -> Arc<Self> {
        Arc::new(Self {
            settings,
            host: ArcSwap::from_pointee(host),
            calls: Calls::default(),
            metrics,
            reloaded: watch::Sender::new(()),
            reloading: Mutex::new(()),
            closing: CancellationToken::new(),
        })
    }

    /// Turns an outcome into the client's reply, and tells the operator their part of it.
    fn conclude(&self, host: &Host, name: &str, began: Instant, outcome: Outcome) -> Result<CallToolResult, ErrorData> {
        // A name that no tool has is the client's own text, so it reaches neither stderr nor a metric's label.
        let known = host.tools().iter().any(|tool| tool.name() == name).then_some(name);
        let shown = known.unwrap_or("(unknown)");
        if let Some(metrics) = &self.metrics {
            metrics.count_call(shown, &outcome, began.elapsed());
        }
        for (style, label, message) in operator::remarks(shown, &outcome) {
            stderr::remark(style, label, message);
        }
        if known.is_none() && outcome.status == Status::Error {
            return Err(ErrorData::invalid_params(outcome.text(), None));
        }
        Ok(convert::result(outcome))
    }

    /// Reads the policy again. Calls that have begun end under the policy that they began with.
    fn reload(&self) {
        let _turn = lock(&self.reloading);
        let loaded = global::load(self.settings.policy.as_deref()).and_then(|policy| self.host.load().reload(policy));
        if let Some(metrics) = &self.metrics {
            metrics.count_reload(loaded.is_ok());
        }
        match loaded {
            Ok(host) => {
                self.host.store(Arc::new(host));
                self.reloaded.send_replace(());
                stderr::note("reloaded the policy");
            }
            Err(error) => {
                let message = format!("the new policy does not load, so the old one stays in force: {error}");
                stderr::remark(output::BAD, "error", message);
            }
        }
    }
}

/// Every value under a lock here is whole between statements, so a panic elsewhere leaves it usable.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
