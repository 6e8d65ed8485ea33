//! [`CommandScope`]: what sets the view of a running command apart from its tool's.

use std::collections::HashSet;
use std::path::Path;
use std::sync::Arc;

use parking_lot::Mutex;
use toolmoat_policy::command::{EntryKind, Reach, Rule};
use toolmoat_policy::workspace::{Grant, Permit, Refusal, Rules};
use toolmoat_policy::{Denial, DenialKind};

/// Distinct denials of one command that are kept: this many for what is not granted, and as many for all the rest.
const MAX_DENIALS: usize = 40;

/// Says of a real path whether it lies outside the workspace, where the command can read it.
pub(crate) type ReadsOutside = Arc<dyn Fn(&Path) -> bool + Send + Sync>;

pub(crate) struct CommandScope {
    /// Its tool's paths and its rule's together.
    pub(super) paths: Grant,
    rule: Rule,
    pub(super) denials: Arc<Denials>,
    pub(super) reads_outside: ReadsOutside,
}

impl CommandScope {
    pub(crate) fn new(tool: &Grant, rule: Rule, denials: Arc<Denials>, reads_outside: ReadsOutside) -> Self {
        Self { paths: Reach::new(tool, &rule).paths(), rule, denials, reads_outside }
    }

    pub(super) fn decide_change<'a>(
        &'a self,
        rules: &Rules,
        path: &'a Path,
        kind: EntryKind,
    ) -> Result<Permit<'a>, Refusal> {
        Reach::new(&self.paths, &self.rule).decide_change(&self.paths, rules, path, kind)
    }
}

/// A command's denials, on their way from the broker's thread to the audit log, which may be slow.
#[derive(Default)]
pub struct Denials(Mutex<Kept>);

#[derive(Default)]
struct Kept {
    /// Apart by kind, so that a flood of ordinary denials cannot keep an attempt on a protected file out of the log.
    seen: [HashSet<String>; 2],
    unlogged: Vec<Denial>,
    left_out: u64,
}

impl Denials {
    /// Whether it is for something that is merely not granted, which honest programs often try.
    pub(crate) fn is_ordinary(denial: &Denial) -> bool {
        matches!(denial.kind, DenialKind::NotGranted | DenialKind::OutsideWorkspace)
    }

    pub(crate) fn add(&self, denial: Denial) {
        let kept = &mut *self.0.lock();

        let seen = &mut kept.seen[usize::from(Self::is_ordinary(&denial))];
        if seen.len() < MAX_DENIALS && seen.insert(denial.reason.clone()) {
            kept.unlogged.push(denial);
        } else if !seen.contains(&denial.reason) {
            kept.left_out += 1;
        }
    }

    /// Those that were added since this was last asked.
    pub(crate) fn take(&self) -> Vec<Denial> {
        std::mem::take(&mut self.0.lock().unlogged)
    }

    /// Has each denial count as new again.
    pub(crate) fn forget(&self) {
        self.0.lock().seen.iter_mut().for_each(HashSet::clear);
    }

    /// How many were only counted since this was last asked.
    pub(crate) fn take_left_out(&self) -> u64 {
        std::mem::take(&mut self.0.lock().left_out)
    }
}
