//! [`Desk`]: the operator's side of a store. It lists and ends conversations, and decides stored approvals.

use std::collections::{BTreeMap, HashMap};
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::Serialize;
use toolmoat_audit::{Event, Log, Record};
use toolmoat_redact::Redactor;

use super::approval::{ApprovalRequest, Raised};
use super::local_store::LocalStore;
use super::records::{self, APPROVAL_PREFIX, ApprovalRecord, ConversationRecord, TokenRecord, approval_key};
use super::store::{ConversationStore, parse};
use super::token;
use crate::ambient;
use crate::audit::AuditTarget;
use crate::error::{Error, ErrorKind};
use crate::policy::LoadedPolicy;

/// The `channel` of an approval that waits in the store.
pub(crate) const STORED: &str = "stored";

/// A conversation as it is stored.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[non_exhaustive]
pub struct ConversationInfo {
    /// Its name.
    pub name: String,
    /// Its tenant's id.
    pub tenant: Option<String>,
    /// Its variables.
    pub vars: BTreeMap<String, String>,
    /// `untrusted` and `sensitive`, in the order in which reads raised them.
    pub labels: Vec<String>,
    /// The read that raised each.
    pub reads: Vec<Raised>,
}

/// The conversations in one store.
pub struct Desk {
    pub(super) store: Arc<dyn ConversationStore>,
    /// How the keys of this desk's conversations start. Empty for the desk of every policy.
    pub(super) prefix: String,
    /// The store is the embedder's own code, which may take any time.
    pub(super) may_block: bool,
    /// How many questions each conversation has before an approver now, in this process.
    pub(super) asking: Mutex<HashMap<String, usize>>,
}

impl Desk {
    /// The conversations of `policy` in this user's state directory. A policy is known by the path of its file.
    pub fn of(policy: &LoadedPolicy) -> Self {
        // The file's own link is not followed: Kubernetes points it somewhere new at each update.
        let path = ambient::real_path(&policy.rules.dir)
            .join(policy.file().and_then(|file| file.file_name()).unwrap_or_default());
        Self { prefix: records::conversation_prefix(path.as_os_str().as_encoded_bytes()), ..Self::local() }
    }

    /// The approvals of all policies in this user's state directory.
    pub fn local() -> Self {
        Self {
            store: Arc::new(LocalStore::new(None)),
            prefix: String::new(),
            may_block: false,
            asking: Mutex::default(),
        }
    }

    /// The conversations in the embedder's own store. All hosts that use it share them, wherever their policy files are.
    pub fn in_store(store: Arc<dyn ConversationStore>) -> Self {
        Self { store, prefix: records::conversation_prefix(b""), may_block: true, asking: Mutex::default() }
    }

    /// Whether a host that starts under `policy` would find this desk's conversations.
    pub fn serves(&self, policy: &LoadedPolicy) -> bool {
        self.may_block || self.prefix == Self::of(policy).prefix
    }

    /// What names a conversation among those of every tenant.
    pub fn key(&self, tenant: Option<&str>, name: &str) -> String {
        records::conversation_key(&self.prefix, tenant, name)
    }

    /// Every conversation that has a label, a variable or an approval, by tenant and name.
    pub fn list(&self) -> Result<Vec<ConversationInfo>, Error> {
        let mut all = Vec::new();
        for key in self.store.keys(&self.prefix).map_err(failed)? {
            all.extend(self.store.read(&key).map_err(failed)?.map(info));
        }
        all.sort_by(|a, b| (&a.tenant, &a.name).cmp(&(&b.tenant, &b.name)));
        Ok(all)
    }

    /// One conversation, if anything is stored of it.
    pub fn show(&self, tenant: Option<&str>, name: &str) -> Result<Option<ConversationInfo>, Error> {
        Ok(self.store.read(&self.key(tenant, name)).map_err(failed)?.map(info))
    }

    /// Forgets a conversation's labels, variables, approvals and token, even if its record is damaged. Says whether there
    /// was one.
    pub fn end(&self, tenant: Option<&str>, name: &str) -> Result<bool, Error> {
        let key = self.key(tenant, name);
        let text = self.store.take(&key).map_err(failed)?;
        let record: ConversationRecord = text.as_deref().and_then(|text| parse(&key, text).ok()).unwrap_or_default();
        record.approvals.iter().try_for_each(|link| self.withdraw(&link.id)).map_err(failed)?;
        // The token goes last: if the store fails on the way, it is what leads a second attempt here.
        Ok(self.revoke_token(tenant, name).map_err(failed)? || text.is_some())
    }

    fn revoke_token(&self, tenant: Option<&str>, name: &str) -> io::Result<bool> {
        let Some(tenant) = tenant.filter(|_| token::expiry(name).is_some()) else { return Ok(false) };
        let revoke = |record: &mut Option<TokenRecord>| record.take_if(|record| record.tenant == tenant).is_some();
        self.store.update(&self.token_key(name), revoke)
    }

    pub(super) fn token_key(&self, id: &str) -> String {
        records::token_key(&self.prefix, id)
    }

    /// Checks that the embedder's store answers. The local one is not opened for this.
    pub fn check(&self) -> Result<(), Error> {
        if self.may_block { self.store.get(&self.key(None, "")).map(drop).map_err(failed) } else { Ok(()) }
    }

    /// The approvals that wait, oldest first: those of `tenant`, or all.
    pub fn approvals(&self, tenant: Option<&str>) -> Result<Vec<ApprovalRequest>, Error> {
        self.oldest_approvals(tenant, None, usize::MAX)
    }

    /// The first `limit` of those, or of the ones among them that belong to `conversation`.
    pub fn oldest_approvals(
        &self,
        tenant: Option<&str>,
        conversation: Option<&str>,
        limit: usize,
    ) -> Result<Vec<ApprovalRequest>, Error> {
        let mut waiting: Vec<ApprovalRequest> = Vec::new();
        let keep = |record: ApprovalRecord| {
            let is_wanted = !record.approved && conversation.is_none_or(|name| name == record.request.conversation);
            if is_wanted && self.owns(&record, tenant)? {
                let place = waiting.partition_point(|other| other.expires <= record.request.expires);
                waiting.insert(place, record.request);
                waiting.truncate(limit);
            }
            Ok(())
        };
        self.sweep(keep).map_err(failed)?;
        Ok(waiting)
    }

    /// Approves or rejects a waiting approval of `tenant`, or of anyone, once that is in the audit log.
    ///
    /// The record goes to `audit`, or else to the log of the policy under which the person was asked.
    pub fn decide(
        &self,
        tenant: Option<&str>,
        id: &str,
        approved: bool,
        audit: Option<&AuditTarget>,
    ) -> Result<ApprovalRequest, Error> {
        let absent = || {
            let message = format!("no approval {id:?} waits: it was decided, or has expired; see `toolmoat approvals`");
            Error::new(ErrorKind::Conversation, message)
        };
        let key = (id.len() <= 64 && id.bytes().all(|byte| byte.is_ascii_hexdigit()))
            .then(|| approval_key(&id.to_lowercase()));
        let key = key.ok_or_else(absent)?;
        let record: ApprovalRecord = self.store.read(&key).map_err(failed)?.ok_or_else(absent)?;
        // An approval can be taken back until it is used.
        if (record.approved && approved)
            || record.request.expires <= ambient::unix_time()
            || !self.owns(&record, tenant).map_err(failed)?
        {
            return Err(absent());
        }
        log_decision(&record, approved, audit)?;
        let decide = |stored: &mut Option<ApprovalRecord>| {
            let waited = stored.is_some();
            *stored = stored.take().filter(|_| approved).map(|stored| ApprovalRecord { approved, ..stored });
            waited
        };
        if !self.store.update(&key, decide).map_err(failed)? {
            return Err(absent());
        }
        if !approved {
            let refuse = |stored: &mut Option<ConversationRecord>| {
                if let Some(stored) = stored {
                    stored.approvals.retain(|link| link.id != record.request.id);
                    stored.refusals.push(ambient::unix_time());
                }
            };
            self.store.update(&record.conversation, refuse).map_err(failed)?;
        }
        Ok(record.request)
    }

    fn owns(&self, record: &ApprovalRecord, tenant: Option<&str>) -> io::Result<bool> {
        let conversation: Option<ConversationRecord> = self.store.read(&record.conversation)?;
        Ok(record.conversation.starts_with(&self.prefix)
            && conversation.is_some_and(|it| tenant.is_none() || it.tenant.as_deref() == tenant))
    }

    /// Deletes the approvals that have expired, shows each of the rest to `visit`, and returns how many those are.
    pub(super) fn sweep(&self, mut visit: impl FnMut(ApprovalRecord) -> io::Result<()>) -> io::Result<usize> {
        let (now, mut kept) = (ambient::unix_time(), 0);
        for key in self.store.keys(APPROVAL_PREFIX)? {
            // One that cannot be parsed can never be spent, and must not hide the others.
            match self.store.get(&key)?.and_then(|text| parse::<ApprovalRecord>(&key, &text).ok()) {
                Some(record) if record.request.expires <= now => self.withdraw(&record.request.id)?,
                Some(record) => {
                    visit(record)?;
                    kept += 1;
                }
                None => {}
            }
        }
        Ok(kept)
    }

    pub(super) fn withdraw(&self, id: &str) -> io::Result<()> {
        self.store.update(&approval_key(id), |record: &mut Option<ApprovalRecord>| *record = None)
    }
}

fn info(record: ConversationRecord) -> ConversationInfo {
    let ConversationRecord { name, tenant, vars, labels: reads, .. } = record;
    ConversationInfo { name, tenant, vars, labels: reads.iter().map(|read| read.label.clone()).collect(), reads }
}

fn log_decision(record: &ApprovalRecord, approved: bool, audit: Option<&AuditTarget>) -> Result<(), Error> {
    let unlogged =
        |cause: &dyn std::fmt::Display| Error::new(ErrorKind::Audit, format!("nothing was decided: {cause}"));
    let target = match (audit, &record.log) {
        (Some(target), _) => target.clone(),
        (None, Some(path)) => AuditTarget::File(Log::open(path, None).map_err(|error| unlogged(&error))?.into()),
        // The embedder's sink is out of reach. It gets a record when the approval is used.
        (None, None) => AuditTarget::Discard,
    };
    let (request, redactor) = (&record.request, Redactor::builtin());
    let tenant = request.tenant.as_deref().map(|tenant| redactor.redact(tenant));
    let decision = if approved { "approved" } else { "rejected" };
    let record = Record {
        time: ambient::now(),
        call_id: &request.call_id,
        tool: &redactor.redact(request.tool.as_str()),
        tenant: tenant.as_ref(),
        conversation: Some(&redactor.redact(request.conversation.as_str())),
        event: Event::Approval { id: &request.id, decision, channel: STORED },
    };
    target.write(&record).map_err(|error| unlogged(&error))
}

pub(super) fn failed(error: io::Error) -> Error {
    Error::of_store(format!("the store of conversations failed: {error}"))
}
