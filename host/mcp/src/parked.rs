//! Calls that wait for their client to repeat them with an answer, as revision 2026-07-28 asks a person.
//!
//! Running the repeated request afresh would do the call's earlier effects twice. So the call stays alive here, under a
//! random handle that works once. The host bounds how many approvals may wait, and for how long.

use std::collections::HashMap;
use std::sync::Arc;

use parking_lot::Mutex;
use rmcp::ErrorData;
use serde_json::Value;

use crate::running::{Question, RunningCall};

pub struct ParkedCall {
    /// That of its request's token.
    pub conversation: Option<Arc<str>>,
    pub call: RunningCall,
    pub arguments: Value,
    pub question: Question,
}

#[derive(Default)]
pub struct ParkedCalls(Mutex<HashMap<String, ParkedCall>>);

impl ParkedCalls {
    pub fn insert(&self, handle: String, parked: ParkedCall) {
        self.0.lock().insert(handle, parked);
    }

    pub fn remove(&self, handle: &str) -> Option<ParkedCall> {
        self.0.lock().remove(handle)
    }

    /// Takes out the call that a request repeats. A request for anything else leaves it parked.
    pub fn resume(
        &self,
        handle: &str,
        conversation: Option<&str>,
        tool: &str,
        arguments: &Value,
    ) -> Result<ParkedCall, ErrorData> {
        let unknown = || {
            let message = "no call waits under this `requestState`: it was used, it expired, or another server made it";
            ErrorData::invalid_params(message, None)
        };
        let mut calls = self.0.lock();
        let parked = calls.get(handle).filter(|it| it.conversation.as_deref() == conversation).ok_or_else(unknown)?;
        if parked.call.tool != tool || parked.arguments != *arguments {
            let message = "this `requestState` belongs to another call; repeat that call with the same arguments";
            return Err(ErrorData::invalid_params(message, None));
        }
        calls.remove(handle).ok_or_else(unknown)
    }
}
