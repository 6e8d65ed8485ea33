//! What an operator does with conversations: look at them, end them, and decide the approvals that they wait for.

use toolmoat_core::conversation::{ApprovalRequest, ConversationInfo};
use toolmoat_core::error::Error;

use crate::host::Host;

/// A tenant sees only its own conversations and approvals, and the host sees everyone's. These methods may block.
impl Host {
    /// The approvals that are stored and wait for a person, oldest first.
    pub fn approvals(&self) -> Result<Vec<ApprovalRequest>, Error> {
        self.0.instance.service.desk.approvals(self.0.instance.tenant.as_deref())
    }

    /// Lets the effect that waits under `id` pass once, when the model repeats it.
    pub fn approve(&self, id: &str) -> Result<(), Error> {
        self.decide(id, true)
    }

    /// Rejects the effect that waits under `id`, or takes back its approval if that is not used yet.
    pub fn reject(&self, id: &str) -> Result<(), Error> {
        self.decide(id, false)
    }

    fn decide(&self, id: &str, approved: bool) -> Result<(), Error> {
        let instance = &self.0.instance;
        instance
            .service
            .desk
            .decide(instance.tenant.as_deref(), id, approved, Some(&instance.principal.audit))
            .map(drop)
    }

    /// Stops the MCP servers that run for this tenant, or for the host itself. Each starts again at its next call.
    /// Dropping a tenant does not stop them, since a tenant may be made anew for each request.
    pub fn stop_servers(&self) {
        self.0.instance.service.servers.end_tenant(self.0.instance.tenant.as_deref());
    }

    /// Checks that the store given to [`conversation_store`](crate::Builder::conversation_store), if any, answers.
    pub fn check_store(&self) -> Result<(), Error> {
        self.0.instance.service.desk.check()
    }

    /// Forgets the values and the labels of the state that this host or tenant has under `[tools.TABLE]`, and says
    /// whether it had any.
    pub fn clear_state(&self, table: &str) -> Result<bool, Error> {
        self.0.instance.service.desk.clear_state(self.0.instance.tenant.as_deref(), table)
    }

    /// The conversations that have a label, a variable or an approval.
    pub fn conversations(&self) -> Result<Vec<ConversationInfo>, Error> {
        let (all, tenant) = (self.0.instance.service.desk.list()?, self.0.instance.tenant.as_deref());
        Ok(all.into_iter().filter(|info| tenant.is_none() || info.tenant.as_deref() == tenant).collect())
    }

    /// Forgets the labels, variables and approvals of this host's or tenant's conversation `name`, and says whether it had
    /// any. Do this only once the model's context is gone too.
    pub fn end_conversation(&self, name: &str) -> Result<bool, Error> {
        self.end_conversation_of(self.0.instance.tenant.as_deref(), name)
    }

    pub(crate) fn end_conversation_of(&self, tenant: Option<&str>, name: &str) -> Result<bool, Error> {
        let service = &self.0.instance.service;
        service.capabilities.end_conversation(&service.desk.key(tenant, name));
        service.servers.end_conversation(tenant, name);
        service.desk.end(tenant, name)
    }
}
