//! Changes that wait for a person. The write lock is dropped while they think, and the change is judged anew afterwards.

use toolmoat_policy::workspace::Permit;

use super::error::{FsError, Result};
use super::view::View;
use crate::gate::{Change, Clearance, Proposal, Verdict};

/// How often a person is asked about one change to a file that keeps changing meanwhile.
const MAX_QUESTIONS: usize = 3;

/// What a person has approved for one try at a change: the digest of the effect, and the proof.
pub(super) struct Approved(Option<(String, Clearance)>);

impl View {
    /// Runs `attempt` under the write lock. If it needs an approval, this gets one and runs it again.
    pub(super) fn locked<T>(&self, attempt: impl Fn(&mut Approved) -> Result<T>) -> Result<T> {
        let mut approved = Approved(None);
        for asked in 0.. {
            let result = self.write_lock().and_then(|_lock| attempt(&mut approved));
            match result {
                Err(FsError::NeedsApproval(_)) if asked == MAX_QUESTIONS => break,
                Err(FsError::NeedsApproval(question)) => {
                    approved = Approved(Some((question.digest.clone(), self.gate.ask(&question)?)));
                }
                other => return other,
            }
        }
        Err(FsError::Changed("it kept changing while a person was asked; try again"))
    }

    /// The clearance for `change` to the entry at `path`, if that is just what was approved.
    ///
    /// A command's view gets none, because the broker may not wait, and the gate then refuses the change.
    pub(super) fn clearance(
        &self,
        approved: &mut Approved,
        path: &str,
        change: Change<'_>,
    ) -> Result<Option<Clearance>> {
        if self.is_for_command() {
            return Ok(None);
        }
        match (self.gate.judge(Proposal::Change { path, change })?, approved.0.take()) {
            (Verdict::Allow(clearance), _) => Ok(Some(clearance)),
            (Verdict::Ask(question), Some((digest, clearance))) if digest == question.digest => Ok(Some(clearance)),
            (Verdict::Ask(question), _) => Err(FsError::NeedsApproval(question.into())),
        }
    }

    /// Spends a permit like [`audit_write`](Self::audit_write), once a person has approved `words` if the path needs that.
    pub(super) fn audit_approved<'a>(
        &self,
        approved: &mut Approved,
        permit: Permit<'a>,
        words: &str,
    ) -> Result<&'a str> {
        let path = permit.request().path.to_string_lossy();
        let clearance = if permit.asks() { self.clearance(approved, &path, Change::Other(words))? } else { None };
        self.audit_cleared(permit, clearance.as_ref())
    }
}
