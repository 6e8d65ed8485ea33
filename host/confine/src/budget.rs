//! The descriptors that the host holds on behalf of commands, which must not use up those that it needs itself.
#![cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a broker"))]

use std::sync::atomic::{AtomicUsize, Ordering::Relaxed};

use rustix::process::{Resource, getrlimit};

static HELD: AtomicUsize = AtomicUsize::new(0);

/// Room for one descriptor, which is given back when this is dropped.
#[derive(Debug)]
pub struct Slot(());

impl Slot {
    pub fn take() -> Option<Self> {
        let most = most();
        HELD.fetch_update(Relaxed, Relaxed, |held| (held < most).then_some(held + 1)).ok().map(|_| Self(()))
    }

    pub fn left() -> usize {
        most().saturating_sub(HELD.load(Relaxed))
    }
}

impl Drop for Slot {
    fn drop(&mut self) {
        HELD.fetch_sub(1, Relaxed);
    }
}

/// Half of what the process may have open.
fn most() -> usize {
    getrlimit(Resource::Nofile).current.map_or(usize::MAX, |limit| limit as usize / 2)
}
