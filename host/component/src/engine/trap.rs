//! Says why a guest trapped.

use toolmoat_core::context::Abort;
use toolmoat_core::outcome::{FailureKind, LimitKind};
use toolmoat_core::reply::CallError;
use toolmoat_redact::Redactor;
use wasmtime::component::ResourceTableError;
use wasmtime::{PoolConcurrencyLimitError, ThrownException, Trap};
use wasmtime_wasi::I32Exit;

use crate::wasi::stdio::Transcript;

/// Bytes of what a crashed guest printed that go into the reply.
const STDERR_SHOWN: usize = 1024;

pub(super) fn explain(trap: &wasmtime::Error, transcript: &Transcript, redactor: &Redactor) -> CallError {
    if let Some(abort) = trap.downcast_ref::<Abort>() {
        return abort.clone().into();
    }
    if trap.is::<PoolConcurrencyLimitError>() {
        return Abort::limit(LimitKind::Busy, "this process is running as many tools as it can; try again shortly")
            .into();
    }
    if let Some(message) = exhausted_resource(trap) {
        return Abort::limit(LimitKind::Resources, message).into();
    }
    let what = match (trap.downcast_ref::<Trap>(), trap.downcast_ref::<I32Exit>()) {
        (Some(Trap::StackOverflow), _) => "overflowed its stack".to_owned(),
        (_, Some(I32Exit(code))) => format!("exited with code {code} and no result"),
        _ if trap.is::<ThrownException>() => "threw an exception that it did not catch".to_owned(),
        _ => format!("crashed: {}", trap.root_cause()),
    };
    let printed = transcript.stderr(redactor);
    let end = &printed[printed.ceil_char_boundary(printed.len().saturating_sub(STDERR_SHOWN))..];
    CallError::Tool(FailureKind::Crashed, format!("the tool {what}\n{}", end.trim()).trim_end().to_owned())
}

/// Names the bound of the engine's that the guest ran into, if that is what happened.
fn exhausted_resource(trap: &wasmtime::Error) -> Option<&'static str> {
    // wasmtime has no public type for these errors.
    let says = |words: &str| trap.chain().any(|cause| cause.to_string().contains(words));
    if matches!(trap.downcast_ref(), Some(ResourceTableError::Full)) || says("handle limit exceeded") {
        Some("the tool holds too many handles at once")
    } else if says("fuel allocated for hostcalls") {
        Some("the tool handed the host too much data at once")
    } else if says("requested len") {
        Some("the tool asked for more than 1 MiB of random bytes at once")
    } else {
        None
    }
}
