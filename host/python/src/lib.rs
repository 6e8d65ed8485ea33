//! `toolmoat._native`: the embedding API with JSON text at the border. The typed API in `python/` wraps it.

mod callbacks;
mod context;
mod error;
mod host;
mod kit;
mod pending;
mod question;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `toolmoat` command line, and returns its exit code.
#[pyfunction]
fn main(py: Python<'_>, argv: Vec<OsString>) -> u8 {
    py.detach(|| toolmoat_cli::run(argv))
}

/// Sends the spans that are still queued.
#[pyfunction]
fn flush_traces(py: Python<'_>) {
    // A fork has none of the exporter's threads.
    if host::check_process().is_ok() {
        py.detach(toolmoat_cli::traces::flush);
    }
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<context::Context>()?;
    module.add_class::<host::Policy>()?;
    module.add_class::<host::Host>()?;
    module.add_class::<kit::Kit>()?;
    module.add_class::<pending::Pending>()?;
    module.add_class::<question::Question>()?;
    module.add_function(wrap_pyfunction!(flush_traces, module)?)?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
