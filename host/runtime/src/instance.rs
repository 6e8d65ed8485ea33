//! [`Instance`]: one policy in force for one tenant, with its components loaded and its handles open.

use std::path::PathBuf;
use std::sync::Arc;

use toolmoat_core::audit::AuditTarget;
use toolmoat_core::egress::Network;
use toolmoat_core::error::Error;
use toolmoat_core::gate::Principal;
use toolmoat_core::handles::{Owner, ToolHandles};
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_core::secrets::Secrets;
use toolmoat_policy::{HostPaths, Policy, check};

use crate::catalog::Catalog;
use crate::service::Service;

pub(crate) struct Instance {
    pub(crate) service: Arc<Service>,
    pub(crate) policy: LoadedPolicy,
    pub(crate) catalog: Arc<Catalog>,
    /// `None` is the host itself.
    pub(crate) tenant: Option<Arc<str>>,
    pub(crate) principal: Arc<Principal>,
    pub(crate) root: PathBuf,
    pub(crate) host_paths: Arc<HostPaths>,
    pub(crate) network: Network,
    pub(crate) secrets: Arc<Secrets>,
    /// One for each `[tools.NAME]` table, in the policy's order.
    pub(crate) handles: Vec<Arc<ToolHandles>>,
}

impl Instance {
    /// Puts `policy` in force for the host itself.
    pub(crate) fn new(service: Arc<Service>, policy: LoadedPolicy) -> Result<Self, Error> {
        check::unexpanded(&policy.rules).iter().for_each(|warning| tracing::warn!("{warning}"));
        let secrets = Arc::new(Secrets::of_host(&policy.rules, service.secrets.as_deref())?);
        let redactor = secrets.redactor(&policy.rules)?.with_secrets_of(&service.masked);
        let catalog = Arc::new(Catalog::load(&policy, &service, &secrets, &redactor)?);
        let audit = AuditTarget::open(&policy, service.sink.clone())?;
        Self {
            catalog,
            tenant: None,
            principal: Arc::new(Principal::new(None, &policy, policy.root(), redactor, audit)),
            root: policy.root().to_owned(),
            host_paths: Arc::new(policy.host_paths(&service.host_paths)),
            network: service.capabilities.network(&policy.rules)?,
            secrets,
            handles: Vec::new(),
            service,
            policy,
        }
        .with_handles(None)
    }

    /// Opens the handles that the other fields describe. `host_policy` is the host's, if `policy` is a tenant's own.
    pub(crate) fn with_handles(self, host_policy: Option<&Policy>) -> Result<Self, Error> {
        let Self { tenant, root, host_paths, network, secrets, .. } = &self;
        let owner = Owner { tenant: tenant.as_ref(), host_policy, root, host_paths, network, secrets };
        let handles = self.service.capabilities.open(&self.policy.rules, &owner)?;
        Ok(Self { handles: handles.into_iter().map(Arc::new).collect(), ..self })
    }
}
