//! How a guest hears that the gate refused something.

use toolmoat_core::gate::Refused;

/// The text of a denial, or the trap that ends the call.
pub(super) fn text_or_trap(refused: Refused) -> wasmtime::Result<String> {
    match refused {
        Refused::Denied(text) => Ok(text),
        Refused::Aborted(abort) => Err(abort.into()),
    }
}
