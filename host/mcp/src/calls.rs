//! The calls that have begun and not yet ended, so that a client can cancel one and a drain can wait for all.

use std::collections::hash_map::Entry;
use std::collections::{HashMap, HashSet};
use std::sync::Arc;
use std::time::Duration;

use http::HeaderMap;
use parking_lot::Mutex;
use rmcp::ErrorData;
use rmcp::model::RequestId;
use tokio_util::sync::CancellationToken;

/// The HTTP header that tells clients apart.
pub const SESSION_HEADER: &str = "mcp-session-id";
/// How often a drain looks whether the last call has ended.
const DRAIN_POLL: Duration = Duration::from_millis(2);

/// Identifies a request among those of all clients.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct RequestName {
    pub session: Session,
    pub request: RequestId,
}

/// Tells clients apart over HTTP. Stdio has one client, whose session is the default.
#[derive(Clone, Default, PartialEq, Eq, Hash)]
pub struct Session {
    /// That of the client's token. A client chooses its session id, so the id alone could name another's requests.
    pub conversation: Option<Arc<str>>,
    pub id: Vec<u8>,
}

/// The session id that an HTTP request carries.
pub fn session(headers: &HeaderMap) -> Option<Vec<u8>> {
    headers.get(SESSION_HEADER).filter(|id| !id.is_empty()).map(|id| id.as_bytes().to_vec())
}

pub fn id_in_use() -> ErrorData {
    ErrorData::invalid_request("a request with this id is still running; give each its own", None)
}

#[derive(Clone, PartialEq, Eq, Hash)]
enum Key {
    Named(RequestName),
    Numbered(u64),
}

#[derive(Default)]
struct Table {
    calls: HashMap<Key, Running>,
    numbered: u64,
    closed: bool,
}

struct Running {
    conversation: Option<Arc<str>>,
    cancel: CancellationToken,
    withdrawn: bool,
}

#[derive(Default)]
pub struct Calls(Arc<Mutex<Table>>);

impl Calls {
    /// Enters a call. One that has a name can be [withdrawn](Self::withdraw) by it.
    pub fn begin(&self, name: Option<RequestName>) -> Result<CallEntry, ErrorData> {
        self.begin_in(None, name)
    }

    /// Likewise, for a call of the conversation that a token stands for.
    pub fn begin_in(&self, conversation: Option<Arc<str>>, name: Option<RequestName>) -> Result<CallEntry, ErrorData> {
        let mut table = self.0.lock();
        if table.closed {
            return Err(ErrorData::internal_error("the server is shutting down and did not start this call", None));
        }
        table.numbered += 1;
        let key = name.map_or(Key::Numbered(table.numbered), Key::Named);
        let Entry::Vacant(vacant) = table.calls.entry(key.clone()) else {
            return Err(id_in_use());
        };
        let cancel = CancellationToken::new();
        vacant.insert(Running { conversation, cancel: cancel.clone(), withdrawn: false });
        Ok(CallEntry { table: self.0.clone(), key, cancel })
    }

    /// Cancels a call whose client no longer wants a reply. One that has already ended is ignored.
    pub fn withdraw(&self, name: RequestName) {
        if let Some(running) = self.0.lock().calls.get_mut(&Key::Named(name)) {
            running.withdrawn = true;
            running.cancel.cancel();
        }
    }

    /// Refuses every later call.
    pub fn close(&self) {
        self.0.lock().closed = true;
    }

    pub fn cancel_all(&self) {
        self.0.lock().calls.values().for_each(|running| running.cancel.cancel());
    }

    pub fn cancel_conversation(&self, id: &str) {
        let table = self.0.lock();
        table.calls.values().filter(|it| it.conversation.as_deref() == Some(id)).for_each(|it| it.cancel.cancel());
    }

    /// The conversations of tokens that have a call here.
    pub fn conversations(&self) -> HashSet<Arc<str>> {
        self.0.lock().calls.values().filter_map(|running| running.conversation.clone()).collect()
    }

    pub fn count(&self) -> usize {
        self.0.lock().calls.len()
    }

    /// Waits until no call is left.
    pub async fn ended(&self) {
        while self.count() > 0 {
            tokio::time::sleep(DRAIN_POLL).await;
        }
    }
}

/// A call's entry in the table. Dropping it removes the entry.
pub struct CallEntry {
    table: Arc<Mutex<Table>>,
    key: Key,
    pub cancel: CancellationToken,
}

impl CallEntry {
    /// Whether the client has cancelled the call, and so wants no reply.
    pub fn is_withdrawn(&self) -> bool {
        self.table.lock().calls.get(&self.key).is_some_and(|running| running.withdrawn)
    }
}

impl Drop for CallEntry {
    fn drop(&mut self) {
        self.table.lock().calls.remove(&self.key);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn name(session: &str, request: i64) -> RequestName {
        RequestName { session: Session { conversation: None, id: session.into() }, request: RequestId::Number(request) }
    }

    #[test]
    fn a_name_is_taken_until_its_call_ends() {
        let calls = Calls::default();
        let first = calls.begin(Some(name("a", 1))).unwrap();
        assert!(calls.begin(Some(name("a", 1))).is_err());
        let others = [Some(name("a", 2)), Some(name("b", 1)), None, None].map(|name| calls.begin(name).unwrap());
        assert_eq!(calls.count(), 5);
        drop((first, others));
        assert_eq!(calls.count(), 0);
        assert!(calls.begin(Some(name("a", 1))).is_ok());
    }

    #[test]
    fn a_client_withdraws_only_its_own_call() {
        let calls = Calls::default();
        let entries = ["a", "b"].map(|session| calls.begin(Some(name(session, 1))).unwrap());
        calls.withdraw(name("a", 1));
        assert_eq!(entries.each_ref().map(CallEntry::is_withdrawn), [true, false]);
    }

    #[test]
    fn closing_refuses_new_calls_and_keeps_the_running_ones() {
        let calls = Calls::default();
        let running = calls.begin(None).unwrap();
        calls.close();
        calls.cancel_all();
        assert!(calls.begin(None).is_err());
        assert_eq!((calls.count(), running.is_withdrawn()), (1, false));
    }
}
