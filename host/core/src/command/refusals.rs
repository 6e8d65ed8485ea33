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
    /// How many of the gate's denials are not this command's, or have been gathered.
    before: usize,
    /// The redacted reasons. The second list has the ordinary ones, which the model is told last.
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

    /// Logs the broker's new refusals. Should that fail, the call is aborted, which ends the command.
    pub(super) fn log(&mut self) {
        for denial in self.denials.take() {
            let is_ordinary = Denials::is_ordinary(&denial);
            if let Refused::Denied(text) = self.gate.deny(denial) {
                self.told[usize::from(is_ordinary)].push(text);
            }
        }
    }

    /// The lines for what was refused since this was last asked, which a job's output gains as it runs.
    pub(super) fn take_notes(&mut self) -> String {
        self.gather();
        self.told.iter_mut().flat_map(std::mem::take).map(|text| note(&text)).collect()
    }

    fn gather(&mut self) {
        self.log();
        // The proxy takes its denials to the gate by itself.
        let all = self.gate.denials();
        let new = all.iter().skip(std::mem::replace(&mut self.before, all.len()));
        self.told[0].extend(new.filter(|it| it.capability == Capability::Http.as_str()).map(|it| it.reason.clone()));
    }

    /// The lines that follow the command's own on its standard error.
    pub(super) fn finish(&mut self) -> String {
        self.gather();
        let left_out = log_left_out(&self.gate, &self.denials, &self.rule);
        let mut told = self.told.iter().flatten();
        let mut notes: String = told.by_ref().take(MAX_TOLD).map(|text| note(text)).collect();
        if let more @ 1.. = told.count() as u64 + left_out {
            notes += &format!("toolmoat: the sandbox refused {more} more operations\n");
        }
        notes
    }
}

/// Writes one record for the refusals that `denials` only counted, and returns their number.
pub(super) fn log_left_out(gate: &Gate, denials: &Denials, rule: &str) -> u64 {
    let left_out = denials.take_left_out();
    if left_out > 0 {
        let reason = format!("the command was refused {left_out} more times, which are not logged one by one");
        drop(gate.deny(Denial::new(Capability::Command, DenialKind::NotGranted, rule, reason)));
    }
    left_out
}

fn note(reason: &str) -> String {
    format!("toolmoat: the sandbox refused this: {reason}\n")
}
