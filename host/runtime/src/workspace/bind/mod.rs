//! The WIT glue: `wasi:filesystem`, and `toolmoat:tool/workspace` beside it.

mod convert;
mod descriptor;
mod stream;
mod tool;
mod wasi;

use std::sync::Arc;

use rustix::io::Errno;
use wasmtime::component::Linker;

use super::fault::Result;
use super::view::View;
use crate::guest::State;

/// One call's state in the workspace.
pub(crate) struct Room {
    view: Arc<View>,
    recent: Option<wasi::Recent>,
}

pub(crate) fn link(linker: &mut Linker<State>) -> wasmtime::Result<()> {
    wasi::link(linker)?;
    tool::link(linker)
}

impl State {
    fn room(&mut self) -> Result<&mut Room> {
        let room = match self.workspace.take() {
            Some(room) => room,
            None => {
                // Without a workspace a guest has no directory to start from, and `tool` denies before it comes here.
                let shared = self.scope.grant().workspace.clone().ok_or(Errno::BADF)?;
                Box::new(Room { view: Arc::new(View::new(self.scope.clone(), shared)), recent: None })
            }
        };
        Ok(self.workspace.insert(room))
    }

    /// The view, for an operation that may make what was seen last out of date.
    fn view(&mut self) -> Result<Arc<View>> {
        let room = self.room()?;
        room.recent = None;
        Ok(room.view.clone())
    }
}
