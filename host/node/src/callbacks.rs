//! JavaScript functions as the host's audit sink, source of secrets and conversation store. A failure in one fails closed.

use std::io;
use std::sync::{Arc, mpsc};
use std::time::Duration;

use serde::de::DeserializeOwned;
use serde_json::{Value, json};
use toolmoat_binding::Question;

use crate::handle::Handle;
use crate::task::{self, Listener};

/// How long a callback may take. A promise that never settles would otherwise hold a thread and a slot for ever.
const TIMEOUT: Duration = Duration::from_secs(30);

/// A listener that is given a callback's name and arguments, and answers `{value}` or `{error}`.
#[derive(Clone)]
pub struct Callbacks(pub Arc<Listener<true>>);

impl Callbacks {
    /// Waits for the event loop, so it must never run there.
    fn call<T: DeserializeOwned>(&self, name: &'static str, arguments: &Value) -> io::Result<T> {
        let (reply, answer) = mpsc::channel();
        let mut question = Question::new(arguments, None, move |value| _ = reply.send(value));
        task::send(&self.0, name, std::mem::take(&mut question.text), Some(Handle::new(question, 0)));
        let late = |_| io::Error::other(format!("`{name}` gave no answer within {} seconds", TIMEOUT.as_secs()));
        let mut answer = answer.recv_timeout(TIMEOUT).map_err(late)?;
        if let Some(message) = answer["error"].as_str() {
            return Err(io::Error::other(message.to_owned()));
        }
        // Serde's message would quote the value, which may be a secret.
        serde_json::from_value(answer["value"].take())
            .map_err(|_| io::Error::other(format!("`{name}` returned a value of the wrong type")))
    }
}

impl toolmoat::AuditSink for Callbacks {
    fn write(&self, record: &str) -> io::Result<()> {
        self.call("audit", &json!([record]))
    }
}

impl toolmoat::SecretSource for Callbacks {
    fn secret(&self, tenant: Option<&str>, name: &str) -> io::Result<Option<String>> {
        self.call("secrets", &json!([tenant, name]))
    }
}

impl toolmoat::ConversationStore for Callbacks {
    fn get(&self, key: &str) -> io::Result<Option<String>> {
        self.call("get", &json!([key]))
    }

    fn compare_and_swap(&self, key: &str, old: Option<&str>, new: Option<&str>) -> io::Result<bool> {
        self.call("compareAndSwap", &json!([key, old, new]))
    }

    fn keys(&self, prefix: &str) -> io::Result<Vec<String>> {
        self.call("keys", &json!([prefix]))
    }
}
