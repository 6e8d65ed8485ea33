//! The gate of a process that outlives the call that started it: a job or a server.

use std::sync::Arc;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::Mutex;
use toolmoat_policy::{Limits, ToolConfig};

use super::call::{Gate, Lifetime};
use super::recorder::Recorder;
use crate::context::{CallContext, Caller};

const NO_DEADLINE: Duration = Duration::from_secs(10 * 365 * 24 * 60 * 60);

/// A process remembers what it was told and what it read, so calls that differ in any of this never share one.
#[derive(PartialEq)]
pub struct Identity {
    /// `None` is the host itself.
    pub tenant: Option<String>,
    /// Its name, if the policy has `[flow]`.
    pub conversation: Option<String>,
    /// A token stands for the conversation, so its secrets are fixed, and others of its tenant may have different ones.
    pub is_issued: bool,
    policy: String,
    root: String,
    /// With the conversation's variables filled in.
    config: Arc<ToolConfig>,
}

impl Identity {
    /// Whether both are one tenant in one workspace, and if so, whether they are under the same policy.
    pub fn shares_policy_with(&self, other: &Self) -> Option<bool> {
        (self.tenant == other.tenant && self.root == other.root).then(|| self.policy == other.policy)
    }
}

impl Gate {
    /// A gate with this one's tenant, conversation, table and tool, an id of its own, no deadline and no approver.
    ///
    /// It masks what this call masks, which includes the values of the workspace's dotenv files. Its context ends by
    ///  [`abandon`](CallContext::abandon), or at its limit of denials or effects.
    pub fn detached(&self) -> Arc<Self> {
        let Recorder { principal, conversation, tool, .. } = &self.recorder;
        let limits = Limits { timeout: NO_DEADLINE, ..self.config().limits };
        let context = CallContext::new(limits, self.context().redactor().clone(), Caller::default());
        let recorder = Recorder::new(principal.clone(), conversation.clone(), context.clone(), tool.as_str());
        Self::assemble(recorder, context, self.config(), None, Lifetime::Process(Mutex::default()))
    }

    /// Has `call` judge and record what this detached gate's process does, until this is called again.
    /// What the process does between calls is counted afresh after each.
    pub fn serve(&self, call: Option<&Arc<Self>>) {
        let Lifetime::Process(served) = &self.lifetime else { return };
        if let Some(ended) = std::mem::replace(&mut *served.lock(), call.cloned()) {
            self.context().take_hints().into_iter().for_each(|hint| ended.context().hint(hint));
        }
        self.denials.lock().clear();
        self.effects.store(0, Relaxed);
    }

    /// Whose calls may share a process with this one.
    pub fn identity(&self) -> Identity {
        let Recorder { principal, conversation, .. } = &self.recorder;
        Identity {
            tenant: conversation.tenant().map(str::to_owned),
            conversation: principal.flow.is_some().then(|| conversation.name().to_owned()),
            is_issued: conversation.is_issued(),
            policy: principal.policy_digest.clone(),
            root: principal.root.clone(),
            config: self.config().clone(),
        }
    }
}
