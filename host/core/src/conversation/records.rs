//! The three kinds of record in a store, as version 1 has them, and their keys.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use toolmoat_policy::flow::{Label, Labels};

use super::approval::{ApprovalRequest, Raised};

pub(super) const APPROVAL_PREFIX: &str = "approval-";

/// Stored under [`conversation_key`].
#[derive(Clone, Default, Serialize, Deserialize)]
pub(super) struct ConversationRecord {
    pub(super) name: String,
    pub(super) tenant: Option<String>,
    pub(super) vars: BTreeMap<String, String>,
    pub(super) labels: Vec<Raised>,
    /// The approvals that are stored and have not been used.
    pub(super) approvals: Vec<ApprovalLink>,
    /// When a person recently said no or did not answer, in seconds since 1970.
    pub(super) refusals: Vec<u64>,
}

impl ConversationRecord {
    pub(super) fn labels(&self) -> Labels {
        let has = |label: &Label| self.labels.iter().any(|raised| raised.label == label.as_str());
        [Label::Untrusted, Label::Sensitive].into_iter().filter(has).collect()
    }
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct ApprovalLink {
    pub(super) id: String,
    /// The digest of the effect.
    pub(super) digest: String,
    pub(super) expires: u64,
}

/// Stored under [`approval_key`]. Whoever deletes an approved one has spent it.
#[derive(Serialize, Deserialize)]
pub(super) struct ApprovalRecord {
    /// The key of its conversation.
    pub(super) conversation: String,
    pub(super) approved: bool,
    /// The audit log in which a decision on it belongs, unless that is the embedder's sink.
    pub(super) log: Option<PathBuf>,
    pub(super) request: ApprovalRequest,
}

/// Stored under [`token_key`], for a conversation that a token stands for.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct TokenRecord {
    /// The SHA-256 of the token.
    pub(super) digest: String,
    pub(super) tenant: String,
    /// The tenant's workspace and secrets, under a key that is derived from the token.
    pub(super) sealed: String,
}

/// How the keys of one policy's conversations start. `scope` tells the policies in one store apart.
pub(super) fn conversation_prefix(scope: &[u8]) -> String {
    format!("conversation-{}-", hex::encode(&Sha256::digest(scope)[..16]))
}

pub(super) fn conversation_key(prefix: &str, tenant: Option<&str>, name: &str) -> String {
    format!("{prefix}{}", hex::encode(Sha256::digest(serde_json::json!([tenant, name]).to_string())))
}

/// `prefix` is a [`conversation_prefix`], so a token works only where its conversation's labels are.
pub(super) fn token_key(prefix: &str, id: &str) -> String {
    format!("token{}{id}", prefix.trim_start_matches("conversation"))
}

pub(super) fn approval_key(id: &str) -> String {
    format!("{APPROVAL_PREFIX}{id}")
}
