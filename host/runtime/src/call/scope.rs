//! One running call, as the capabilities see it: its grant, its clock, and the way to the audit log.

use std::hash::{BuildHasher, RandomState};
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicBool, AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock, Mutex, MutexGuard};
use std::time::{Duration, Instant};

use toolmoat_audit::{Event, Record};
use toolmoat_policy::{Capability, Entry, Limits};
use toolmoat_redact::{Redacted, Redactor};

use super::request::Listener;
use super::{Call, Cancel, Progress, lock};
use crate::guest::Transcript;
use crate::host::{Grant, Identity};
use crate::{Denial, Error, ambient};

/// How long a tool gets to report on a command that its deadline ended.
const GRACE: Duration = Duration::from_secs(1);
/// Bytes kept of a denial's target or reason, a hint or a progress message.
const MAX_NOTE: usize = 1024;
const MAX_HINTS: usize = 16;
/// Changes, commands and requests in one call, each of which is a line in the audit log.
const MAX_EFFECTS: usize = 10_000;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(10);

pub(crate) struct Scope {
    pub(super) id: String,
    tool: Redacted,
    pub(super) identity: Arc<Identity>,
    grant: Arc<Grant>,
    span: tracing::Span,
    pub(super) started: Instant,
    /// Nanoseconds that do not count, the longest extension, and the grace.
    added: [AtomicU64; 3],
    cancel: Option<Cancel>,
    abandoned: AtomicBool,
    listener: Option<Listener>,
    pub(super) redactions: AtomicUsize,
    transcript: Mutex<Transcript>,
    pub(super) notes: Mutex<Notes>,
}

#[derive(Default)]
pub(super) struct Notes {
    pub(super) denials: Vec<Denial>,
    /// The first budget that ran out.
    pub(super) spent: Option<String>,
    pub(super) hints: Vec<String>,
    /// The guest asked for directories, and its table grants none.
    pub(super) lacks_files: bool,
    /// Set when the call must end, in case the guest gets to hear of it as a mere error.
    pub(super) stop: Option<Stop>,
    effects: usize,
    progress: Option<(f64, Instant)>,
}

/// Ends a call at once, as a trap that the guest cannot catch.
#[derive(Debug, Clone, thiserror::Error)]
pub(crate) enum Stop {
    #[error("{0}")]
    Limit(String),
    #[error("the call was cancelled")]
    Cancelled,
    #[error("the audit log cannot be written, so the call was stopped; the operator has to repair it")]
    Unlogged,
}

/// Something that is about to change, run or be sent.
pub(crate) struct Effect<'a> {
    pub(crate) capability: Capability,
    pub(crate) target: &'a str,
    /// The rule that allows it.
    pub(crate) rule: &'a str,
    /// For a command, the kernel's layers that confine it.
    pub(crate) layers: &'a [&'a str],
}

impl Scope {
    pub(crate) fn new(identity: &Arc<Identity>, grant: &Arc<Grant>, call: &mut Call) -> Arc<Self> {
        let (id, tool) = (next_id(), identity.redactor.redact(call.tool.as_str()).cut(MAX_NOTE));
        let tenant = identity.name.as_ref().map(Redacted::as_str);
        let status = tracing::field::Empty;
        Arc::new(Self {
            span: tracing::info_span!("call", tool = ?tool.as_str(), call_id = id, ?tenant, status),
            id,
            tool,
            identity: identity.clone(),
            grant: grant.clone(),
            started: Instant::now(),
            added: Default::default(),
            cancel: call.cancel.take(),
            abandoned: AtomicBool::new(false),
            listener: call.listener.take(),
            redactions: AtomicUsize::new(0),
            transcript: Mutex::default(),
            notes: Mutex::default(),
        })
    }

    /// A scope with no capability and no log, in which a component lists its tools.
    pub(crate) fn powerless() -> Result<Arc<Self>, Error> {
        Ok(Self::new(&Identity::nobody(), &Grant::nothing()?, &mut Call::new("", serde_json::Value::Null)))
    }

    /// The capabilities of the tool's `[tools.NAME]` table.
    pub(crate) fn grant(&self) -> &Arc<Grant> {
        &self.grant
    }

    pub(crate) fn entry(&self) -> &Arc<Entry> {
        &self.grant.entry
    }

    pub(crate) fn limits(&self) -> &Limits {
        &self.grant.entry.limits
    }

    pub(crate) fn span(&self) -> &tracing::Span {
        &self.span
    }

    pub(crate) fn redactor(&self) -> &Redactor {
        &self.identity.redactor
    }

    /// For what the log keeps of a request, where a credential is often part of a URL or a form.
    pub(super) fn log_redactor(&self) -> Redactor {
        self.redactor().through_escapes()
    }

    /// Redacts text on its way to the guest or the caller, and counts what was found.
    pub(crate) fn redact(&self, text: impl Into<String>) -> Redacted {
        let redacted = self.redactor().redact(text);
        self.count_redactions(redacted.count());
        redacted
    }

    pub(crate) fn count_redactions(&self, count: usize) {
        self.redactions.fetch_add(count, Relaxed);
    }

    pub(crate) fn secret(&self, name: &str) -> Option<&str> {
        self.identity.secrets.get(name).map(String::as_str)
    }

    pub(crate) fn transcript(&self) -> MutexGuard<'_, Transcript> {
        lock(&self.transcript)
    }

    /// Logs a denial, once however often it recurs, and returns the text for the guest.
    pub(crate) fn deny(&self, denial: toolmoat_policy::Denial) -> Result<String, Stop> {
        let (capability, grant) = (denial.capability.as_str(), self.entry().name.as_str());
        let (target, reason) = (self.note(denial.target), self.note(denial.reason));
        // A line that was cut or redacted would not do what it says.
        let fix = denial.fix.map(|fix| self.log_redactor().redact(fix));
        let fix = fix.filter(|fix| fix.count() == 0 && fix.as_str().len() <= MAX_NOTE);
        let denial = Denial {
            capability,
            target: target.as_str().to_owned(),
            reason: reason.as_str().to_owned(),
            grant: grant.to_owned(),
            fix: fix.as_ref().map(|fix| fix.as_str().to_owned()),
        };
        let mut notes = lock(&self.notes);
        if notes.denials.contains(&denial) {
            return Ok(denial.reason);
        }
        notes.stop.clone().map_or(Ok(()), Err)?;
        notes.denials.push(denial);
        let count = notes.denials.len();
        drop(notes);
        tracing::info!(parent: &self.span, capability, target = ?target.as_str(), "denied");
        self.write(Event::Denied { capability, target: &target, reason: &reason, grant, fix: fix.as_ref() })?;
        if count as u64 >= self.limits().denials {
            return Err(self.stop(Stop::Limit(format!("the call reached its `denials` limit of {count}"))));
        }
        Ok(reason.into_string())
    }

    /// Logs what is about to happen. It may happen only if this succeeds.
    pub(crate) fn effect(&self, effect: Effect<'_>) -> Result<(), Stop> {
        self.check()?;
        let mut notes = lock(&self.notes);
        notes.effects += 1;
        let count = notes.effects;
        drop(notes);
        if count > MAX_EFFECTS {
            let cause =
                format!("the call made more than {MAX_EFFECTS} changes, commands and requests; do less at once");
            return Err(self.stop(Stop::Limit(cause)));
        }
        let (target, rule) = (self.log_redactor().redact(effect.target), self.redactor().redact(effect.rule));
        self.write(Event::Effect {
            capability: effect.capability.as_str(),
            target: &target,
            rule: &rule,
            layers: effect.layers,
        })
    }

    pub(super) fn write(&self, event: Event<'_>) -> Result<(), Stop> {
        let tenant = self.identity.name.as_ref();
        let record = Record { time: ambient::now(), call_id: &self.id, tool: &self.tool, tenant, event };
        self.identity.trail.write(&record).map_err(|cause| {
            tracing::error!(parent: &self.span, "{cause}");
            self.hint(cause);
            self.stop(Stop::Unlogged)
        })
    }

    /// Whether a record goes to the embedder's own code, which may take any time over it.
    pub(crate) fn audit_may_block(&self) -> bool {
        matches!(self.identity.trail, crate::host::Trail::Sink(_))
    }

    /// Makes `stop` the way in which the call ends, whatever the guest does next.
    pub(crate) fn stop(&self, stop: Stop) -> Stop {
        lock(&self.notes).stop.get_or_insert(stop).clone()
    }

    /// Notes that a budget ran out. If the tool then fails, the call's status is `limit` and this is its text.
    pub(crate) fn spent(&self, cause: impl Into<String>) {
        let cause = self.note(cause.into()).into_string();
        lock(&self.notes).spent.get_or_insert(cause);
    }

    /// Tells the operator, and not the model, what to change.
    pub(crate) fn hint(&self, hint: impl Into<String>) {
        let hint = self.note(hint.into()).into_string();
        let hints = &mut lock(&self.notes).hints;
        if hints.len() < MAX_HINTS && !hints.contains(&hint) {
            hints.push(hint);
        }
    }

    /// With no directory to resolve it against, a guest's library calls every path absent, and the host hears nothing.
    pub(crate) fn note_lack_of_files(&self) {
        lock(&self.notes).lacks_files = true;
    }

    pub(crate) fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let Some(listener) = &self.listener else { return };
        let mut notes = lock(&self.notes);
        if !done.is_finite()
            || notes.progress.is_some_and(|(last, at)| done <= last || at.elapsed() < PROGRESS_INTERVAL)
        {
            return;
        }
        notes.progress = Some((done, Instant::now()));
        drop(notes);
        let message = message.map(|message| self.note(message).into_string());
        listener(Progress { done, total: total.filter(|total| total.is_finite()), message });
    }

    fn note(&self, text: String) -> Redacted {
        self.log_redactor().redact(text).abridge(MAX_NOTE)
    }

    /// Whether the call may go on. A long loop in the host asks this at each turn.
    pub(crate) fn check(&self) -> Result<(), Stop> {
        if self.abandoned.load(Relaxed) || self.cancel.as_ref().is_some_and(Cancel::is_cancelled) {
            return Err(Stop::Cancelled);
        }
        if self.time_left().is_zero() {
            return Err(Stop::Limit(format!("the call ran past its `timeout` of {:?}", self.limits().timeout)));
        }
        lock(&self.notes).stop.clone().map_or(Ok(()), Err)
    }

    /// Nobody waits for the outcome any more.
    pub(crate) fn abandon(&self) {
        self.abandoned.store(true, Relaxed);
    }

    pub(crate) fn deadline(&self) -> Instant {
        let added: Duration = self.added.iter().map(|nanos| Duration::from_nanos(nanos.load(Relaxed))).sum();
        self.started + self.limits().timeout + added
    }

    pub(crate) fn time_left(&self) -> Duration {
        self.deadline().saturating_duration_since(Instant::now())
    }

    /// Runs work that is the host's own, such as compiling, without charging the call for it.
    pub(super) fn off_the_clock<T>(&self, work: impl FnOnce() -> T) -> T {
        let (started, result) = (Instant::now(), work());
        self.added[0].fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    /// Adds a command rule's `timeout` to the call's. Only the longest counts, so a guest cannot earn time for ever.
    pub(crate) fn extend(&self, by: Duration) {
        self.added[1].fetch_max(by.as_nanos() as u64, Relaxed);
    }

    /// Gives the guest a moment, once, to return what a command printed before the deadline killed it.
    pub(crate) fn grace(&self) {
        self.added[2].store(GRACE.as_nanos() as u64, Relaxed);
    }
}

/// Unique among processes that share a log, and in order within one.
fn next_id() -> String {
    static PROCESS: LazyLock<u64> = LazyLock::new(|| RandomState::new().hash_one(std::process::id()));
    static CALLS: AtomicU64 = AtomicU64::new(1);
    format!("{:016x}-{}", *PROCESS, CALLS.fetch_add(1, Relaxed))
}
