//! [`Sessions`]: the jobs and kept outputs of each conversation, and the loopback that its commands share.
//!
//! They are kept apart for each `[tools.NAME]` table too, since another table's tool may have a narrower view.

use std::sync::Arc;

use parking_lot::{Condvar, Mutex};
use toolmoat_confine::Loopback;
use toolmoat_policy::flow::Labels;
use toolmoat_redact::Stream;

use super::lines::Lines;
use crate::ambient;
use crate::context::CallContext;
use crate::gate::Gate;
use crate::shared_by_key::SharedByKey;

/// Jobs that run at once in one conversation's table.
const MAX_OWN_JOBS: usize = 8;
/// Jobs that run at once in the whole service.
const MAX_JOBS: usize = 64;
/// Outputs of ended commands that are kept for one conversation's table.
const MAX_OWN_OUTPUTS: usize = 16;
/// Outputs of ended commands that are kept in the whole service.
const MAX_OUTPUTS: usize = 1024;
/// Bytes in all of those.
const MAX_BYTES: usize = 64 << 20;

/// A conversation's key, and a table's name.
type Key = (String, String);

#[derive(Default)]
pub(super) struct Sessions {
    /// The oldest come first.
    entries: Mutex<Vec<(Key, Arc<Entry>)>>,
    loopbacks: SharedByKey<Key, Loopback>,
}

/// The output of one command, and the means to end it.
pub(super) struct Entry {
    pub(super) id: String,
    /// Those of all that the command could read.
    pub(super) labels: Labels,
    /// Abandoning it ends the job. `None` for a command that was no job.
    pub(super) job: Option<Arc<CallContext>>,
    pub(super) kept: Mutex<Kept>,
    pub(super) ended: Condvar,
}

#[derive(Default)]
pub(super) struct Kept {
    pub(super) lines: Lines,
    /// Holds back the latest of what a running job printed.
    pub(super) redactor: Option<Stream>,
    pub(super) exit_code: Option<i32>,
}

impl Entry {
    pub(super) fn new(labels: Labels, job: Option<Arc<CallContext>>, kept: Kept) -> Arc<Self> {
        // An id is looked up in its own conversation only, so it need not be a secret.
        let id = format!("{:012x}", ambient::unique_number() >> 16);
        Arc::new(Self { id, labels, job, kept: Mutex::new(kept), ended: Condvar::new() })
    }

    fn is_running(&self) -> bool {
        self.kept.lock().exit_code.is_none()
    }

    pub(super) fn abandon(&self) {
        self.job.iter().for_each(|context| context.abandon());
    }
}

fn key_of(gate: &Gate) -> Key {
    (gate.conversation().key().to_owned(), gate.config().name.clone())
}

impl Sessions {
    /// The loopback of the call's conversation, which lasts for as long as any of its commands holds it.
    pub(super) fn loopback(&self, gate: &Gate) -> Arc<Loopback> {
        self.loopbacks.get(key_of(gate), Loopback::default)
    }

    /// Keeps `entry`, and forgets the oldest outputs that there is no more room for. It fails for a job
    /// that would be past a limit on running jobs.
    pub(super) fn add(&self, gate: &Gate, entry: &Arc<Entry>) -> Result<(), String> {
        let (key, entries) = (key_of(gate), &mut *self.entries.lock());
        let running = || entries.iter().filter(|(_, other)| other.is_running());
        if entry.is_running() && running().filter(|(other, _)| *other == key).count() >= MAX_OWN_JOBS {
            return Err(format!("a conversation may run {MAX_OWN_JOBS} jobs at once; stop one first"));
        } else if entry.is_running() && running().count() >= MAX_JOBS {
            return Err(format!("the host is running {MAX_JOBS} jobs; try again later"));
        }
        entries.push((key.clone(), entry.clone()));
        let (mut own, mut all, mut bytes) = (0, 0, 0);
        entries.reverse();
        entries.retain(|(other, entry)| {
            let kept = entry.kept.lock();
            if kept.exit_code.is_none() {
                return true;
            }
            own += usize::from(*other == key);
            all += 1;
            bytes += kept.lines.size();
            (*other != key || own <= MAX_OWN_OUTPUTS) && all <= MAX_OUTPUTS && bytes <= MAX_BYTES
        });
        entries.reverse();
        Ok(())
    }

    pub(super) fn find(&self, gate: &Gate, id: &str) -> Option<Arc<Entry>> {
        let key = key_of(gate);
        self.entries
            .lock()
            .iter()
            .find(|(other, entry)| entry.id == id && *other == key)
            .map(|(_, entry)| entry.clone())
    }

    /// Ends the jobs of the conversation with this key, and forgets its outputs.
    pub(super) fn end(&self, conversation: &str) {
        self.entries.lock().extract_if(.., |((key, _), _)| key == conversation).for_each(|(_, entry)| entry.abandon());
    }
}

impl Drop for Sessions {
    fn drop(&mut self) {
        self.entries.get_mut().iter().for_each(|(_, entry)| entry.abandon());
    }
}
