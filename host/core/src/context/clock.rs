//! The deadline of a call, and the time that is added to it.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

/// How long a tool gets to report on a command that its deadline ended.
const GRACE: Duration = Duration::from_secs(1);

/// Measures one call against its `timeout`.
pub struct Clock {
    started: Instant,
    timeout: Duration,
    /// Nanoseconds spent on the host's own work.
    uncharged: AtomicU64,
    /// Nanoseconds in the longest `timeout` of a command rule that the call has used.
    extension: AtomicU64,
    /// Nanoseconds of grace.
    grace: AtomicU64,
}

impl Clock {
    pub(super) fn start(timeout: Duration) -> Self {
        let (uncharged, extension, grace) = Default::default();
        Self { started: Instant::now(), timeout, uncharged, extension, grace }
    }

    /// How long ago the call began.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// How long the call may still run.
    pub fn time_left(&self) -> Duration {
        let added = [&self.uncharged, &self.extension, &self.grace].map(|it| Duration::from_nanos(it.load(Relaxed)));
        (self.timeout + added.iter().sum::<Duration>()).saturating_sub(self.elapsed())
    }

    /// Runs work that is the host's own, such as compiling, without charging the call for it.
    pub fn uncharged<T>(&self, work: impl FnOnce() -> T) -> T {
        let (started, result) = (Instant::now(), work());
        self.uncharged.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    /// Adds a command rule's `timeout` to the call's. Only the longest counts, so a tool cannot earn time for ever.
    pub(crate) fn extend(&self, by: Duration) {
        self.extension.fetch_max(by.as_nanos() as u64, Relaxed);
    }

    /// Gives the tool a moment, once, to return what a command printed before the deadline killed it.
    pub(crate) fn grant_grace(&self) {
        self.grace.store(GRACE.as_nanos() as u64, Relaxed);
    }
}
