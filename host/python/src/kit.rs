//! The test kit.

use std::path::PathBuf;

use pyo3::prelude::*;
use serde_json::{Value, json};
use toolmoat_binding::describe;

use crate::error::load;
use crate::host::check_process;

#[pyclass(frozen, module = "toolmoat._native")]
pub struct Kit(toolmoat_binding::Kit);

#[pymethods]
impl Kit {
    #[new]
    fn new(py: Python<'_>, settings: &str) -> PyResult<Self> {
        check_process()?;
        load(py, || toolmoat_binding::Kit::start(settings)).map(Self)
    }

    fn tools(&self) -> String {
        self.0.tools.iter().map(describe::tool).collect::<Value>().to_string()
    }

    fn workspace(&self) -> PathBuf {
        self.0.workspace.clone()
    }

    fn call(&self, py: Python<'_>, tool: &str, arguments: &str) -> PyResult<(String, String)> {
        check_process()?;
        let (outcome, seen) = load(py, || self.0.call(tool, arguments))?;
        Ok((json!(outcome).to_string(), seen.to_string()))
    }

    fn fuzz(&self, py: Python<'_>, runs: u64, seed: u64) -> PyResult<String> {
        check_process()?;
        load(py, || self.0.fuzz(runs, seed)).map(|report| report.to_string())
    }

    fn replay(&self, py: Python<'_>, case: &str) -> PyResult<String> {
        check_process()?;
        load(py, || self.0.replay(case)).map(|report| report.to_string())
    }

    fn close(&self, py: Python<'_>) {
        py.detach(|| self.0.close());
    }
}
