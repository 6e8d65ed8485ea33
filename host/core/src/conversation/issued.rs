//! Conversations that a bearer token stands for. The store alone reveals neither a token nor the secrets that go with it.

use std::collections::BTreeMap;
use std::io;
use std::path::PathBuf;
use std::time::{Duration, UNIX_EPOCH};

use serde::{Deserialize, Serialize};

use super::desk::{Desk, failed};
use super::records::{ConversationRecord, TokenRecord};
use super::store::parse;
use super::token::{Token, expiry};
use crate::ambient;
use crate::error::{Error, ErrorKind};

const MAX_TTL: Duration = Duration::from_secs(365 * 24 * 60 * 60);

/// Whose conversation it is, and what that tenant has of its own.
#[derive(Clone, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Terms {
    /// The tenant's id.
    pub tenant: String,
    /// The real path of its workspace. `None` is the policy's.
    pub workspace: Option<PathBuf>,
    /// Its values for the policy's `[secrets]`.
    pub secrets: BTreeMap<String, String>,
}

/// A new conversation. Its token cannot be had again.
#[derive(Serialize)]
pub struct Issued {
    /// The conversation's name.
    pub id: String,
    /// What stands for it.
    pub token: String,
    /// Its tenant's id.
    pub tenant: String,
    /// When it ends, in seconds since 1970.
    pub expires: u64,
}

impl Desk {
    /// Begins a conversation with `vars` that lasts for `ttl`.
    pub fn issue(&self, terms: &Terms, vars: &BTreeMap<String, String>, ttl: Duration) -> Result<Issued, Error> {
        if ttl.is_zero() || ttl > MAX_TTL {
            return Err(Error::new(ErrorKind::Conversation, "`ttl` must be above zero, and at most 365 days"));
        }
        let end = ambient::now().duration_since(UNIX_EPOCH).unwrap_or_default() + ttl;
        self.store_issued(terms, vars, end.as_secs() + u64::from(end.subsec_nanos() > 0)).map_err(failed)
    }

    /// The token comes first, since the sweep finds a conversation through it.
    fn store_issued(&self, terms: &Terms, vars: &BTreeMap<String, String>, expires: u64) -> io::Result<Issued> {
        let (token, tenant) = (Token::new(expires)?, terms.tenant.clone());
        let (id, sealed) = (token.id(), token.seal(&tenant, serde_json::to_vec(terms)?)?);
        let record = TokenRecord { digest: token.digest, tenant: tenant.clone(), sealed };
        self.store.update(&self.token_key(&id), |stored| *stored = Some(record.clone()))?;
        let (name, owner, vars) = (id.clone(), Some(tenant.clone()), vars.clone());
        let record = ConversationRecord { name, tenant: owner, vars, ..ConversationRecord::default() };
        let begun = self.store.update(&self.key(Some(&tenant), &id), |stored| *stored = Some(record.clone()));
        begun.inspect_err(|_| drop(self.store.take(&self.token_key(&id))))?;
        Ok(Issued { id, token: token.text, tenant, expires })
    }

    /// The id and the terms of the conversation that `token` stands for. `None` if it is unknown, expired or ended.
    pub fn redeem(&self, token: &str) -> Result<Option<(String, Terms)>, Error> {
        let Some((id, token)) = Token::parse(token).map(|token| (token.id(), token)).filter(|(id, _)| is_current(id))
        else {
            return Ok(None);
        };
        let key = self.token_key(&id);
        let record: Option<TokenRecord> = self.store.read(&key).map_err(failed)?;
        let Some(record) = record.filter(|record| token.has_digest(&record.digest)) else { return Ok(None) };
        let terms = token.open(&record.tenant, &record.sealed).and_then(|data| serde_json::from_slice(&data).ok());
        let damaged = || failed(io::Error::other(format!("the record {key} was changed; restore it or delete it")));
        Ok(Some((id, terms.ok_or_else(damaged)?)))
    }

    /// Whether the token of the conversation `id` still works.
    pub fn is_live(&self, id: &str) -> Result<bool, Error> {
        Ok(is_current(id) && self.store.get(&self.token_key(id)).map_err(failed)?.is_some())
    }

    /// The tenant of the conversation `id`, if a token for that is stored.
    pub fn tenant_of(&self, id: &str) -> Result<Option<String>, Error> {
        if expiry(id).is_none() {
            return Ok(None);
        }
        Ok(self.store.read(&self.token_key(id)).map_err(failed)?.map(|record: TokenRecord| record.tenant))
    }

    /// Deletes the approvals that have expired, and has `end` end each conversation that has, given its tenant and id.
    pub fn sweep_expired(&self, mut end: impl FnMut(&str, &str) -> Result<(), Error>) -> Result<(), Error> {
        let prefix = self.token_key("");
        for key in self.store.keys(&prefix).map_err(failed)? {
            let Some(id) = key.strip_prefix(&prefix).filter(|id| expiry(id).is_some() && !is_current(id)) else {
                continue;
            };
            match self.store.get(&key).map_err(failed)?.map(|text| parse::<TokenRecord>(&key, &text)) {
                Some(Ok(record)) => end(&record.tenant, id)?,
                Some(Err(_)) => drop(self.store.take(&key).map_err(failed)?),
                None => {}
            }
        }
        self.sweep(|_| Ok(())).map(drop).map_err(failed)
    }
}

fn is_current(id: &str) -> bool {
    expiry(id).is_some_and(|expires| ambient::unix_time() < expires)
}
