//! The record of one table's state for one tenant, as version 1 has it, and its key.

use std::collections::BTreeMap;
use std::io;

use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use toolmoat_policy::flow::Label;

use super::desk::{Desk, failed};
use super::handle::Conversation;
use super::store::parse;
use crate::error::Error;

/// All of the state is one record, so that a single swap changes a value, checks the limits and adds the labels.
#[derive(Serialize, Deserialize)]
pub(crate) struct StateRecord {
    version: u64,
    tenant: Option<String>,
    table: String,
    /// Those of every conversation that has changed it. They only rise.
    pub(crate) labels: Vec<Label>,
    /// In base64.
    pub(crate) values: BTreeMap<String, String>,
    /// The text that it was read from.
    #[serde(skip)]
    stored: Option<String>,
}

impl Conversation {
    /// The state that this conversation's tenant has under `table`.
    pub(crate) fn read_state(&self, table: &str) -> io::Result<StateRecord> {
        let key = self.desk.state_key(self.tenant(), table);
        let Some(text) = self.desk.store.get(&key)? else {
            let (tenant, table) = (self.tenant().map(str::to_owned), table.to_owned());
            let (labels, values, stored) = Default::default();
            return Ok(StateRecord { version: 1, tenant, table, labels, values, stored });
        };
        let record = parse(&key, &text)?;
        Ok(StateRecord { stored: Some(text), ..record })
    }

    /// Stores `record` unless another call has changed the state since it was read, and says whether it did.
    pub(crate) fn swap_state(&self, table: &str, record: &StateRecord) -> io::Result<bool> {
        let (key, text) = (self.desk.state_key(self.tenant(), table), serde_json::to_string(record)?);
        self.desk.store.compare_and_swap(&key, record.stored.as_deref(), Some(&text))
    }
}

impl Desk {
    /// Forgets the values and the labels of one table's state, even if its record is damaged. Says whether it had any.
    pub fn clear_state(&self, tenant: Option<&str>, table: &str) -> Result<bool, Error> {
        Ok(self.store.take(&self.state_key(tenant, table)).map_err(failed)?.is_some())
    }

    /// It tells policies apart just as the keys of their conversations do.
    fn state_key(&self, tenant: Option<&str>, table: &str) -> String {
        let owner = Sha256::digest(serde_json::json!([tenant, table]).to_string());
        format!("{}{}", self.prefix.replacen("conversation", "state", 1), hex::encode(owner))
    }
}
