//! One user of a service, with a workspace, secrets and perhaps a narrower policy of their own.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use super::{Catalog, Host, Identity, Inner, grant, secrets};
use crate::policy::{absolute, check_within};
use crate::{Error, ErrorKind, Policy};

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
    /// share of the running calls.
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
}

impl Host {
    /// A host for one tenant. It shares this one's compiled code, audit log and bound on running calls.
    pub fn tenant(&self, tenant: Tenant) -> Result<Self, Error> {
        let host = &self.0;
        if host.identity.key.is_some() || !(1..=MAX_ID).contains(&tenant.id.len()) {
            let message =
                format!("a tenant needs an id of 1 to {MAX_ID} bytes, and a host that is not itself a tenant");
            return Err(Error::new(ErrorKind::Policy, message));
        }
        let has_workspace = tenant.workspace.is_some();
        let narrowed = tenant.policy.map(|policy| narrow(host, policy, has_workspace)).transpose()?;
        let policy = narrowed.as_ref().unwrap_or(&host.policy).clone();
        let root = tenant.workspace.map_or_else(|| Ok(policy.root().to_owned()), |dir| absolute(&dir))?;
        if root != host.root {
            host.policy.check_ceilings(&root)?;
            narrowed.iter().try_for_each(|policy| policy.check_ceilings(&root))?;
        }

        let own = secrets::of_tenant(&host.policy, host.service.secrets.as_deref(), &tenant.id, tenant.secrets)?;
        let mut secrets = host.identity.secrets.clone();
        // The host's values stay redacted even where the tenant has its own.
        let redactor = match narrowed {
            None => host.identity.redactor.clone(),
            Some(_) => secrets::redactor(&policy, &secrets)?,
        };
        let redactor = redactor.with_secrets(&own).map_err(|error| Error::new(ErrorKind::Secret, error))?;
        secrets.extend(own);

        let (catalog, guarded) = match narrowed {
            None => (host.catalog.clone(), host.guarded.clone()),
            Some(_) => (
                Arc::new(Catalog::narrowed(&policy, &host.catalog, &redactor)?),
                Arc::new((*host.guarded).clone().with(&policy, &host.service.cache)),
            ),
        };
        let identity = Arc::new(Identity {
            name: Some(redactor.redact(tenant.id.as_str())),
            key: Some(tenant.id.into()),
            secrets,
            redactor,
            policy_digest: policy.digest.clone(),
            trail: host.identity.trail.clone(),
        });
        let (service, network) = (host.service.clone(), host.network.clone());
        let grants = grant::open(&policy, &root, &guarded, &network, &catalog)?;
        Ok(Self(Arc::new(Inner { service, policy, catalog, identity, root, guarded, network, grants })))
    }
}

/// Fills in what only the host decides, and checks that the rest grants no more than the host's policy.
fn narrow(host: &Inner, mut policy: Policy, has_workspace: bool) -> Result<Policy, Error> {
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
