//! The host's errors as Python's exceptions.

use pyo3::exceptions::PyValueError;
use pyo3::prelude::*;
use toolmoat_binding::Error;

pyo3::import_exception!(toolmoat._errors, LoadError);

/// Does `work` with the GIL released.
pub fn load<T: Send, E: Into<Error>>(py: Python<'_>, work: impl FnOnce() -> Result<T, E> + Send) -> PyResult<T> {
    py.detach(|| work().map_err(Into::into)).map_err(|Error { kind, message }| match &*kind {
        "usage" => PyValueError::new_err(message),
        _ => LoadError::new_err((message, kind)),
    })
}

pub fn not_json(error: serde_json::Error) -> PyErr {
    PyValueError::new_err(format!("not JSON: {error}"))
}
