//! The state capability: a component gains a few values that last between calls, one set for each tenant and table.
//!
//! - The state as a whole carries the labels of every conversation that has changed it. A writer can tell as much by a
//!   key that it deletes or leaves alone as by a value, so nothing but the operator's clearing takes a label away.
//! - Whatever a tool learns from the state, even that it is full, passes the gate with those labels first.
//! - A change passes the gate, and is then one compare-and-swap in the store of conversations.

use std::sync::Arc;

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use sha2::{Digest, Sha256};
use toolmoat_policy::data::{self, Permit, Request};
use toolmoat_policy::flow::Labels;
use toolmoat_policy::format_size;

use crate::context::Abort;
use crate::conversation::StateRecord;
use crate::gate::{Action, Gate, Refused};
use crate::outcome::LimitKind;

/// Bytes in a key.
pub const MAX_KEY: usize = 256;

/// Why an operation on the state did not happen.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "the message of each case describes it")]
pub enum StateError {
    #[error(transparent)]
    Refused(#[from] Refused),
    #[error("{0}")]
    Full(String),
    #[error("a key must have 1 to {MAX_KEY} bytes, and no control character")]
    Key,
    #[error("the value is not a decimal number, or the sum does not fit in 64 bits")]
    NotANumber,
}

impl From<Abort> for StateError {
    fn from(abort: Abort) -> Self {
        Self::Refused(abort.into())
    }
}

type Result<T> = std::result::Result<T, StateError>;

/// Stands for what a key held when it was read. It is small, because a tool can keep thousands.
#[derive(Clone, Copy, PartialEq)]
pub struct Version(Option<[u8; 32]>);

impl Version {
    /// The version of a key that holds `value`.
    pub fn of(value: Option<&[u8]>) -> Self {
        Self(value.map(|value| Sha256::digest(value).into()))
    }
}

/// The state of one call's tenant and table.
pub struct State {
    gate: Arc<Gate>,
    permit: Permit,
}

impl State {
    /// The state, or the denial of a table that is not granted any.
    pub fn open(gate: &Arc<Gate>) -> std::result::Result<Self, Refused> {
        let permit = data::decide(&gate.config().data, Request::State).map_err(|denial| gate.deny(denial))?;
        Ok(Self { gate: gate.clone(), permit })
    }

    /// The value under `key`.
    pub fn get(&self, key: &str) -> Result<Option<Vec<u8>>> {
        check_key(key)?;
        self.value(&self.load()?, key)
    }

    /// Every key, in order.
    pub fn keys(&self) -> Result<Vec<String>> {
        let record = self.load()?;
        self.pass_read(&record)?;
        Ok(record.values.into_keys().collect())
    }

    /// Puts `value` under `key`, or with None deletes the key.
    pub fn set(&self, key: &str, value: Option<&[u8]>) -> Result<()> {
        self.update(key, |record| self.put(record, key, value).map(Some)).map(drop)
    }

    /// Puts `value` under `key` if that still has the version `expected`, and says whether it did.
    pub fn swap(&self, key: &str, expected: Version, value: &[u8]) -> Result<bool> {
        let swapped = self.update(key, |record| {
            let is_unchanged = Version::of(self.value(record, key)?.as_deref()) == expected;
            is_unchanged.then(|| self.put(record, key, Some(value))).transpose()
        })?;
        Ok(swapped.is_some())
    }

    /// Adds `delta` to the decimal number under `key`, or to zero, and returns the sum.
    pub fn increment(&self, key: &str, delta: i64) -> Result<i64> {
        let sum = self.update(key, |record| {
            let parse = |value: Vec<u8>| String::from_utf8(value).ok()?.parse::<i64>().ok();
            let sum = self.value(record, key)?.map_or(Some(0), parse).and_then(|old| old.checked_add(delta));
            sum.map(|sum| self.put(record, key, Some(sum.to_string().as_bytes())).map(|()| sum)).transpose()
        })?;
        sum.ok_or(StateError::NotANumber)
    }

    /// Applies `change` as one step, unless it returns None. It is tried again until the deadline while others interfere.
    fn update<T>(&self, key: &str, change: impl Fn(&mut StateRecord) -> Result<Option<T>>) -> Result<Option<T>> {
        check_key(key)?;
        let (gate, mut is_logged) = (&self.gate, false);
        loop {
            let mut record = self.load()?;
            let Some(result) = change(&mut record)? else { return Ok(None) };
            record.labels = labels(&record).union(gate.labels_of_writer()?).iter().collect();
            if !std::mem::replace(&mut is_logged, true) {
                gate.pass(Action::Keep(&self.permit, key))?;
            }
            if gate.stored(gate.conversation().swap_state(&gate.config().name, &record))? {
                return Ok(Some(result));
            }
        }
    }

    fn load(&self) -> Result<StateRecord> {
        self.gate.context().check()?;
        Ok(self.gate.stored(self.gate.conversation().read_state(&self.gate.config().name))?)
    }

    fn pass_read(&self, record: &StateRecord) -> Result<()> {
        Ok(self.gate.pass(Action::ReadState { table: &self.gate.config().name, labels: labels(record) })?)
    }

    fn value(&self, record: &StateRecord, key: &str) -> Result<Option<Vec<u8>>> {
        self.pass_read(record)?;
        let decoded = record.values.get(key).map(|value| BASE64_STANDARD.decode(value)).transpose();
        let damaged = |_| std::io::Error::other("a value in the state is damaged; run `toolmoat state clear`");
        Ok(self.gate.stored(decoded.map_err(damaged))?)
    }

    /// A state that is over a limit which was lowered can still shrink.
    fn put(&self, record: &mut StateRecord, key: &str, value: Option<&[u8]>) -> Result<()> {
        let (context, limits) = (self.gate.context(), self.gate.context().limits());
        let old = record.values.remove(key).map(|old| size(key, &old));
        let Some(value) = value else { return Ok(()) };
        let others: usize = record.values.iter().map(|(key, value)| size(key, value)).sum();
        let new = key.len() + value.len();
        let most = if old.is_none() && record.values.len() as u64 >= limits.state_keys {
            format!("{} keys (limit `state_keys`)", limits.state_keys)
        } else if Some(new) > old && (others + new) as u64 > limits.state_size {
            format!("{} (limit `state_size`)", format_size(limits.state_size))
        } else {
            record.values.insert(key.to_owned(), BASE64_STANDARD.encode(value));
            return Ok(());
        };
        self.pass_read(record)?;
        let message = format!("a tool's state may hold {most}; delete what is no longer needed");
        context.note_limit(LimitKind::State, &message);
        Err(StateError::Full(message))
    }
}

fn labels(record: &StateRecord) -> Labels {
    record.labels.iter().copied().collect()
}

/// The bytes of a key, and of the value whose base64 is `encoded`.
fn size(key: &str, encoded: &str) -> usize {
    key.len() + encoded.trim_end_matches('=').len() * 3 / 4
}

fn check_key(key: &str) -> Result<()> {
    if (1..=MAX_KEY).contains(&key.len()) && !key.contains(char::is_control) { Ok(()) } else { Err(StateError::Key) }
}
