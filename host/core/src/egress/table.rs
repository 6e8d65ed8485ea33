//! [`Egress`]: what the requests of one tenant under one `[tools.NAME]` table have in common.

use std::sync::Arc;

use toolmoat_policy::ToolConfig;

use super::budget::LookUps;
use super::network::Network;
use super::pool::Pool;
use crate::rates::TableRates;
use crate::secrets::Secrets;

/// One table's way out to the network. It is the only holder of the values of secrets.
pub struct Egress {
    pub(super) network: Network,
    pub(super) secrets: Arc<Secrets>,
    pub(super) rates: TableRates,
    /// The host's table, if the tenant has a policy of its own.
    pub(super) host_table: Option<Arc<ToolConfig>>,
    /// All tables of the policy, any of which may give a server a secret.
    pub(super) tables: Arc<[Arc<ToolConfig>]>,
    pub(super) look_ups: Arc<LookUps>,
    pub(super) pool: Pool,
}

impl Egress {
    /// `rates` and `look_ups` belong to the service, so that they outlast this.
    pub fn new(network: Network, secrets: Arc<Secrets>, rates: TableRates, look_ups: Arc<LookUps>) -> Self {
        Self { network, secrets, rates, host_table: None, tables: Arc::new([]), look_ups, pool: Pool::default() }
    }

    /// Tells it of all the policy's tables.
    #[must_use]
    pub fn among(self, tables: Arc<[Arc<ToolConfig>]>) -> Self {
        Self { tables, ..self }
    }

    /// Also holds each request to the `rate` of the rule in `host_table` that covers it.
    #[must_use]
    pub fn within(self, host_table: Option<Arc<ToolConfig>>) -> Self {
        Self { host_table, ..self }
    }

    /// Whether requests carry the same secrets by either.
    pub fn has_secrets_of(&self, other: &Self) -> bool {
        Arc::ptr_eq(&self.secrets, &other.secrets) || self.secrets == other.secrets
    }

    /// The counts of the table's rates, and the host's table if the tenant has a policy of its own.
    pub(crate) fn rates(&self) -> (&TableRates, Option<&ToolConfig>) {
        (&self.rates, self.host_table.as_deref())
    }
}
