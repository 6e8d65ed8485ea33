//! The server processes of one service. A process keeps what it has seen, so each belongs
//! to one identity under one grant.

use std::cmp::Reverse;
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
/// Calls that wait for one process.
const MAX_WAITING: usize = 64;
/// The pause after the second failure in a row. It doubles with each further one.
const FIRST_BACK_OFF: Duration = Duration::from_millis(250);
const MAX_BACK_OFF: Duration = Duration::from_secs(8);

/// The server processes of a host, its tenants, and the hosts that a reload makes from it.
#[derive(Default)]
pub struct Pool(Mutex<Vec<Entry>>);

/// One process and whose it is. The pool keeps them in the order of their last use.
struct Entry {
    server: u64,
    identity: Identity,
    /// Holds the secrets that the proxy adds to the process's requests.
    egress: Arc<Egress>,
    slot: Arc<Mutex<Slot>>,
}

impl Entry {
    /// How many calls run in its process or wait for it.
    fn calls(&self) -> usize {
        Arc::strong_count(&self.slot) - 1
    }
}

/// The process that has been idle longest, of the tenant that has the most. So one tenant cannot evict all the others.
fn to_evict(entries: &[Entry]) -> Option<usize> {
    let share = |entry: &Entry| entries.iter().filter(|it| it.identity.tenant == entry.identity.tenant).count();
    let idle = entries.iter().enumerate().filter(|(_, entry)| entry.calls() == 0);
    idle.min_by_key(|(_, entry)| Reverse(share(entry))).map(|(index, _)| index)
}

fn busy(cause: String) -> Abort {
    Abort::limit(LimitKind::Busy, cause + "; try again shortly")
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
    /// The slot for a call. A tenant that comes with another policy or other secrets loses the processes that it had.
    /// The secrets of a token replace nobody's.
    pub(crate) fn slot(
        &self,
        server: u64,
        identity: Identity,
        egress: &Arc<Egress>,
    ) -> Result<Arc<Mutex<Slot>>, Abort> {
        // Declared first, so that they are stopped after the lock is released.
        let mut evicted = Vec::new();
        let mut entries = self.0.lock();
        let same = |it: &Entry| it.server == server && it.identity == identity && it.egress.has_secrets_of(egress);
        let entry = match entries.iter().position(same) {
            Some(index) if entries[index].calls() > MAX_WAITING => {
                return Err(busy(format!("{MAX_WAITING} calls wait for this server")));
            }
            Some(index) => entries.remove(index),
            None => {
                evicted.extend(entries.extract_if(.., |it| {
                    let shares_policy = it.identity.shares_policy_with(&identity).filter(|_| it.server == server);
                    let has_new_secrets =
                        !identity.is_issued && !it.identity.is_issued && !it.egress.has_secrets_of(egress);
                    shares_policy.is_some_and(|shares| !shares || has_new_secrets)
                }));
                if entries.len() >= MAX_PROCESSES {
                    let idle =
                        to_evict(&entries).ok_or_else(|| busy(format!("{MAX_PROCESSES} server processes are busy")))?;
                    evicted.push(entries.remove(idle));
                }
                Entry { server, identity, egress: egress.clone(), slot: Arc::default() }
            }
        };
        let slot = entry.slot.clone();
        entries.push(entry);
        Ok(slot)
    }

    /// Stops the processes of a tenant, or of the host itself. One that is in a call stops after it.
    pub fn end_tenant(&self, tenant: Option<&str>) {
        self.stop(|entry| entry.identity.tenant.as_deref() == tenant);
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
