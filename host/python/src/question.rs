//! Something that a running call needs from the Python code that waits for it.

use pyo3::prelude::*;

use crate::context::Context;
use crate::error::not_json;

#[pyclass(frozen, module = "toolmoat._native")]
pub struct Question(pub toolmoat_binding::Question);

#[pymethods]
impl Question {
    /// JSON.
    #[getter]
    fn text(&self) -> &str {
        &self.0.text
    }

    /// A call to a function has one, and a request for approval does not.
    #[getter]
    fn context(&self) -> Option<Context> {
        self.0.context.clone().map(Context)
    }

    fn answer(&self, py: Python<'_>, text: &str) -> PyResult<()> {
        py.detach(|| self.0.answer(text)).map_err(not_json)
    }
}
