//! [`Invocation`]: one command of one call, and the handles that it was given.

use std::sync::Arc;

use toolmoat_policy::command::{Rule, join};
use toolmoat_policy::flow::Labels;
use toolmoat_policy::{Capability, Denial, DenialKind};

use super::error::CommandError;
use super::request::Request;
use super::table::Table;
use crate::context::CallContext;
use crate::gate::Gate;

#[derive(Clone, Copy)]
pub(super) struct Invocation<'a> {
    pub(super) gate: &'a Arc<Gate>,
    pub(super) table: &'a Table,
    pub(super) request: &'a Request,
}

impl<'a> Invocation<'a> {
    pub(super) fn context(self) -> &'a CallContext {
        self.gate.context()
    }

    pub(super) fn rule(self) -> &'a Rule {
        self.request.permit.rule()
    }

    /// The labels of all that the command could read.
    pub(super) fn labels(self) -> Labels {
        self.table
            .workspace
            .labels()
            .map(|labels| labels.of_command(self.gate.config(), self.rule()))
            .unwrap_or_default()
    }

    /// The command line, as the audit log shows it.
    pub(super) fn line(self) -> String {
        join(self.request.permit.argv())
    }

    /// Logs a denial of the whole command.
    pub(super) fn deny(self, kind: DenialKind, reason: String) -> CommandError {
        self.gate.deny(Denial::new(Capability::Command, kind, self.line(), reason)).into()
    }
}
