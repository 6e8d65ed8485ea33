//! How many requests there may be: in one call, at one time, in the resolver, and under one rule's `rate`.

use std::collections::{BTreeMap, VecDeque};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};
use toolmoat_policy::http::Rate;

use crate::call::lock;

/// Requests that one call may have under way. Each holds a connection and a decoder.
pub(super) const MAX_OPEN: u64 = 32;

/// Look-ups under way for one tenant and table. Each holds a thread, even once its call has given up on it.
const MAX_LOOK_UPS: usize = 32;

/// What one call is using.
#[derive(Default)]
pub(super) struct Usage {
    pub(super) sent: u64,
    pub(super) open: Gauge,
    /// Bytes of request bodies that the host is holding.
    pub(super) held: Gauge,
}

/// The sum of the shares that are alive.
#[derive(Clone, Default)]
pub(super) struct Gauge(Arc<AtomicU64>);

/// A part of a [`Gauge`], given back when dropped.
pub(super) struct Share {
    gauge: Gauge,
    amount: u64,
}

impl Gauge {
    pub(super) fn share(&self) -> Share {
        Share { gauge: self.clone(), amount: 0 }
    }
}

impl Share {
    /// Grows by `amount`, and returns the sum of all shares.
    pub(super) fn grow(&mut self, amount: u64) -> u64 {
        self.amount += amount;
        self.gauge.0.fetch_add(amount, Ordering::Relaxed) + amount
    }
}

impl Drop for Share {
    fn drop(&mut self) {
        self.gauge.0.fetch_sub(self.amount, Ordering::Relaxed);
    }
}

/// The turns in which names are looked up.
pub(super) struct LookUps(Arc<Semaphore>);

impl Default for LookUps {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_LOOK_UPS)))
    }
}

impl LookUps {
    /// Waits for a turn, which lasts until it is dropped.
    pub(super) async fn turn(&self) -> Option<OwnedSemaphorePermit> {
        self.0.clone().acquire_owned().await.ok()
    }
}

/// When each rule that has a `rate` was last used, by the rule's index.
#[derive(Default)]
pub(super) struct Rates(Mutex<BTreeMap<usize, VecDeque<Instant>>>);

impl Rates {
    /// Counts one request, or says how long it is until there is room for one.
    pub(super) fn take(&self, rule: usize, rate: Rate, now: Instant) -> Result<(), Duration> {
        let mut rules = lock(&self.0);
        let times = rules.entry(rule).or_default();
        let age = |time: &Instant| now.saturating_duration_since(*time);
        while times.pop_front_if(|time| age(time) >= rate.per).is_some() {}
        match times.front() {
            Some(oldest) if times.len() >= rate.count as usize => Err(rate.per - age(oldest)),
            _ => {
                times.push_back(now);
                Ok(())
            }
        }
    }
}
