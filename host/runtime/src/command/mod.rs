//! The command capability.

use std::sync::Arc;

use toolmoat_policy::Entry;
use wasmtime::component::Linker;

use crate::guest::State;
use crate::host::Guarded;
use crate::{Error, workspace};

#[derive(Default)]
pub(crate) struct Shared;
pub(crate) struct Room;

impl Shared {
    pub(crate) fn new(_: &Arc<Entry>, _: &Arc<workspace::Shared>, _: &Arc<Guarded>) -> Result<Self, Error> {
        Ok(Self)
    }
}

pub(crate) fn link(_: &mut Linker<State>) -> wasmtime::Result<()> {
    Ok(())
}
