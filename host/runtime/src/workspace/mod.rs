//! The workspace capability.

use std::path::Path;

use wasmtime::component::Linker;

use crate::Error;
use crate::guest::State;
use crate::host::Guarded;

pub(crate) struct Shared;
pub(crate) struct Room;

impl Shared {
    pub(crate) fn open(_: &Path, _: &toolmoat_policy::workspace::Settings, _: &Guarded) -> Result<Self, Error> {
        Ok(Self)
    }
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    use wasmtime_wasi::filesystem::{WasiFilesystem, WasiFilesystemView};
    use wasmtime_wasi::p2::bindings::filesystem;
    filesystem::types::add_to_linker::<_, WasiFilesystem>(linker, State::filesystem)?;
    filesystem::preopens::add_to_linker::<_, WasiFilesystem>(linker, State::filesystem)
}
