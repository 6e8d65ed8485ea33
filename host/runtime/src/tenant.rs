//! One user of a service, with a workspace, secrets and perhaps a narrower policy of their own.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use toolmoat_core::error::{Error, ErrorKind};
use toolmoat_core::gate::Principal;
use toolmoat_core::policy::{LoadedPolicy, absolute, check_within};
use toolmoat_core::secrets::Secrets;

use crate::instance::Instance;
use crate::policy::Policy;

const MAX_ID: usize = 256;

/// What sets one tenant apart from its host. Whatever is not given here is the host's.
#[must_use]
pub struct Tenant {
    id: String,
    workspace: Option<PathBuf>,
    secrets: BTreeMap<String, String>,
    policy: Option<Policy>,
}

impl Tenant {
    /// `id`, of 1 to 256 bytes, stands in each of the tenant's audit records. Tenants with one id share one fair
    /// share of the running calls, and their rates.
    pub fn new(id: impl Into<String>) -> Self {
        Self { id: id.into(), workspace: None, secrets: BTreeMap::new(), policy: None }
    }

    /// The directory that the policy's `read` and `write` apply to. It need not lie beneath the host's root, but it
    /// must lie beneath the root of any ceiling.
    pub fn workspace(mut self, dir: impl Into<PathBuf>) -> Self {
        self.workspace = Some(dir.into());
        self
    }

    /// The tenant's own value for a name in the policy's `[secrets]`.
    pub fn secret(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.secrets.insert(name.into(), value.into());
        self
    }

    /// A whole policy that grants no more than the host's. Its `[audit]` is not used, nor is its `root` if the tenant
    /// has a [`workspace`](Self::workspace).
    pub fn policy(mut self, policy: Policy) -> Self {
        self.policy = Some(policy);
        self
    }

    /// Puts the tenant's policy, or else that of `host`, in force for it.
    pub(crate) fn instance(self, host: &Instance) -> Result<Instance, Error> {
        if host.tenant.is_some() || !(1..=MAX_ID).contains(&self.id.len()) {
            let message =
                format!("a tenant needs an id of 1 to {MAX_ID} bytes, and a host that is not itself a tenant");
            return Err(Error::new(ErrorKind::Policy, message));
        }
        let has_workspace = self.workspace.is_some();
        let narrowed = self.policy.map(|policy| narrow(host, policy.0, has_workspace)).transpose()?;
        let policy = narrowed.as_ref().unwrap_or(&host.policy).clone();
        let root = self.workspace.map_or_else(|| Ok(policy.root().to_owned()), |dir| absolute(&dir))?;
        if root != host.root {
            host.policy.check_ceilings(&root)?;
            narrowed.iter().try_for_each(|policy| policy.check_ceilings(&root))?;
        }

        let own = Secrets::of_tenant(&host.policy.rules, host.service.secrets.as_deref(), &self.id, self.secrets)?;
        // The host's values stay redacted even where the tenant has its own.
        let redactor = match narrowed {
            None => own.added_to(&host.principal.redactor)?,
            Some(_) => own.added_to(&host.secrets.redactor(&policy.rules)?.with_secrets_of(&host.service.masked))?,
        };
        let (catalog, host_paths) = match narrowed {
            None => (host.catalog.clone(), host.host_paths.clone()),
            Some(_) => {
                (Arc::new(host.catalog.narrowed(&policy, &redactor)?), Arc::new(policy.host_paths(&host.host_paths)))
            }
        };
        let principal = Principal::new(Some(&self.id), &policy, &root, redactor, host.principal.audit.clone());
        Instance {
            service: host.service.clone(),
            policy,
            catalog,
            tenant: Some(self.id.into()),
            principal: Arc::new(principal),
            root,
            host_paths,
            network: host.network.clone(),
            secrets: Arc::new(host.secrets.overridden_by(own)),
            handles: Vec::new(),
        }
        .with_handles(narrowed.map(|_| &*host.policy.rules))
    }
}

/// Fills in what only the host decides, and checks that the rest grants no more than the host's policy.
fn narrow(host: &Instance, mut policy: LoadedPolicy, has_workspace: bool) -> Result<LoadedPolicy, Error> {
    let (rules, above) = (Arc::make_mut(&mut policy.rules), &host.policy.rules);
    // Its grants will start from the tenant's workspace, so a deeper `root` must not excuse them.
    rules.workspace.root.take_if(|_| has_workspace);
    rules.workspace.root.get_or_insert_with(|| host.root.clone());
    rules.audit = above.audit.clone();
    rules.network = above.network.clone();
    rules.ceiling = above.ceiling.clone();
    rules.secrets.extend(above.secrets.clone());
    let mut ceiling = (**above).clone();
    ceiling.workspace.root = Some(host.root.clone());
    check_within(&ceiling, "its host's", &policy.rules, policy.root())?;
    Ok(policy)
}
