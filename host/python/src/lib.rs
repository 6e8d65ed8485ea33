//! `toolmoat._native`: the embedding API with JSON text at the border. The typed API in `python/` wraps it.

mod callbacks;
mod context;
mod function;
mod host;
mod pending;
mod question;

use std::ffi::OsString;

use pyo3::prelude::*;

/// Runs the `toolmoat` command line, and returns its exit code.
#[pyfunction]
fn main(py: Python<'_>, argv: Vec<OsString>) -> u8 {
    py.detach(|| toolmoat_cli::run(argv))
}

#[pymodule]
fn _native(module: &Bound<'_, PyModule>) -> PyResult<()> {
    module.add("VERSION", env!("CARGO_PKG_VERSION"))?;
    module.add_class::<context::Context>()?;
    module.add_class::<host::Policy>()?;
    module.add_class::<host::Host>()?;
    module.add_class::<pending::Pending>()?;
    module.add_class::<question::Question>()?;
    module.add_function(wrap_pyfunction!(main, module)?)
}
