//! The counts that `/metrics` shows. Every label comes from the policy or the host, never from a client.

use std::time::Duration;

use prometheus_client::metrics::counter::Counter;
use prometheus_client::metrics::family::Family;
use prometheus_client::metrics::gauge::Gauge;
use prometheus_client::metrics::histogram::Histogram;
use prometheus_client::registry::Registry;
use toolmoat::Outcome;

/// The upper bounds of the latency buckets, in seconds: from a small read to a long build.
const BUCKETS: [f64; 16] =
    [0.0001, 0.00025, 0.0005, 0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 1.0, 2.5, 10.0, 60.0, 600.0];

type Fixed = [(&'static str, &'static str); 1];
type ByTool = Vec<(&'static str, String)>;

pub struct Metrics {
    registry: Registry,
    calls: Family<ByTool, Counter>,
    latency: Family<ByTool, Histogram>,
    running: Gauge,
    denials: Family<Fixed, Counter>,
    redactions: Counter,
    reloads: Family<Fixed, Counter>,
    refusals: Family<Fixed, Counter>,
}

impl Metrics {
    pub fn new() -> Self {
        let mut all = Self {
            registry: Registry::with_prefix("toolmoat"),
            calls: Family::default(),
            latency: Family::new_with_constructor(|| Histogram::new(BUCKETS)),
            running: Gauge::default(),
            denials: Family::default(),
            redactions: Counter::default(),
            reloads: Family::default(),
            refusals: Family::default(),
        };
        let registry = &mut all.registry;
        registry.register("calls", "Calls that ended, by tool and status", all.calls.clone());
        registry.register("call_duration_seconds", "Time from request to result, by tool", all.latency.clone());
        registry.register("calls_in_flight", "Calls that are running or waiting to run", all.running.clone());
        registry.register("denials", "Denials, by capability", all.denials.clone());
        registry.register("redactions", "Credentials replaced by a marker", all.redactions.clone());
        registry.register("policy_reloads", "Attempts to reload the policy, by result", all.reloads.clone());
        registry.register("http_refusals", "Requests turned away unread, by reason", all.refusals.clone());
        // A series that first appears at 1 shows no increase, and an alert would miss the first denial.
        for capability in ["workspace", "command", "http", "socket", "call", "scratch", "state", "variable"] {
            all.denials.get_or_create(&[("capability", capability)]).inc_by(0);
        }
        all.reloads.get_or_create(&[("result", "failed")]).inc_by(0);
        all
    }

    pub fn count_call(&self, tool: &str, outcome: &Outcome, took: Duration) {
        let mut labels = vec![("tool", tool.to_owned())];
        self.latency.get_or_create(&labels).observe(took.as_secs_f64());
        labels.push(("status", outcome.status.as_str().to_owned()));
        self.calls.get_or_create(&labels).inc();
        self.redactions.inc_by(outcome.redactions as u64);
        for denial in &outcome.denials {
            self.denials.get_or_create(&[("capability", denial.capability)]).inc();
        }
    }

    pub fn count_reload(&self, loaded: bool) {
        self.reloads.get_or_create(&[("result", if loaded { "ok" } else { "failed" })]).inc();
    }

    pub fn count_refusal(&self, reason: &'static str) {
        self.refusals.get_or_create(&[("reason", reason)]).inc();
    }

    /// Everything, in the OpenMetrics text format.
    pub fn render(&self, in_flight: usize) -> String {
        self.running.set(in_flight as i64);
        let mut text = String::new();
        // Writing to a `String` cannot fail.
        _ = prometheus_client::encoding::text::encode(&mut text, &self.registry);
        text
    }
}
