//! Loads native code from the cache.
#![expect(unsafe_code, reason = "wasmtime cannot check code that it did not just compile")]

use std::fs::File;
use std::os::fd::AsRawFd;

use wasmtime::component::Component;
use wasmtime::{Engine, Result};

/// `file` must come from the private cache directory, with its checksum verified.
pub(crate) fn load_compiled(engine: &Engine, file: &File) -> Result<Component> {
    // Naming the descriptor maps the very file that was checked.
    let path = format!("/dev/fd/{}", file.as_raw_fd());
    // SAFETY: only this user can write the file, its checksum says that it holds what `Component::serialize` wrote,
    // and the cache replaces its files instead of changing them.
    unsafe { Component::deserialize_file(engine, path) }
}

/// Copies the code into memory. `code` must be the contents of such a file, with its checksum verified.
pub(crate) fn copy_compiled(engine: &Engine, code: &[u8]) -> Result<Component> {
    // SAFETY: only this user can write the file, and the checksum says that these bytes are what
    // `Component::serialize` wrote.
    unsafe { Component::deserialize(engine, code) }
}
