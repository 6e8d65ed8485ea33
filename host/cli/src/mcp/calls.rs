//! The calls that have begun and not yet ended, so that a client can cancel one and a drain can wait for all.

use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use rmcp::ErrorData;
use rmcp::model::RequestId;
use toolmoat::Cancel;

use super::lock;

/// How often a drain looks whether the last call has ended.
const DRAIN_POLL: Duration = Duration::from_millis(2);

/// What a client calls one of its requests.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Name {
    /// Tells clients apart over HTTP. Empty on stdio, which has one client.
    pub session: Vec<u8>,
    pub request: RequestId,
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Named(Name),
    Numbered(u64),
}

#[derive(Default)]
struct Table {
    calls: HashMap<Key, Running>,
    numbered: u64,
    closed: bool,
}

struct Running {
    cancel: Cancel,
    withdrawn: bool,
}

#[derive(Default)]
pub struct Calls(Arc<Mutex<Table>>);

impl Calls {
    /// Enters a call. One that has a name can be [withdrawn](Self::withdraw) by it.
    pub fn begin(&self, name: Option<Name>) -> Result<Ticket, ErrorData> {
        let mut table = lock(&self.0);
        if table.closed {
            return Err(ErrorData::internal_error("the server is shutting down and did not start this call", None));
        }
        table.numbered += 1;
        let key = name.map_or(Key::Numbered(table.numbered), Key::Named);
        let Entry::Vacant(place) = table.calls.entry(key.clone()) else {
            return Err(ErrorData::invalid_request("a call with this id is still running; give each its own", None));
        };
        let cancel = Cancel::new();
        place.insert(Running { cancel: cancel.clone(), withdrawn: false });
        Ok(Ticket { table: self.0.clone(), key, cancel })
    }

    /// Cancels a call whose client no longer wants a reply. One that has already ended is ignored.
    pub fn withdraw(&self, name: Name) {
        if let Some(running) = lock(&self.0).calls.get_mut(&Key::Named(name)) {
            running.withdrawn = true;
            running.cancel.cancel();
        }
    }

    /// Refuses every later call.
    pub fn close(&self) {
        lock(&self.0).closed = true;
    }

    pub fn cancel_all(&self) {
        lock(&self.0).calls.values().for_each(|running| running.cancel.cancel());
    }

    pub fn count(&self) -> usize {
        lock(&self.0).calls.len()
    }

    /// Waits until no call is left.
    pub async fn ended(&self) {
        while self.count() > 0 {
            tokio::time::sleep(DRAIN_POLL).await;
        }
    }
}

/// A call's place in the table, given up on drop.
pub struct Ticket {
    table: Arc<Mutex<Table>>,
    key: Key,
    pub cancel: Cancel,
}

impl Ticket {
    /// Frees the call's name, which its client may use again as soon as it has the reply, and keeps its place.
    /// Returns whether the client still wants that reply.
    pub fn settle(&mut self) -> bool {
        let mut table = lock(&self.table);
        let Some(running) = table.calls.remove(&self.key) else { return false };
        let wanted = !running.withdrawn;
        table.numbered += 1;
        self.key = Key::Numbered(table.numbered);
        table.calls.insert(self.key.clone(), running);
        wanted
    }
}

impl Drop for Ticket {
    fn drop(&mut self) {
        lock(&self.table).calls.remove(&self.key);
    }
}
