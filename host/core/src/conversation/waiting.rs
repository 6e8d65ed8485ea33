//! One conversation's approvals: stored, spent once, and bounded so that a model cannot wear a person down.

use std::io;
use std::path::PathBuf;

use super::approval::ApprovalRequest;
use super::handle::Conversation;
use super::records::{APPROVAL_PREFIX, ApprovalLink, ApprovalRecord, ConversationRecord, approval_key};
use crate::ambient;

/// Approvals that one conversation may have waiting in the store, and likewise before an approver.
const MAX_WAITING: usize = 8;
/// Approvals in one store.
const MAX_STORED: usize = 10_000;
/// Questions before approvers in one host. Each holds two threads and an instance.
const MAX_ASKING: usize = 256;
/// After this many refusals within [`REFUSAL_SECONDS`], a conversation's person is left in peace.
const MAX_REFUSALS: usize = 10;
const REFUSAL_SECONDS: u64 = 600;

/// What the store says of one effect.
pub(crate) enum Standing {
    /// Nobody has been asked.
    Unasked,
    /// The approval with this id waits.
    Waiting(String),
    /// The approval with this id was granted, and is now spent.
    Spent(String),
}

/// Why nobody is asked.
#[derive(Debug, thiserror::Error)]
pub(crate) enum TooMany {
    #[error("too many approvals wait already, so nobody was asked; have the user decide those first")]
    Waiting,
    #[error("{MAX_REFUSALS} approvals were refused in ten minutes, so nobody is asked for now; stop and tell the user")]
    Refused,
}

/// Counts a question that is before an approver, until it is dropped.
pub(crate) struct Asking<'a>(&'a Conversation);

/// An id that nobody can guess.
pub(crate) fn new_id() -> io::Result<String> {
    ambient::random_bytes::<8>().map(hex::encode)
}

impl ConversationRecord {
    fn forget_old(&mut self) {
        let now = ambient::unix_time();
        self.approvals.retain(|link| link.expires > now);
        self.refusals.retain(|time| time.saturating_add(REFUSAL_SECONDS) > now);
    }
}

impl Conversation {
    /// Spends the approval of the effect with this digest, if a person has granted one. Of any number of processes that
    /// try at once, one gets it.
    pub(crate) fn spend_approval(&self, digest: &str) -> io::Result<Standing> {
        let mut record = self.record()?;
        record.forget_old();
        let Some(ApprovalLink { id, .. }) = record.approvals.into_iter().find(|link| link.digest == digest) else {
            return Ok(Standing::Unasked);
        };
        let standing = self.desk.store.update(&approval_key(&id), |stored: &mut Option<ApprovalRecord>| {
            match (stored.take_if(|stored| stored.approved), &stored) {
                (Some(_), _) => Standing::Spent(id.clone()),
                (None, Some(_)) => Standing::Waiting(id.clone()),
                (None, None) => Standing::Unasked,
            }
        })?;
        if !matches!(standing, Standing::Waiting(_)) {
            self.update(|record| record.approvals.retain(|link| link.id != id))?;
        }
        Ok(standing)
    }

    /// Stores a request for the effect with this digest. Returns its id, or that of one stored meanwhile for the same.
    pub(crate) fn store_approval(
        &self,
        request: ApprovalRequest,
        digest: &str,
        log: Option<PathBuf>,
    ) -> io::Result<Result<String, TooMany>> {
        let store = &self.desk.store;
        if store.keys(APPROVAL_PREFIX)?.len() >= MAX_STORED && self.desk.sweep(|_| Ok(()))? >= MAX_STORED {
            return Ok(Err(TooMany::Waiting));
        }
        let link = ApprovalLink { id: request.id.clone(), digest: digest.to_owned(), expires: request.expires };
        let record = || ApprovalRecord {
            conversation: self.key.clone(),
            approved: false,
            log: log.clone(),
            request: request.clone(),
        };
        store.update(&approval_key(&link.id), |stored| *stored = Some(record()))?;
        let mut expired = Vec::new();
        let linked = self.update(|record| {
            expired = record.approvals.iter().map(|link| link.id.clone()).collect();
            record.forget_old();
            expired.retain(|id| record.approvals.iter().all(|link| link.id != *id));
            match record.approvals.iter().find(|other| other.digest == digest) {
                Some(same) => Ok(same.id.clone()),
                None if record.refusals.len() >= MAX_REFUSALS => Err(TooMany::Refused),
                None if record.approvals.len() >= MAX_WAITING => Err(TooMany::Waiting),
                None => {
                    record.approvals.push(link.clone());
                    Ok(link.id.clone())
                }
            }
        });
        expired.extend((!matches!(&linked, Ok(Ok(id)) if *id == link.id)).then(|| link.id.clone()));
        expired.iter().try_for_each(|id| self.desk.withdraw(id))?;
        linked
    }

    /// Makes sure that one more question may go before an approver. `is_new` says that it is not stored already.
    pub(crate) fn begin_asking(&self, is_new: bool) -> io::Result<Result<Asking<'_>, TooMany>> {
        let mut record = self.record()?;
        record.forget_old();
        if record.refusals.len() >= MAX_REFUSALS {
            return Ok(Err(TooMany::Refused));
        }
        // An approver may answer `Later` to each.
        if is_new && record.approvals.len() >= MAX_WAITING {
            return Ok(Err(TooMany::Waiting));
        }
        let mut asking = self.desk.asking.lock();
        if asking.values().sum::<usize>() >= MAX_ASKING || asking.get(&self.key).is_some_and(|own| *own >= MAX_WAITING)
        {
            return Ok(Err(TooMany::Waiting));
        }
        *asking.entry(self.key.clone()).or_default() += 1;
        Ok(Ok(Asking(self)))
    }

    /// Deletes a stored approval, granted or not.
    pub(crate) fn withdraw_approval(&self, id: &str) -> io::Result<()> {
        self.desk.withdraw(id)?;
        self.update(|record| record.approvals.retain(|link| link.id != id))
    }

    /// Counts a question that a person was shown and did not approve.
    pub(crate) fn note_refusal(&self) -> io::Result<()> {
        self.update(|record| {
            record.forget_old();
            record.refusals.push(ambient::unix_time());
        })
    }
}

impl Drop for Asking<'_> {
    fn drop(&mut self) {
        let mut asking = self.0.desk.asking.lock();
        if let Some(count @ 2..) = asking.remove(&self.0.key) {
            asking.insert(self.0.key.clone(), count - 1);
        }
    }
}
