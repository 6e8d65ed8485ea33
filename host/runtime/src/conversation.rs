//! One conversation of a model: its name, its variables and what its user typed.

use std::collections::BTreeMap;
use std::sync::{Arc, OnceLock};

use toolmoat_core::context::Caller;
use toolmoat_core::conversation::{self as core, Approver};
use toolmoat_core::error::Error;
use toolmoat_core::gate::Gate;
use toolmoat_policy::ToolConfig;
use toolmoat_policy::flow::UserText;

use crate::instance::Instance;
use crate::tool::Tool;

/// What [`Host::conversation`](crate::Host::conversation) takes.
///
/// The name must come from you or your user's session, never from the model: a new name has no labels.
#[must_use]
#[derive(Clone)]
pub struct Conversation {
    name: String,
    vars: BTreeMap<String, String>,
    user_text: UserText,
    issued: bool,
}

impl Conversation {
    /// `name`, of 1 to 256 bytes, stands in each of the conversation's audit records.
    pub fn new(name: impl Into<String>) -> Self {
        Self { name: name.into(), vars: BTreeMap::new(), user_text: UserText::default(), issued: false }
    }

    /// One that a token stands for.
    pub(crate) fn issued(id: &str) -> Self {
        Self { issued: true, ..Self::new(id) }
    }

    /// The value of one of the policy's `[conversation] vars`. Values are fixed when a conversation begins.
    pub fn var(mut self, name: impl Into<String>, value: impl Into<String>) -> Self {
        self.vars.insert(name.into(), value.into());
        self
    }

    /// Something that the user typed, whose addresses then count as listed destinations. It is not stored, so give all
    /// of it each time. Never give text that a tool returned, that the model wrote, or that a stranger sent.
    pub fn user_text(mut self, text: impl AsRef<str>) -> Self {
        self.user_text.add(text.as_ref());
        self
    }
}

/// A policy in force for one tenant, and the conversation that its calls belong to.
pub(crate) struct Session {
    pub(crate) instance: Arc<Instance>,
    conversation: Arc<core::Conversation>,
    /// Whether the embedder named the conversation.
    pub(crate) named: bool,
    /// Each table with the variables filled in. Empty if there are none.
    bound: Vec<Arc<ToolConfig>>,
    /// The tools, described with those tables.
    listed: OnceLock<Vec<Tool>>,
}

impl Session {
    /// The conversation `default` of `instance`, in which no variable is set.
    pub(crate) fn new(instance: Instance) -> Self {
        let conversation = core::Conversation::default_of(&instance.service.desk, instance.tenant.as_ref()).into();
        Self { instance: Arc::new(instance), conversation, named: false, bound: Vec::new(), listed: OnceLock::new() }
    }

    pub(crate) fn named(instance: Arc<Instance>, given: Conversation) -> Result<Self, Error> {
        let Instance { service, tenant, principal, policy, .. } = &*instance;
        let conversation = core::Conversation::new(&service.desk, tenant.as_ref(), &given.name, &principal.redactor)?
            .issued(given.issued)
            .with_vars(&policy.rules, given.vars)?
            .with_user_text(given.user_text);
        let vars = conversation.vars();
        let bind = |table: &Arc<ToolConfig>| table.bind(vars).map_or_else(|| table.clone(), Arc::new);
        let bound = if vars.is_empty() { Vec::new() } else { policy.rules.tools.iter().map(bind).collect() };
        Ok(Self { instance, conversation: conversation.into(), named: true, bound, listed: OnceLock::new() })
    }

    pub(crate) fn tools(&self) -> &[Tool] {
        let Instance { catalog, principal, .. } = &*self.instance;
        if self.bound.is_empty() {
            return &catalog.listed;
        }
        self.listed.get_or_init(|| catalog.described_with(&self.bound, &principal.redactor))
    }

    /// Begins a call of `tool`. A call of a tool that does not exist is granted nothing.
    pub(crate) fn gate(&self, tool: &str, caller: Caller, approver: Option<Arc<dyn Approver>>) -> Arc<Gate> {
        let Instance { catalog, handles, principal, service, .. } = &*self.instance;
        let config =
            catalog.route(tool).map(|route| self.bound.get(route.table).unwrap_or(&handles[route.table].config));
        let config = config.cloned().unwrap_or_else(|| ToolConfig::ungranted().into());
        Gate::new(principal, &self.conversation, &config, tool, caller, approver.or_else(|| service.approver.clone()))
    }
}
