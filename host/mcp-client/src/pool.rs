//! The server processes of one service. A process remembers, so each belongs to one identity under one grant.

use std::collections::HashMap;
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use toolmoat_core::context::Abort;
use toolmoat_core::egress::Egress;
use toolmoat_core::gate::Identity;
use toolmoat_core::outcome::LimitKind;

use crate::process::Process;

/// Over all servers, tenants and conversations.
const MAX_PROCESSES: usize = 64;
/// The pause after the second failure in a row. It doubles with each further one.
const FIRST_BACK_OFF: Duration = Duration::from_millis(250);
const MAX_BACK_OFF: Duration = Duration::from_secs(8);

/// The server processes of a host, its tenants, and the hosts that a reload makes from it.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Entry>>);

/// The entries are in the order of their last use.
struct Entry {
    server: u64,
    identity: Identity,
    /// Holds the secrets that the proxy adds to the process's requests.
    egress: Arc<Egress>,
    slot: Arc<Mutex<Slot>>,
}

/// The place of one process. A call holds its lock.
#[derive(Default)]
pub(crate) struct Slot {
    /// With the server's own name for each tool.
    pub running: Option<(Process, HashMap<String, String>)>,
    /// How many calls in a row have lost the process or failed to start it, and when the last did.
    failures: Option<(u32, Instant)>,
}

impl Slot {
    /// Notes whether the process outlived a call.
    pub fn note(&mut self, survived: bool) {
        let count = self.failures.map_or(1, |(count, _)| count.saturating_add(1));
        self.failures = (!survived).then(|| (count, Instant::now()));
    }

    /// How long to wait before the next start.
    pub fn back_off(&self) -> Duration {
        self.failures.map_or(Duration::ZERO, |(count, at)| back_off(count).saturating_sub(at.elapsed()))
    }
}

fn back_off(failures: u32) -> Duration {
    let doublings = failures.checked_sub(2);
    doublings
        .map_or(Duration::ZERO, |times| FIRST_BACK_OFF.saturating_mul(2_u32.saturating_pow(times)).min(MAX_BACK_OFF))
}

impl Pool {
    /// The slot for a call. If the pool is full, the process that has been idle for longest makes room.
    pub(crate) fn slot(
        &self,
        server: u64,
        identity: Identity,
        egress: &Arc<Egress>,
    ) -> Result<Arc<Mutex<Slot>>, Abort> {
        // Declared first, so that it is stopped after the lock is released.
        let _evicted;
        let mut entries = self.0.lock();
        let same = |it: &Entry| it.server == server && it.identity == identity && it.egress.has_secrets_of(egress);
        let entry = if let Some(index) = entries.iter().position(same) {
            entries.remove(index)
        } else {
            if entries.len() >= MAX_PROCESSES {
                let idle = entries.iter().position(|it| Arc::strong_count(&it.slot) == 1).ok_or_else(|| {
                    let message = format!("{MAX_PROCESSES} server processes are busy; try again shortly");
                    Abort::limit(LimitKind::Resources, message)
                })?;
                _evicted = entries.remove(idle);
            }
            Entry { server, identity, egress: egress.clone(), slot: Arc::default() }
        };
        let slot = entry.slot.clone();
        entries.push(entry);
        Ok(slot)
    }

    /// Stops the processes of a conversation that has ended. One that is in a call stops after it.
    pub fn end_conversation(&self, tenant: Option<&str>, conversation: &str) {
        self.stop(|Entry { identity, .. }| {
            identity.tenant.as_deref() == tenant && identity.conversation.as_deref() == Some(conversation)
        });
    }

    pub(crate) fn end_server(&self, server: u64) {
        self.stop(|entry| entry.server == server);
    }

    fn stop(&self, chosen: impl Fn(&Entry) -> bool) {
        let stopped = Vec::from_iter(self.0.lock().extract_if(.., |entry| chosen(entry)));
        drop(stopped);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_first_restart_is_at_once_and_later_ones_wait_longer() {
        assert_eq!([1, 2, 3, 7, u32::MAX].map(|failures| back_off(failures).as_millis()), [0, 250, 500, 8000, 8000]);
    }
}
