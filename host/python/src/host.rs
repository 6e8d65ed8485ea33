//! Policies, hosts, tenants and conversations. Whatever may take time runs with the GIL released.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use pyo3::exceptions::{PyRuntimeError, PyValueError};
use pyo3::prelude::*;
use serde_json::{Value, json};

use crate::pending::Pending;
use crate::question::approval_fields;
use crate::{callbacks, function};

pyo3::import_exception!(toolmoat._errors, LoadError);

/// The audit sink, the source of secrets and the conversation store.
type Callbacks = (Option<Py<PyAny>>, Option<Py<PyAny>>, Option<Py<PyAny>>);

#[pyclass(frozen, module = "toolmoat._native")]
pub struct Policy(toolmoat::Policy);

#[pymethods]
impl Policy {
    #[staticmethod]
    fn from_file(py: Python<'_>, path: PathBuf) -> PyResult<Self> {
        load(py, || toolmoat::Policy::from_file(path)).map(Self)
    }

    #[staticmethod]
    fn from_toml(py: Python<'_>, text: &str, directory: PathBuf) -> PyResult<Self> {
        load(py, || toolmoat::Policy::from_toml(text, directory)).map(Self)
    }

    #[staticmethod]
    fn read_only(py: Python<'_>, directory: PathBuf) -> PyResult<Self> {
        load(py, || toolmoat::Policy::read_only(directory)).map(Self)
    }
}

#[pyclass(frozen, module = "toolmoat._native")]
pub struct Host(toolmoat::Host);

#[pymethods]
impl Host {
    #[new]
    fn new(
        py: Python<'_>,
        policy: &Policy,
        callbacks: Callbacks,
        functions: Vec<String>,
        concurrency: (usize, usize),
        cache_dir: Option<PathBuf>,
    ) -> PyResult<Self> {
        check_process()?;
        let mut builder = toolmoat::Host::builder(policy.0.clone()).concurrency(concurrency.0, concurrency.1);
        for definition in &functions {
            builder = builder.function(function::define(definition)?);
        }
        let (audit, secrets, store) = callbacks;
        if let Some(function) = audit {
            builder = builder.audit(callbacks::Audit(function));
        }
        if let Some(function) = secrets {
            builder = builder.secrets(callbacks::Secrets(function));
        }
        if let Some(object) = store {
            builder = builder.conversation_store(callbacks::Store(object));
        }
        if let Some(dir) = cache_dir {
            builder = builder.cache_dir(dir);
        }
        load(py, || builder.build()).map(Self)
    }

    fn tenant(
        &self,
        py: Python<'_>,
        id: String,
        workspace: Option<PathBuf>,
        secrets: HashMap<String, String>,
        policy: Option<&Policy>,
    ) -> PyResult<Self> {
        let mut tenant =
            secrets.into_iter().fold(toolmoat::Tenant::new(id), |it, (name, value)| it.secret(name, value));
        if let Some(dir) = workspace {
            tenant = tenant.workspace(dir);
        }
        if let Some(policy) = policy {
            tenant = tenant.policy(policy.0.clone());
        }
        load(py, || self.0.tenant(tenant)).map(Self)
    }

    fn conversation(
        &self,
        py: Python<'_>,
        id: String,
        vars: HashMap<String, String>,
        user_text: Option<String>,
    ) -> PyResult<Self> {
        let mut conversation =
            vars.into_iter().fold(toolmoat::Conversation::new(id), |it, (name, value)| it.var(name, value));
        if let Some(text) = user_text {
            conversation = conversation.user_text(text);
        }
        load(py, || self.0.conversation(conversation)).map(Self)
    }

    fn conversations(&self, py: Python<'_>) -> PyResult<String> {
        let fields = |it: &toolmoat::ConversationInfo| json!({ "name": it.name, "tenant": it.tenant, "vars": it.vars, "labels": it.labels, "reads": it.reads });
        Ok(load(py, || self.0.conversations())?.iter().map(fields).collect::<Value>().to_string())
    }

    fn end_conversation(&self, py: Python<'_>, id: &str) -> PyResult<bool> {
        load(py, || self.0.end_conversation(id))
    }

    fn approvals(&self, py: Python<'_>) -> PyResult<String> {
        Ok(load(py, || self.0.approvals())?.iter().map(approval_fields).collect::<Value>().to_string())
    }

    fn decide(&self, py: Python<'_>, id: &str, approved: bool) -> PyResult<()> {
        load(py, || if approved { self.0.approve(id) } else { self.0.reject(id) })
    }

    fn reload(&self, py: Python<'_>, policy: &Policy) -> PyResult<Self> {
        check_process()?;
        load(py, || self.0.reload(policy.0.clone())).map(Self)
    }

    fn tools(&self) -> String {
        let define = |tool: &toolmoat::Tool| {
            json!({
                "name": tool.name(),
                "title": tool.title(),
                "description": tool.description(),
                "input_schema": tool.input_schema(),
                "strict_input_schema": tool.strict_input_schema(),
                "output_schema": tool.output_schema(),
                "read_only": tool.read_only(),
                "destructive": tool.destructive(),
                "idempotent": tool.idempotent(),
                "open_world": tool.open_world(),
            })
        };
        self.0.tools().iter().map(define).collect::<Value>().to_string()
    }

    /// `wake` is called, from any thread, whenever the call is worth polling again.
    fn start(
        &self,
        tool: String,
        arguments: &str,
        wake: Py<PyAny>,
        progress: bool,
        approver: bool,
    ) -> PyResult<Pending> {
        check_process()?;
        let arguments = arguments.parse().map_err(|error| PyValueError::new_err(format!("not JSON: {error}")))?;
        Ok(Pending::new(self.0.clone(), toolmoat::Call::new(tool, arguments), wake, progress, approver))
    }
}

fn load<T: Send>(py: Python<'_>, work: impl FnOnce() -> Result<T, toolmoat::Error> + Send) -> PyResult<T> {
    py.detach(work)
        .map_err(|error| LoadError::new_err((error.to_string(), format!("{:?}", error.kind()).to_lowercase())))
}

/// A fork has none of the host's threads, so a call there would never end.
fn check_process() -> PyResult<()> {
    static FIRST: OnceLock<u32> = OnceLock::new();
    if *FIRST.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err(PyRuntimeError::new_err(
        "this process was forked from one that had made a Host; make hosts only after forking, or use the `spawn` \
         start method",
    ))
}
