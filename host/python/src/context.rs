//! The call that a Python function serves.

use pyo3::prelude::*;
use toolmoat::FunctionContext;

#[pyclass(frozen, module = "toolmoat._native")]
pub struct Context(pub FunctionContext);

#[pymethods]
impl Context {
    fn tenant(&self) -> Option<&str> {
        self.0.tenant()
    }

    fn conversation(&self) -> &str {
        self.0.conversation()
    }

    fn call_id(&self) -> &str {
        self.0.call_id()
    }

    fn cancelled(&self) -> bool {
        self.0.is_cancelled()
    }

    fn var(&self, name: &str) -> Option<&str> {
        self.0.var(name)
    }

    fn progress(&self, py: Python<'_>, done: f64, total: Option<f64>, message: Option<String>) {
        py.detach(|| self.0.progress(done, total, message));
    }
}
