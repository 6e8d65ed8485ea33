//! The last step before a read or an effect: raise its labels, and write its record.

use std::sync::atomic::Ordering::Relaxed;

use toolmoat_audit::Event;
use toolmoat_policy::flow::Labels;
use toolmoat_policy::{Capability, Denial, DenialKind};

use super::action::{Action, Extent};
use super::call::{Gate, Lifetime, Refused};
use super::shown::one_line;
use crate::context::Abort;
use crate::outcome::LimitKind;

/// Changes, commands and requests in one call, each of which is a line in the audit log.
const MAX_EFFECTS: usize = 10_000;

impl Gate {
    /// Lets a granted action happen, once its labels are stored and it is in the audit log.
    pub fn pass(&self, action: Action<'_>) -> Result<(), Refused> {
        let context = self.context();
        context.check()?;
        if let Some(call) = self.served() {
            return call.pass(action);
        }
        if let Action::Change(permit, None) = action
            && permit.asks()
        {
            let path = permit.request().path.to_string_lossy();
            let reason =
                format!("{path:?} needs a person's approval, which a command cannot wait for; use a file tool");
            return Err(self.deny(Denial::new(Capability::Workspace, DenialKind::Protected, path, reason)));
        }
        if self.recorder.principal.flow.is_some() {
            self.raise(action.brings(), || action.source())?;
        }
        if let Action::Read { path, extent: Extent::Contents, .. } = action {
            self.recorder.note_read(path);
        }
        let Some(effect) = action.effect() else { return Ok(()) };
        if self.effects.fetch_add(1, Relaxed) >= MAX_EFFECTS {
            let message =
                format!("the call made more than {MAX_EFFECTS} changes, commands and requests; do less at once");
            return Err(context.abort(Abort::limit(LimitKind::Effects, message)).into());
        }
        let redactor = context.redactor();
        self.recorder.write(Event::Effect {
            capability: effect.capability.as_str(),
            target: &redactor.through_escapes().redact(effect.target),
            rule: &redactor.redact(effect.rule),
            layers: effect.layers,
        })?;
        // The call may have been cancelled, or run out of time, while it waited for the embedder's code.
        if self.may_block() {
            context.check()?;
        }
        Ok(())
    }

    /// Makes sure that the conversation has `labels`. The store is consulted once in a call for each label.
    fn raise(&self, labels: Labels, source: impl FnOnce() -> String) -> Result<(), Abort> {
        let mut known = self.labels.lock();
        // A process may outlive the end of its conversation, after which the store has no label.
        if known.contains(labels) && (labels.is_empty() || matches!(self.lifetime, Lifetime::Call)) {
            return Ok(());
        }
        let stored = self.stored(self.conversation().raised())?;
        if !stored.contains(labels) {
            let target = self.context().redact_note(source());
            for label in self.stored(self.conversation().raise(labels, &one_line(target.as_str())))? {
                self.recorder.write(Event::Label { label: label.as_str(), target: &target })?;
            }
        }
        *known = stored.union(labels);
        Ok(())
    }
}
