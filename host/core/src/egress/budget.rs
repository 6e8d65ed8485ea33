//! How many requests there may be: in one call, at one time, and in the resolver.

use std::sync::Arc;
use std::sync::atomic::{AtomicU64, Ordering};

use tokio::sync::{OwnedSemaphorePermit, Semaphore};

/// Requests that one call may have under way. Each holds a connection and a decoder.
pub(super) const MAX_OPEN: u64 = 32;

/// Look-ups under way for one tenant and table. Each holds a thread, even once its call has given up on it.
const MAX_LOOK_UPS: usize = 32;

/// What one call is using.
#[derive(Default)]
pub(super) struct Usage {
    pub(super) sent: AtomicU64,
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

/// Bounds the name look-ups that one tenant has under way for one table.
pub struct LookUps(Arc<Semaphore>);

impl Default for LookUps {
    fn default() -> Self {
        Self(Arc::new(Semaphore::new(MAX_LOOK_UPS)))
    }
}

impl LookUps {
    /// Waits until another look-up may start. Dropping the permit ends it.
    pub(super) async fn start(&self) -> Option<OwnedSemaphorePermit> {
        self.0.clone().acquire_owned().await.ok()
    }
}
