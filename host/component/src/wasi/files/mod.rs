//! `wasi:filesystem`, and `toolmoat:tool/workspace` beside it, served from the core's view and scratch directory.

mod convert;
mod descriptor;
mod scratch;
mod state;
mod stream;
mod tool;
mod wasi;

pub(crate) use state::{Files, FilesView};
use wasmtime::component::Linker;

pub(crate) fn link<T>(linker: &mut Linker<T>, view: fn(&mut T) -> FilesView<'_>) -> wasmtime::Result<()> {
    wasi::link(linker, view)?;
    tool::link(linker, view)
}
