//! Policies, hosts, tenants and conversations. Whatever may take time runs with the GIL released.

use std::collections::HashMap;
use std::path::PathBuf;
use std::sync::OnceLock;

use pyo3::exceptions::PyRuntimeError;
use pyo3::prelude::*;
use serde_json::Value;
use toolmoat_binding::{CallOptions, describe};

use crate::callbacks;
use crate::error::{load, not_json};
use crate::pending::Pending;

/// The audit sink, the source of secrets and the conversation store.
type Callbacks = (Option<Py<PyAny>>, Option<Py<PyAny>>, Option<Py<PyAny>>);

#[derive(FromPyObject)]
#[pyo3(from_item_all)]
struct Settings {
    running: usize,
    waiting: usize,
    cache_dir: Option<PathBuf>,
    store_url: Option<String>,
    keep_audit_file: bool,
    traces: bool,
}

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
        settings: Settings,
    ) -> PyResult<Self> {
        check_process()?;
        let mut builder = toolmoat::Host::builder(policy.0.clone()).concurrency(settings.running, settings.waiting);
        for definition in &functions {
            builder = builder.function(toolmoat_binding::function(&definition.parse().map_err(not_json)?));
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
        if let Some(url) = settings.store_url {
            builder = builder.conversation_store(load(py, || toolmoat_redis::RedisStore::connect(&url))?);
        }
        if let Some(dir) = settings.cache_dir {
            builder = builder.cache_dir(dir);
        }
        if settings.keep_audit_file {
            builder = builder.keep_audit_file();
        }
        if settings.traces {
            py.detach(toolmoat_cli::traces::start);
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
        Ok(load(py, || self.0.conversations())?.iter().map(describe::conversation).collect::<Value>().to_string())
    }

    fn end_conversation(&self, py: Python<'_>, id: &str) -> PyResult<bool> {
        load(py, || self.0.end_conversation(id))
    }

    fn approvals(&self, py: Python<'_>) -> PyResult<String> {
        Ok(load(py, || self.0.approvals())?.iter().map(describe::approval).collect::<Value>().to_string())
    }

    fn decide(&self, py: Python<'_>, id: &str, approved: bool) -> PyResult<()> {
        load(py, || if approved { self.0.approve(id) } else { self.0.reject(id) })
    }

    fn reload(&self, py: Python<'_>, policy: &Policy) -> PyResult<Self> {
        check_process()?;
        load(py, || self.0.reload(policy.0.clone())).map(Self)
    }

    fn tools(&self) -> String {
        self.0.tools().iter().map(describe::tool).collect::<Value>().to_string()
    }

    /// `wake` is called, from any thread, whenever the call is worth polling again.
    fn start(
        &self,
        tool: String,
        arguments: &str,
        wake: Py<PyAny>,
        progress: bool,
        approver: bool,
        traceparent: Option<String>,
    ) -> PyResult<Pending> {
        check_process()?;
        Ok(Pending::new(self.0.clone(), tool, arguments, CallOptions { progress, approver, traceparent }, wake))
    }
}

/// A fork has none of the host's threads, so a call there would never end.
pub fn check_process() -> PyResult<()> {
    static FIRST: OnceLock<u32> = OnceLock::new();
    if *FIRST.get_or_init(std::process::id) == std::process::id() {
        return Ok(());
    }
    Err(PyRuntimeError::new_err(
        "this process was forked from one that had made a Host; make hosts only after forking, or use the `spawn` \
         start method",
    ))
}
