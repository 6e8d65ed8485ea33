//! The path of one call: admit, check arguments, run a fresh instance, redact, cap, audit, reply.

mod admission;
mod drive;
mod reply;
mod request;
mod scope;
mod shrink;
mod verdict;

use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

pub(crate) use admission::{Admission, Entrance, Pass};
pub(crate) use drive::{GLANCE, drive};
pub use request::{Call, Cancel, Progress};
pub(crate) use scope::{Effect, Scope, Stop};
use serde_json::Value;
pub(crate) use verdict::Failure;

use crate::Outcome;
use crate::guest::Engine;
use crate::guest::bindings::exports::toolmoat::tool::tools as wit;
use crate::host::Route;

/// Levels of nesting in a call's arguments, which is as deep as a guest's JSON parser goes.
const MAX_DEPTH: usize = 127;

/// What a guest returned, not yet redacted.
pub(crate) type Answer = Result<wit::Output, wit::Failure>;

/// Carries out a call on this thread, which may block. Every way out passes the redactor and the audit log.
pub(crate) fn execute(scope: &Arc<Scope>, admitted: Result<&Route, Failure>, mut arguments: Value) -> Outcome {
    let _span = scope.span().enter();
    let checked = check_size(&arguments, scope.limits().arguments);
    if checked.is_err() {
        discard(std::mem::replace(&mut arguments, Value::from("(too large to keep)")));
    }
    let result = admitted.and_then(|route| {
        checked?;
        let attempt = AssertUnwindSafe(|| run(scope, route, &mut arguments));
        catch_unwind(attempt).unwrap_or_else(|_| Err(Failure::error("the host failed in this call; please report it")))
    });
    scope.conclude(result.and_then(|output| reply::shape(scope, output)), arguments)
}

fn run(scope: &Arc<Scope>, route: &Route, arguments: &mut Value) -> Result<wit::Output, Failure> {
    let tool = &route.tool;
    if arguments.is_null() {
        *arguments = Value::Object(serde_json::Map::new());
    }
    tool.definition
        .check_arguments(arguments)
        .map_err(|cause| Failure::error(format!("the arguments do not fit the schema of {}: {cause}", tool.name)))?;
    let code = scope.off_the_clock(|| route.component.code()).map_err(|error| scope.operator_fault(&error))?;
    let engine = Engine::get().map_err(|error| scope.operator_fault(&error))?;
    match engine.with_store(scope, |store| drive(scope, code.call(store, &tool.definition, arguments))) {
        Ok(Ok(output)) => Ok(output),
        Ok(Err(failure)) => Err(Failure::Guest(failure.message)),
        Err(trap) => Err(Failure::from_trap(scope, trap)),
    }
}

/// Does not recurse, as an embedder can build a value of any depth.
fn check_size(arguments: &Value, limit: u64) -> Result<(), Failure> {
    let (mut pending, mut bytes) = (vec![(arguments, 1)], 0);
    while let Some((value, depth)) = pending.pop() {
        match value {
            Value::String(text) => bytes += text.len(),
            Value::Array(list) => pending.extend(list.iter().map(|item| (item, depth + 1))),
            Value::Object(fields) => {
                bytes += fields.keys().map(String::len).sum::<usize>();
                pending.extend(fields.values().map(|field| (field, depth + 1)));
            }
            _ => {}
        }
        bytes += 2;
        if bytes as u64 > limit {
            let cause = format!("the arguments are larger than the `arguments` limit of {}; send less", size(limit));
            return Err(Stop::Limit(cause).into());
        }
        if depth > MAX_DEPTH {
            return Err(Stop::Limit(format!("the arguments are nested more than {MAX_DEPTH} levels deep")).into());
        }
    }
    Ok(())
}

/// Drops a value without recursing.
fn discard(value: Value) {
    let mut pending = vec![value];
    while let Some(value) = pending.pop() {
        match value {
            Value::Array(list) => pending.extend(list),
            Value::Object(fields) => pending.extend(fields.into_values()),
            _ => {}
        }
    }
}

/// A number of bytes as a policy would spell it.
pub(crate) fn size(bytes: u64) -> String {
    match [(30, "GiB"), (20, "MiB"), (10, "KiB")]
        .into_iter()
        .find(|(bits, _)| bytes > 0 && bytes.trailing_zeros() >= *bits)
    {
        Some((bits, unit)) => format!("{}{unit}", bytes >> bits),
        None => format!("{bytes} bytes"),
    }
}

/// A call that panicked while it held a lock must not fail every later one.
pub(crate) fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
