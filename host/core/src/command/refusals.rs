//! [`Refusals`]: logs what a running command was refused, and words that for the model.

use std::sync::Arc;

use toolmoat_policy::command::{Rule, join};
use toolmoat_policy::{Capability, Denial, DenialKind};

use crate::gate::{Gate, Refused};
use crate::workspace::Denials;

/// Refusals of one command that its result spells out.
const MAX_TOLD: usize = 8;

pub(super) struct Refusals {
    gate: Arc<Gate>,
    pub(super) denials: Arc<Denials>,
    rule: String,
    /// How many denials the call had before this command.
    before: usize,
    /// The redacted reasons, those for what is merely not granted last.
    told: [Vec<String>; 2],
}

impl Refusals {
    pub(super) fn new(gate: &Arc<Gate>, rule: &Rule) -> Self {
        Self {
            gate: gate.clone(),
            denials: Arc::default(),
            rule: join(&rule.words),
            before: gate.denials().len(),
            told: Default::default(),
        }
    }

    /// Logs those that the broker has made since. Should that fail, the call is aborted, which ends the command.
    pub(super) fn log(&mut self) {
        for denial in self.denials.take() {
            let is_ordinary = matches!(denial.kind, DenialKind::NotGranted | DenialKind::OutsideWorkspace);
            if let Refused::Denied(text) = self.gate.deny(denial) {
                self.told[usize::from(is_ordinary)].push(text);
            }
        }
    }

    /// Whether the broker refused anything.
    pub(super) fn is_empty(&self) -> bool {
        self.told.iter().all(Vec::is_empty)
    }

    /// The lines that follow the command's own on its standard error.
    pub(super) fn finish(&mut self) -> String {
        self.log();
        // The proxy takes its denials to the gate by itself.
        let of_proxy =
            self.gate.denials().into_iter().skip(self.before).filter(|it| it.capability == Capability::Http.as_str());
        self.told[0].extend(of_proxy.map(|denial| denial.reason));
        let left_out = self.denials.left_out();
        if left_out > 0 {
            let reason = format!("the command was refused {left_out} more times, which are not logged one by one");
            drop(self.gate.deny(Denial::new(Capability::Command, DenialKind::NotGranted, self.rule.as_str(), reason)));
        }
        let mut told = self.told.iter().flatten();
        let mut notes: String =
            told.by_ref().take(MAX_TOLD).map(|text| format!("toolmoat: the sandbox refused this: {text}\n")).collect();
        if let more @ 1.. = told.count() as u64 + left_out {
            notes += &format!("toolmoat: the sandbox refused {more} more operations\n");
        }
        notes
    }
}
