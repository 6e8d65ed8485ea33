//! What the unit tests share: a policy in a temporary workspace, and an audit log in memory.

use std::io;
use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use parking_lot::Mutex;
use serde_json::Value;
use tempfile::TempDir;
use toolmoat_redact::Redactor;

use crate::audit::{AuditSink, AuditTarget, Sink};
use crate::context::Caller;
use crate::conversation::{Conversation, Desk, LocalStore};
use crate::gate::{Gate, Principal};
use crate::policy::LoadedPolicy;

/// Keeps records until it is broken.
#[derive(Default)]
pub(crate) struct MemoryLog {
    records: Mutex<Vec<Value>>,
    pub(crate) broken: AtomicBool,
}

impl AuditSink for MemoryLog {
    fn write(&self, record: &str) -> io::Result<()> {
        if self.broken.load(Relaxed) {
            return Err(io::ErrorKind::StorageFull.into());
        }
        self.records.lock().push(record.parse()?);
        Ok(())
    }
}

pub(crate) struct Fixture {
    pub(crate) dir: TempDir,
    pub(crate) policy: LoadedPolicy,
    pub(crate) log: Arc<MemoryLog>,
}

impl Fixture {
    /// `table` is the body of the policy's one tool table, and whatever follows it.
    pub(crate) fn new(table: &str) -> Self {
        let dir = TempDir::new().unwrap();
        let text = format!("version = 1\n[tools.test]\ncomponent = 'builtin:files'\n{table}");
        Self { policy: LoadedPolicy::from_toml(&text, dir.path()).unwrap(), dir, log: Arc::default() }
    }

    /// Begins a call.
    pub(crate) fn gate(&self) -> Arc<Gate> {
        let audit = AuditTarget::Sink(Sink::blocking(self.log.clone()), None);
        let principal = Principal::new(None, &self.policy, self.dir.path(), Redactor::builtin(), audit);
        let store = LocalStore::new(Some(self.dir.path().join(".state")));
        let conversation = Conversation::default_of(&Desk::in_store(Arc::new(store)).into(), None);
        Gate::new(&principal.into(), &conversation.into(), &self.policy.rules.tools[0], "test", Caller::default(), None)
    }

    /// Each record's event and target.
    pub(crate) fn records(&self) -> Vec<String> {
        let line = |record: &Value| ["event", "target"].map(|key| record[key].as_str().unwrap_or_default()).join(" ");
        self.log.records.lock().iter().map(line).collect()
    }
}
