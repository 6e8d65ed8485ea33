//! Opens what each `[tools.NAME]` table grants, for one tenant.

use std::path::Path;
use std::sync::Arc;

use toolmoat_policy::{HostPaths, Policy, ToolConfig};

use crate::command::{Commands, KernelSpawner, Runner, Spawner};
use crate::egress::{Connector, Egress, LookUps, Network, Resolver, SystemConnector, SystemResolver};
use crate::error::Error;
use crate::rates::{Rates, TableId, TableRates};
use crate::secrets::Secrets;
use crate::shared_by_key::SharedByKey;
use crate::workspace::Workspace;

/// Everything that the tools of one table can reach.
pub struct ToolHandles {
    /// The table.
    pub config: Arc<ToolConfig>,
    /// The directory that its `read` and `write` apply to.
    pub workspace: Arc<Workspace>,
    /// Runs its `commands`, if it has any.
    pub commands: Option<Runner>,
    /// Sends its `http` requests.
    pub egress: Arc<Egress>,
}

/// What carries out the actions that have passed the gate. The default is this machine.
pub struct System {
    /// Looks up host names.
    pub resolver: Arc<dyn Resolver>,
    /// Opens connections.
    pub connector: Arc<dyn Connector>,
    /// Starts commands.
    pub spawner: Arc<dyn Spawner>,
}

impl Default for System {
    fn default() -> Self {
        Self {
            resolver: Arc::new(SystemResolver),
            connector: Arc::new(SystemConnector),
            spawner: Arc::new(KernelSpawner),
        }
    }
}

/// The state of the capabilities that outlasts a reload and a tenant's handle.
pub struct Capabilities {
    system: System,
    rates: Arc<Rates>,
    look_ups: SharedByKey<TableId, LookUps>,
    commands: Commands,
}

/// What sets the handles of one tenant apart from another's.
pub struct Owner<'a> {
    /// `None` is the host itself.
    pub tenant: Option<&'a Arc<str>>,
    /// The host's policy, if the tenant has one of its own.
    pub host_policy: Option<&'a Policy>,
    /// The workspace.
    pub root: &'a Path,
    /// The host's own files, which no grant reaches.
    pub host_paths: &'a Arc<HostPaths>,
    /// How requests leave.
    pub network: &'a Network,
    /// What requests may carry.
    pub secrets: &'a Arc<Secrets>,
}

impl Capabilities {
    /// No rule has been used yet.
    pub fn new(system: System) -> Self {
        let commands = Commands::new(system.spawner.clone());
        Self { system, rates: Arc::default(), look_ups: SharedByKey::default(), commands }
    }

    /// Ends the jobs of the conversation with this key, and forgets its outputs.
    pub fn end_conversation(&self, key: &str) {
        self.commands.end_conversation(key);
    }

    /// The network as `policy` sets it up.
    pub fn network(&self, policy: &Policy) -> Result<Network, Error> {
        Network::new(&policy.network, self.system.resolver.clone(), self.system.connector.clone())
    }

    /// The handles of each table of `policy`, in its order.
    pub fn open(&self, policy: &Policy, owner: &Owner<'_>) -> Result<Vec<ToolHandles>, Error> {
        let workspace = Arc::new(Workspace::open(owner.root, &policy.workspace, owner.host_paths)?.with_labels(policy));
        let tables: Arc<[_]> = policy.tools.as_slice().into();
        let open = |config: &Arc<ToolConfig>| {
            // A tenant's table may have any name, so its state is kept under that of the host's table.
            let above = owner.host_policy.and_then(|policy| {
                let alike = policy.tools.iter().filter(|other| other.has_tools_of(config));
                alike.min_by_key(|other| other.name != config.name)
            });
            let table = TableId { tenant: owner.tenant.cloned(), table: above.unwrap_or(config).name.as_str().into() };
            let look_ups = self.look_ups.get(table.clone(), LookUps::default);
            let rates = TableRates::new(&self.rates, table);
            let egress = Egress::new(owner.network.clone(), owner.secrets.clone(), rates, look_ups);
            let egress = Arc::new(egress.among(tables.clone()).within(above.cloned()));
            Ok(ToolHandles {
                config: config.clone(),
                commands: (config.as_written().command_rules().count() > 0)
                    .then(|| self.commands.runner(&workspace, config, owner.host_paths, &egress)),
                egress,
                workspace: workspace.clone(),
            })
        };
        policy.tools.iter().map(open).collect()
    }
}
