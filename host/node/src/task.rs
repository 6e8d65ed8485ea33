//! Work that runs off the event loop, and the listener in JavaScript that hears how it goes.

use std::panic::{AssertUnwindSafe, catch_unwind};

use napi::Status;
use napi::bindgen_prelude::{External, FnArgs};
use napi::threadsafe_function::{ThreadsafeFunction, ThreadsafeFunctionCallMode, UnknownReturnValue};
use parking_lot::Mutex;
use serde_json::{Value, json};
use toolmoat_binding::Error;
use toolmoat_core::ambient;

use crate::handle::Handle;

/// The kind of event, its JSON, and any handle that goes with it.
pub type Event = FnArgs<(&'static str, String, Option<External<Handle>>)>;

/// A JavaScript function that must not throw. Unless it is `WEAK`, it keeps the process alive until it is dropped.
pub type Listener<const WEAK: bool = false> = ThreadsafeFunction<Event, UnknownReturnValue, Event, Status, false, WEAK>;

/// What a task ends in.
pub type Ending = Result<(Value, Option<External<Handle>>), Error>;

/// Queues an event without waiting. If the JavaScript thread has ended, the event is dropped.
pub fn send<const WEAK: bool>(to: &Listener<WEAK>, kind: &'static str, text: String, handle: Option<External<Handle>>) {
    to.call((kind, text, handle).into(), ThreadsafeFunctionCallMode::NonBlocking);
}

/// One promise's listener. It is let go at the end, since a background job may hold on to the call that started it.
pub struct Task(Mutex<Option<Listener>>);

impl Task {
    pub fn new(listener: Listener) -> Self {
        Self(Mutex::new(Some(listener)))
    }

    pub fn tell(&self, kind: &'static str, text: String, handle: Option<External<Handle>>) {
        if let Some(listener) = &*self.0.lock() {
            send(listener, kind, text, handle);
        }
    }

    pub fn end(&self, ending: Ending) {
        let Some(listener) = self.0.lock().take() else { return };
        match ending {
            Ok((value, handle)) => send(&listener, "done", value.to_string(), handle),
            Err(Error { kind, message }) => {
                send(&listener, "failed", json!({ "kind": kind, "message": message }).to_string(), None);
            }
        }
    }
}

/// Does `work` on a thread that may block. Node's own pool has four threads, which files and name look-ups need.
pub fn blocking(listener: Listener, work: impl FnOnce() -> Ending + Send + 'static) {
    let task = Task::new(listener);
    match ambient::background() {
        Ok(runtime) => drop(runtime.spawn_blocking(move || {
            task.end(catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|_| Err(panicked())));
        })),
        Err(error) => task.end(Err(error.into())),
    }
}

pub fn panicked() -> Error {
    Error::system("the host failed; please report it")
}
