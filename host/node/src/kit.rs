//! The test kit.

use napi::bindgen_prelude::External;
use napi_derive::napi;
use serde_json::json;
use toolmoat_binding::Kit;

use crate::call::ended;
use crate::handle::Handle;
use crate::host::definitions;
use crate::task::{Ending, Listener, blocking};

/// Makes a throwaway world and loads a component in it.
#[napi]
pub fn start_kit(settings: String, listener: Listener) {
    blocking(listener, move || {
        let kit = Kit::start(&settings)?;
        let fields = json!({ "tools": definitions(&kit.tools), "workspace": kit.workspace.to_string_lossy() });
        // Dropped in place, so that a kit which was never closed is still removed before the process ends.
        Ok((fields, Some(Handle::new(kit, 0))))
    });
}

/// Calls a tool of a kit.
#[napi]
pub fn call_kit(kit: &External<Handle>, tool: String, arguments: String, listener: Listener) -> napi::Result<()> {
    with_kit(kit, listener, move |kit| {
        let (outcome, fields) = kit.call(&tool, &arguments)?;
        ended(outcome, fields)
    })
}

/// Fuzzes every tool of a kit. `settings` holds the number of calls and the seed.
#[napi]
pub fn fuzz(kit: &External<Handle>, settings: String, listener: Listener) -> napi::Result<()> {
    with_kit(kit, listener, move |kit| {
        let (runs, seed) = serde_json::from_str(&settings)?;
        Ok((kit.fuzz(runs, seed)?, None))
    })
}

/// Plays the case of a finding again.
#[napi]
pub fn replay(kit: &External<Handle>, case: String, listener: Listener) -> napi::Result<()> {
    with_kit(kit, listener, move |kit| Ok((kit.replay(&case)?, None)))
}

fn with_kit(kit: &Handle, listener: Listener, work: impl FnOnce(&Kit) -> Ending + Send + 'static) -> napi::Result<()> {
    let kit = kit.get::<Kit>()?;
    blocking(listener, move || work(&kit));
    Ok(())
}
