//! The HTTP capability.

use std::sync::Arc;

use toolmoat_policy::Entry;
use wasmtime::component::Linker;

use crate::Error;
use crate::guest::State;

#[derive(Clone)]
pub(crate) struct Network;
#[derive(Default)]
pub(crate) struct Shared;
pub(crate) struct Room;

impl Network {
    pub(crate) fn new(_: &toolmoat_policy::http::Network) -> Result<Self, Error> {
        Ok(Self)
    }
}

impl Shared {
    pub(crate) fn new(_: &Arc<Entry>, _: &Network) -> Result<Self, Error> {
        Ok(Self)
    }
}

pub(crate) fn link(_: &mut Linker<State>) -> wasmtime::Result<()> {
    Ok(())
}
