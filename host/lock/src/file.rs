//! `toolmoat.lock`: indented JSON that pins each `[tools.NAME]` to a digest and to what its tools tell a model.

use std::collections::BTreeMap;

use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use toolmoat_text::{Notation, escape, is_invisible};

use crate::digest::Digest;

/// The lock file's name. It lies beside the policy.
pub const FILE_NAME: &str = "toolmoat.lock";
/// The newest format that this release reads, and the one that it writes.
const VERSION: u64 = 1;

/// Tool definitions by name, each a JSON object.
pub type Tools = BTreeMap<String, Value>;

/// The contents of a lock file. `T` is [`Tools`], or the cheaper [`Unread`](crate::Unread) or its digest.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Lock<T = Tools> {
    version: u64,
    /// The pins, by the name of the policy's `[tools.NAME]` table.
    pub components: BTreeMap<String, Pin<T>>,
}

/// One component, as the operator accepted it.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pin<T = Tools> {
    /// The digest of the `.wasm` file.
    pub digest: Digest,
    /// Where it was pulled from. Absent for a component that the policy names by path.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub pulled: Option<Pulled>,
    /// Every tool that it offers, whether or not the policy exposes it.
    pub tools: T,
}

/// Where in a registry a component came from.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(deny_unknown_fields)]
pub struct Pulled {
    /// The reference, as the policy spells it.
    pub reference: String,
    /// The digest of the manifest that the reference named when it was locked.
    pub manifest: Digest,
}

/// Why a lock file does not load. Each message follows the file's name.
#[derive(Debug, thiserror::Error)]
pub enum LockError {
    /// A later release wrote the file.
    #[error("has version {found}, and this toolmoat reads version {VERSION}; upgrade toolmoat")]
    Newer {
        /// The file's version.
        found: u64,
    },
    /// Version control left both sides of a merge in it.
    #[error("holds a merge conflict; keep either side, and run `toolmoat lock`")]
    Conflict,
    /// The file is not a lock file for any other reason.
    #[error("is damaged: {cause}; restore it from version control, or delete it and run `toolmoat lock`")]
    Damaged {
        /// What is wrong, with the line where there is one.
        cause: String,
    },
}

impl Default for Lock {
    fn default() -> Self {
        Self { version: VERSION, components: BTreeMap::new() }
    }
}

impl<T> Lock<T> {
    /// The same pins, with what `change` makes of their tools.
    pub fn map<U>(&self, change: impl Fn(&T) -> U) -> Lock<U> {
        let pin =
            |pin: &Pin<T>| Pin { digest: pin.digest.clone(), pulled: pin.pulled.clone(), tools: change(&pin.tools) };
        Lock {
            version: self.version,
            components: self.components.iter().map(|(name, it)| (name.clone(), pin(it))).collect(),
        }
    }
}

impl<T: DeserializeOwned> Lock<T> {
    /// Reads a lock file's text.
    pub fn parse(text: &str) -> Result<Self, LockError> {
        #[derive(Deserialize)]
        struct Header {
            version: u64,
        }
        let cause = match serde_json::from_str::<Self>(text) {
            Ok(lock) if lock.version == VERSION => return Ok(lock),
            Ok(lock) => format!("there is no version {}", lock.version),
            Err(error) => error.to_string(),
        };
        match serde_json::from_str(text) {
            Ok(Header { version: found }) if found > VERSION => Err(LockError::Newer { found }),
            _ if text.lines().any(|line| line.starts_with("<<<<<<<")) => Err(LockError::Conflict),
            _ => Err(LockError::Damaged { cause }),
        }
    }
}

impl Lock {
    /// The file's text. Invisible characters are escaped, so that a reviewer sees them.
    pub fn to_text(&self) -> serde_json::Result<String> {
        Ok(escape(&serde_json::to_string_pretty(self)?, is_invisible, Notation::Json).into_owned() + "\n")
    }
}
