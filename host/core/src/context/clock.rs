//! The deadline of a call, and the time that is added to it.

use std::sync::atomic::Ordering::{Relaxed, SeqCst};
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use parking_lot::Mutex;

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
    /// How many waits have stopped it, and when the first of them began.
    stops: Mutex<Option<(usize, Instant)>>,
    /// Whether `stops` holds any, for a look that takes no lock.
    stopped: AtomicBool,
}

impl Clock {
    pub(super) fn start(timeout: Duration) -> Self {
        let (uncharged, extension, grace, stops, stopped) = Default::default();
        Self { started: Instant::now(), timeout, uncharged, extension, grace, stops, stopped }
    }

    /// How long ago the call began.
    pub fn elapsed(&self) -> Duration {
        self.started.elapsed()
    }

    /// How long ago the call began, less the time that the host took for itself or waited for a person.
    pub fn counted(&self) -> Duration {
        let stops = self.is_stopped().then(|| self.stops.lock());
        let stopped_for = stops.as_deref().copied().flatten().map_or(Duration::ZERO, |(_, since)| since.elapsed());
        self.elapsed().saturating_sub(stopped_for + Duration::from_nanos(self.uncharged.load(SeqCst)))
    }

    /// How long the call may still run.
    pub fn time_left(&self) -> Duration {
        let added = [&self.extension, &self.grace].map(|it| Duration::from_nanos(it.load(Relaxed)));
        (self.timeout + added.iter().sum::<Duration>()).saturating_sub(self.counted())
    }

    /// Runs work that is the host's own, such as compiling, without charging the call for it.
    pub fn uncharged<T>(&self, work: impl FnOnce() -> T) -> T {
        let (started, result) = (Instant::now(), work());
        self.uncharged.fetch_add(started.elapsed().as_nanos() as u64, Relaxed);
        result
    }

    /// Whether a person is being asked about something that the call wants to do.
    pub fn is_stopped(&self) -> bool {
        self.stopped.load(SeqCst)
    }

    /// Stops the clock until [`resume`](Self::resume) has been called as often.
    pub(super) fn stop(&self) {
        self.stops.lock().get_or_insert((0, Instant::now())).0 += 1;
        self.stopped.store(true, SeqCst);
    }

    /// Ends one stop, and says whether the clock runs again.
    pub(super) fn resume(&self) -> bool {
        let mut stops = self.stops.lock();
        match stops.take() {
            Some((count @ 2.., since)) => *stops = Some((count - 1, since)),
            last => {
                self.uncharged.fetch_add(last.map_or(0, |(_, since)| since.elapsed().as_nanos() as u64), SeqCst);
                self.stopped.store(false, SeqCst);
            }
        }
        stops.is_none()
    }

    /// Adds a command rule's `timeout` to the call's. Only the longest counts, so a tool cannot earn time for ever.
    pub fn extend(&self, by: Duration) {
        self.extension.fetch_max(by.as_nanos() as u64, Relaxed);
    }

    /// Gives the tool a moment, once, to return what a command printed before the deadline killed it.
    pub(crate) fn grant_grace(&self) {
        self.grace.store(GRACE.as_nanos() as u64, Relaxed);
    }
}
