//! [`Conversation`]: one conversation's name, variables and labels.

use std::collections::BTreeMap;
use std::io;
use std::sync::Arc;

use parking_lot::Mutex;
use toolmoat_policy::Policy;
use toolmoat_policy::flow::{Label, Labels, UserText};
use toolmoat_redact::{Redacted, Redactor};

use super::approval::Raised;
use super::desk::{Desk, failed};
use super::records::ConversationRecord;
use super::store::parse;
use crate::error::{Error, ErrorKind};

/// The conversation of a call whose caller names none.
pub const DEFAULT: &str = "default";
/// Bytes in a conversation's name.
const MAX_NAME: usize = 256;

/// A handle on one conversation. What it has read is in the store, where every other handle sees it.
pub struct Conversation {
    pub(super) desk: Arc<Desk>,
    pub(super) key: String,
    name: String,
    shown: Redacted,
    tenant: Option<Arc<str>>,
    vars: BTreeMap<String, String>,
    user_text: UserText,
    /// A token stands for it, so it was stored when it began.
    issued: bool,
    /// The record as it was last read, and its labels. It only spares parsing the same text again.
    parsed: Mutex<(String, Labels)>,
}

impl Conversation {
    /// A handle with no variables. The store is not touched.
    pub fn new(desk: &Arc<Desk>, tenant: Option<&Arc<str>>, name: &str, redactor: &Redactor) -> Result<Self, Error> {
        if !(1..=MAX_NAME).contains(&name.len()) || name.contains(char::is_control) {
            let message = format!("a conversation needs a name of 1 to {MAX_NAME} bytes, with no control character");
            return Err(Error::new(ErrorKind::Conversation, message));
        }
        Ok(Self::named(desk, tenant, name, redactor))
    }

    /// The conversation [`DEFAULT`], with no variables.
    pub fn default_of(desk: &Arc<Desk>, tenant: Option<&Arc<str>>) -> Self {
        Self::named(desk, tenant, DEFAULT, &Redactor::builtin())
    }

    fn named(desk: &Arc<Desk>, tenant: Option<&Arc<str>>, name: &str, redactor: &Redactor) -> Self {
        Self {
            key: desk.key(tenant.map(|id| &**id), name),
            desk: desk.clone(),
            name: name.to_owned(),
            shown: redactor.redact(name),
            tenant: tenant.cloned(),
            vars: BTreeMap::new(),
            user_text: UserText::default(),
            issued: false,
            parsed: Mutex::default(),
        }
    }

    /// Says whether a token stands for it. If so, a missing record is an error: the conversation has ended, and a call
    /// that is still under way must not go on without its labels.
    #[must_use]
    pub fn issued(self, issued: bool) -> Self {
        Self { issued, ..self }
    }

    /// Begins the conversation with `vars`, or goes on with it. Going on takes the same variables, or none for "as before".
    pub fn with_vars(mut self, policy: &Policy, vars: BTreeMap<String, String>) -> Result<Self, Error> {
        let refuse = |message: String| Error::new(ErrorKind::Conversation, message);
        policy.check_vars(&vars).map_err(refuse)?;
        if policy.vars.is_empty() {
            return Ok(self);
        }
        self.vars = vars;
        let fixed = self.update(|record| record.vars.clone()).map_err(failed)?;
        if !self.vars.is_empty() && self.vars != fixed {
            return Err(refuse(format!(
                "the conversation {:?} began with other variables, which cannot change; name a new conversation, or end \
                 this one with `toolmoat conversation end`",
                self.shown.as_str()
            )));
        }
        // A variable that the policy no longer declares is of no use, and the store may hold anything.
        let declared = fixed.into_iter().filter(|(name, _)| policy.vars.contains(name)).collect();
        policy.check_vars(&declared).map_err(refuse)?;
        Ok(Self { vars: declared, ..self })
    }

    /// Has the addresses in what the user typed count as listed destinations.
    #[must_use]
    pub fn with_user_text(self, user_text: UserText) -> Self {
        Self { user_text, ..self }
    }

    /// Tells it from every other conversation of every tenant and policy.
    pub fn key(&self) -> &str {
        &self.key
    }

    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its tenant's id.
    pub fn tenant(&self) -> Option<&str> {
        self.tenant.as_deref()
    }

    /// Its variables.
    pub fn vars(&self) -> &BTreeMap<String, String> {
        &self.vars
    }

    /// Whether the store has a record of it. It has none before the first label or variable, and none after its end.
    pub(crate) fn is_stored(&self) -> io::Result<bool> {
        Ok(self.desk.store.get(&self.key)?.is_some())
    }

    pub(crate) fn is_issued(&self) -> bool {
        self.issued
    }

    pub(crate) fn shown_name(&self) -> &Redacted {
        &self.shown
    }

    pub(crate) fn user_text(&self) -> &UserText {
        &self.user_text
    }

    pub(crate) fn may_block(&self) -> bool {
        self.desk.may_block
    }

    /// The labels that reads have raised, as the store has them now.
    pub(crate) fn raised(&self) -> io::Result<Labels> {
        let Some(text) = self.desk.store.get(&self.key)? else { return self.unstored() };
        let mut parsed = self.parsed.lock();
        if text.is_empty() || parsed.0 != text {
            let labels = parse::<ConversationRecord>(&self.key, &text)?.labels();
            *parsed = (text, labels);
        }
        Ok(parsed.1)
    }

    /// Stores `labels`, with `target` as their cause, and returns those that are new.
    pub(crate) fn raise(&self, labels: Labels, target: &str) -> io::Result<Vec<Label>> {
        self.update(|record| {
            let had = record.labels();
            let new: Vec<Label> = labels.iter().filter(|label| !had.contains(*label)).collect();
            record
                .labels
                .extend(new.iter().map(|label| Raised { label: label.as_str().into(), target: target.into() }));
            new
        })
    }

    /// The reads that raised its labels.
    pub(crate) fn reads(&self) -> io::Result<Vec<Raised>> {
        Ok(self.record()?.labels)
    }

    pub(super) fn record(&self) -> io::Result<ConversationRecord> {
        self.desk.store.read(&self.key)?.map_or_else(|| self.unstored(), Ok)
    }

    /// Changes its record, which is made if there is none.
    pub(super) fn update<R>(&self, mut change: impl FnMut(&mut ConversationRecord) -> R) -> io::Result<R> {
        let new = || ConversationRecord {
            name: self.name.clone(),
            tenant: self.tenant().map(str::to_owned),
            vars: self.vars.clone(),
            ..ConversationRecord::default()
        };
        self.desk.store.update(&self.key, |record| {
            if record.is_none() {
                self.unstored::<()>()?;
            }
            Ok(change(record.get_or_insert_with(new)))
        })?
    }

    /// What holds of it while it has no record.
    fn unstored<T: Default>(&self) -> io::Result<T> {
        if self.issued {
            return Err(io::Error::other(format!("the conversation {} has ended", self.name)));
        }
        Ok(T::default())
    }
}
