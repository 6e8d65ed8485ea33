//! The policy file as it is, and as it would be with more tables.

use std::path::Path;

use toolmoat_core::policy::LoadedPolicy;
use toolmoat_policy::ToolConfig;

use super::files::Snapshot;
use super::table;
use crate::global::{self, POLICY_FILE};
use crate::{Failure, Global};

/// The policy before the addition.
pub struct Base {
    pub file: Snapshot,
    text: String,
    pub policy: LoadedPolicy,
}

/// The policy with the addition, which has passed the parser and any ceiling.
pub struct Draft {
    pub table: String,
    pub bytes: Vec<u8>,
    pub policy: LoadedPolicy,
}

impl Base {
    /// With no policy file, the new one starts as the default that applied until now.
    pub fn read(global: &Global) -> Result<Self, Failure> {
        let named = global.policy_file();
        let file = Snapshot::take(&std::path::absolute(named.unwrap_or(Path::new(POLICY_FILE)))?)?;
        let policy = global::load(named)?;
        let bytes = file.bytes.as_deref().unwrap_or(toolmoat_policy::DEFAULT.as_bytes());
        Ok(Self { text: toolmoat_policy::decode(bytes, POLICY_FILE)?, file, policy })
    }

    pub fn entries(&self) -> impl Iterator<Item = &ToolConfig> {
        self.policy.rules.tools.iter().map(|entry| &**entry)
    }

    pub fn with(&self, name: &str, lines: &[String]) -> Result<Draft, toolmoat::Error> {
        self.with_text(table::table(name, lines))
    }

    pub fn with_text(&self, table: String) -> Result<Draft, toolmoat::Error> {
        let policy = LoadedPolicy::from_toml(&table::append(&self.text, &table), &self.policy.rules.dir)?;
        let bytes =
            table::append_to_file(self.file.bytes.as_deref().unwrap_or(self.text.as_bytes()), &self.text, &table);
        Ok(Draft { table, bytes, policy })
    }
}
