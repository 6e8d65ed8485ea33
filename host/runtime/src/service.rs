//! [`Service`]: what a host shares with its tenants, and with the hosts that a reload makes from it.

use std::sync::Arc;

use toolmoat_component::Cache;
use toolmoat_core::audit::Sink;
use toolmoat_core::conversation::{Approver, Desk};
use toolmoat_core::handles::Capabilities;
use toolmoat_core::secrets::SecretSource;
use toolmoat_mcp_client::Pool;
use toolmoat_policy::HostPaths;
use toolmoat_redact::Redactor;

use crate::admission::Admission;
use crate::function::Functions;

pub(crate) struct Service {
    pub(crate) admission: Arc<Admission>,
    pub(crate) approver: Option<Arc<dyn Approver>>,
    pub(crate) background: &'static tokio::runtime::Handle,
    pub(crate) cache: Cache,
    pub(crate) capabilities: Capabilities,
    /// Chosen for the first policy, so that no reload loses a label.
    pub(crate) desk: Arc<Desk>,
    pub(crate) functions: Arc<Functions>,
    /// The host's own files that no policy names.
    pub(crate) host_paths: HostPaths,
    /// Masks the embedder's own credentials, which no policy names.
    pub(crate) masked: Redactor,
    pub(crate) secrets: Option<Box<dyn SecretSource>>,
    /// The processes of MCP servers.
    pub(crate) servers: Arc<Pool>,
    pub(crate) sink: Option<Sink>,
}
