//! [`ConversationStore`]: where labels, variables, approvals, tokens and tools' state are kept.

use std::io;

use serde::Serialize;
use serde::de::DeserializeOwned;

/// The `version` of every record.
const VERSION: u64 = 1;
/// How often an update is tried while others keep changing the same record.
const MAX_TRIES: usize = 100;

/// A map from keys to texts that every process of a service shares. Keys hold only `a-z`, `0-9` and `-`.
///
/// Each method runs on a thread that may block. An error fails the read or the action that needed the store.
pub trait ConversationStore: Send + Sync + 'static {
    /// The text under `key`. It must reflect every swap that has returned, in any process.
    fn get(&self, key: &str) -> io::Result<Option<String>>;

    /// Atomically puts `new` under `key` if `old` is there now, and says whether it did. `None` is no entry.
    fn compare_and_swap(&self, key: &str, old: Option<&str>, new: Option<&str>) -> io::Result<bool>;

    /// Every key that starts with `prefix`, in any order.
    fn keys(&self, prefix: &str) -> io::Result<Vec<String>>;
}

#[derive(Serialize)]
struct Versioned<'a, T> {
    version: u64,
    #[serde(flatten)]
    record: &'a T,
}

#[derive(serde::Deserialize)]
struct Version {
    version: u64,
}

pub(super) fn parse<T: DeserializeOwned>(key: &str, text: &str) -> io::Result<T> {
    let damaged = |error| io::Error::other(format!("the record {key} is damaged ({error}); restore it or delete it"));
    match serde_json::from_str(text).map_err(damaged)? {
        Version { version: VERSION } => serde_json::from_str(text).map_err(damaged),
        Version { version } => {
            Err(io::Error::other(format!("the record {key} has version {version}; upgrade toolmoat")))
        }
    }
}

impl dyn ConversationStore {
    pub(super) fn read<T: DeserializeOwned>(&self, key: &str) -> io::Result<Option<T>> {
        self.get(key)?.map(|text| parse(key, &text)).transpose()
    }

    /// Applies `change` to the record under `key` as one step. It may be called again if another process got there first.
    pub(super) fn update<T: Serialize + DeserializeOwned, R>(
        &self,
        key: &str,
        mut change: impl FnMut(&mut Option<T>) -> R,
    ) -> io::Result<R> {
        for _ in 0..MAX_TRIES {
            let old = self.get(key)?;
            let mut record = old.as_deref().map(|text| parse(key, text)).transpose()?;
            let result = change(&mut record);
            let new = record.map(|record| serde_json::to_string(&Versioned { version: VERSION, record: &record }));
            let new = new.transpose()?;
            if new == old || self.compare_and_swap(key, old.as_deref(), new.as_deref())? {
                return Ok(result);
            }
        }
        Err(keeps_changing(key))
    }

    /// Deletes the record under `key`, even if it is damaged, and returns its text.
    pub(super) fn take(&self, key: &str) -> io::Result<Option<String>> {
        for _ in 0..MAX_TRIES {
            let old = self.get(key)?;
            if old.is_none() || self.compare_and_swap(key, old.as_deref(), None)? {
                return Ok(old);
            }
        }
        Err(keeps_changing(key))
    }
}

fn keeps_changing(key: &str) -> io::Error {
    io::Error::other(format!("the record {key} keeps changing; check that the store's compare-and-swap works"))
}
