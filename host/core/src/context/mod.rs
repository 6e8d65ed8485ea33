//! One running call: its limits, its deadline, its cancellation and its redactor. It holds no capability.

mod abort;
mod caller;
mod clock;

use std::any::Any;
use std::pin::pin;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::atomic::{AtomicU64, AtomicUsize};
use std::sync::{Arc, LazyLock, OnceLock, Weak};
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::{Duration, Instant};

pub use abort::{Abort, OverLimit};
pub use caller::{Caller, Cancel, Progress};
pub use clock::Clock;
use parking_lot::Mutex;
use toolmoat_policy::Limits;
use toolmoat_redact::{Redacted, Redactor};

use crate::ambient;
use crate::outcome::LimitKind;

/// How long a waiting call goes without looking whether it was cancelled.
pub const POLL_INTERVAL: Duration = Duration::from_millis(25);
/// Bytes kept of a denial's target or reason, a hint or a progress message.
pub(crate) const MAX_NOTE: usize = 1024;
const MAX_HINTS: usize = 16;
const PROGRESS_INTERVAL: Duration = Duration::from_millis(10);

/// A call's place among those that run, which it gives up while a person thinks.
pub trait RunningSlot: Send + Sync {
    /// Lets another call run in its place.
    fn release(&self);

    /// Waits until the call may run again.
    fn reacquire(&self, context: &CallContext) -> Result<(), Abort>;
}

/// What every part of the host may know of a running call.
pub struct CallContext {
    id: String,
    limits: Limits,
    clock: Clock,
    redactor: Redactor,
    /// Takes the place of `redactor` once the workspace has added its own secrets.
    wider_redactor: OnceLock<Redactor>,
    caller: Caller,
    slot: OnceLock<Weak<dyn RunningSlot>>,
    abandoned: Cancel,
    /// Set when the call must end, in case the tool gets to hear of it as a mere error.
    abort: OnceLock<Abort>,
    /// The first budget that ran out.
    over_limit: OnceLock<OverLimit>,
    /// The last text that was handed to the tool whole, with no credential in it.
    clean_text: Mutex<Option<Redacted>>,
    redactions: AtomicUsize,
    hints: Mutex<Vec<String>>,
    log: Mutex<Vec<String>>,
    last_progress: Mutex<Option<(f64, Instant)>>,
}

impl CallContext {
    /// Starts the clock of a new call.
    pub fn new(limits: Limits, redactor: Redactor, caller: Caller) -> Arc<Self> {
        Arc::new(Self {
            id: next_id(),
            clock: Clock::start(limits.timeout),
            limits,
            redactor,
            wider_redactor: OnceLock::new(),
            caller,
            slot: OnceLock::new(),
            abandoned: Cancel::new(),
            abort: OnceLock::new(),
            over_limit: OnceLock::new(),
            clean_text: Mutex::default(),
            redactions: AtomicUsize::new(0),
            hints: Mutex::default(),
            log: Mutex::default(),
            last_progress: Mutex::default(),
        })
    }

    /// The `call_id` of its audit records.
    pub fn id(&self) -> &str {
        &self.id
    }

    /// What the caller gave for the embedder's own functions.
    pub fn data(&self) -> Option<&Arc<dyn Any + Send + Sync>> {
        self.caller.data.as_ref()
    }

    /// The caller of a call that takes this one's place. Abandoning this one cancels that too.
    pub fn caller_of_successor(&self) -> Caller {
        Caller { dropped: Some(self.abandoned.clone()), ..self.caller.clone() }
    }

    /// What the call may spend.
    pub fn limits(&self) -> &Limits {
        &self.limits
    }

    /// The call's deadline.
    pub fn clock(&self) -> &Clock {
        &self.clock
    }

    /// Finds the credentials that must not leave this call.
    pub fn redactor(&self) -> &Redactor {
        self.wider_redactor.get().unwrap_or(&self.redactor)
    }

    /// Also keeps the declared secrets of `other` in this call. Only the first use has an effect.
    pub fn mask_secrets_of(&self, other: &Redactor) {
        self.wider_redactor.get_or_init(|| self.redactor.with_secrets_of(other));
    }

    /// Redacts text on its way to the tool or the caller, and counts what was found.
    pub fn redact(&self, text: impl Into<String>) -> Redacted {
        let text = text.into();
        if let Some(clean) = self.clean_text.lock().take_if(|clean| clean.as_str() == text) {
            return clean;
        }
        let redacted = self.redactor().redact(text);
        self.count_redactions(redacted.count());
        redacted
    }

    /// Masks a whole file for the tool. If it is clean and the tool returns the same bytes, they need no second scan.
    pub(crate) fn redact_file(&self, text: String) -> Redacted {
        let redacted = self.redactor().redact(text);
        *self.clean_text.lock() = (redacted.count() == 0).then(|| redacted.clone());
        redacted
    }

    /// Redacts and shortens a target, a reason or a hint, in which a credential is often part of a URL or a form.
    pub(crate) fn redact_note(&self, text: String) -> Redacted {
        self.redactor().through_escapes().redact(text).abridge(MAX_NOTE)
    }

    /// Adds to the number of credentials that were masked.
    pub fn count_redactions(&self, count: usize) {
        self.redactions.fetch_add(count, Relaxed);
    }

    pub(crate) fn redactions(&self) -> usize {
        self.redactions.load(Relaxed)
    }

    /// Whether the call may go on. A long loop in the host asks this each time round.
    pub fn check(&self) -> Result<(), Abort> {
        let Caller { cancel, dropped, .. } = &self.caller;
        if self.abandoned.is_cancelled() || cancel.iter().chain(dropped).any(Cancel::is_cancelled) {
            return Err(Abort::Cancelled);
        }
        if self.clock.time_left().is_zero() {
            let message = format!("the call ran past its `timeout` of {:?}", self.limits.timeout);
            return Err(Abort::limit(LimitKind::Timeout, message));
        }
        self.aborted().cloned().map_or(Ok(()), Err)
    }

    /// Makes `abort` the way in which the call ends, whatever the tool does next. An earlier one stands.
    pub fn abort(&self, abort: Abort) -> Abort {
        self.abort.get_or_init(|| abort).clone()
    }

    pub(crate) fn aborted(&self) -> Option<&Abort> {
        self.abort.get()
    }

    /// Cancels the call, because nobody waits for its outcome any more.
    pub fn abandon(&self) {
        self.abandoned.cancel();
    }

    /// Tells the call which slot it runs in.
    pub fn runs_in(&self, slot: Weak<dyn RunningSlot>) {
        _ = self.slot.set(slot);
    }

    /// Waits for a person or for a server's process, with the clock stopped and the call's slot given up.
    pub fn suspended<T>(&self, wait: impl FnOnce() -> T) -> Result<T, Abort> {
        let slot = || self.slot.get().and_then(Weak::upgrade);
        self.clock.stop();
        slot().inspect(|slot| slot.release());
        let answer = wait();
        if self.clock.resume() {
            slot().map_or(Ok(()), |slot| slot.reacquire(self))?;
        }
        Ok(answer)
    }

    /// Holds a running tool still while the clock is stopped, so that it cannot compute on time that is not counted.
    pub fn wait_while_suspended(&self) -> Result<(), Abort> {
        while self.clock.is_stopped() {
            self.check()?;
            thread::sleep(POLL_INTERVAL);
        }
        self.check()
    }

    /// Notes that a budget ran out. If the tool then fails, the call's status is `limit` and this is its text.
    pub fn note_limit(&self, kind: LimitKind, message: impl Into<String>) {
        self.over_limit.get_or_init(|| OverLimit::new(kind, self.redact_note(message.into()).into_string()));
    }

    /// The first budget that ran out.
    pub fn over_limit(&self) -> Option<&OverLimit> {
        self.over_limit.get()
    }

    /// Tells the operator, and not the model, what to change.
    pub fn hint(&self, hint: impl Into<String>) {
        let hint = self.redact_note(hint.into()).into_string();
        let mut hints = self.hints.lock();
        if hints.len() < MAX_HINTS && !hints.contains(&hint) {
            hints.push(hint);
        }
    }

    /// The hints so far, which are then forgotten.
    pub fn take_hints(&self) -> Vec<String> {
        std::mem::take(&mut self.hints.lock())
    }

    /// Keeps the redacted lines that the tool logged or printed, for the operator.
    pub fn keep_log(&self, lines: Vec<String>) {
        *self.log.lock() = lines;
    }

    /// The lines that were kept, which are then forgotten.
    pub fn take_log(&self) -> Vec<String> {
        std::mem::take(&mut self.log.lock())
    }

    /// Tells the caller how far the call has come, unless it has come no further or has only just said so.
    pub fn progress(&self, done: f64, total: Option<f64>, message: Option<String>) {
        let Some(listener) = &self.caller.on_progress else { return };
        let mut last = self.last_progress.lock();
        if !done.is_finite() || last.is_some_and(|(before, at)| done <= before || at.elapsed() < PROGRESS_INTERVAL) {
            return;
        }
        *last = Some((done, Instant::now()));
        drop(last);
        let message = message.map(|message| self.redact_note(message).into_string());
        listener(Progress { done, total: total.filter(|total| total.is_finite()), message });
    }

    /// Polls `work` on this thread until it is done, or until the call ends and drops it where it waits.
    ///
    /// A tool runs this way so that a file operation costs no hand-off to another thread.
    pub fn block_on<T>(&self, work: impl Future<Output = T>) -> Result<T, Abort> {
        // No host is built unless the runtime started.
        let _sockets_and_timers = ambient::background().map(|runtime| runtime.enter());
        let waker = Waker::from(Arc::new(Unpark(thread::current())));
        // The caller may be a task whose budget would never be refilled.
        let mut work = pin!(tokio::task::coop::unconstrained(work));
        loop {
            self.check()?;
            if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
                return Ok(result);
            }
            thread::park_timeout(self.clock.time_left().min(POLL_INTERVAL));
        }
    }
}

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// A call id: unique among processes that share a log, and in order within one.
fn next_id() -> String {
    static PROCESS: LazyLock<u64> = LazyLock::new(ambient::unique_number);
    static CALLS: AtomicU64 = AtomicU64::new(1);
    format!("{:016x}-{}", *PROCESS, CALLS.fetch_add(1, Relaxed))
}
