//! Holds each component to its pin in the lock file, and to the key that the policy names for it.
//!
//! Bytes are checked before they are compiled or asked for their tools, and nothing here reaches the network.
//! Built-in components are not pinned: they are a part of this program.

mod signed;
mod store;

use std::collections::BTreeMap;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::Serialize;
use serde_json::Value;
pub use signed::Signer;
pub use store::Store;
use toolmoat_lock::{FILE_NAME, Lock, Pin, Tools, Unread};
use toolmoat_policy::{Entry, Source};

use crate::component::{Binary, Cache, Component, Definition, Manifest, Need};
use crate::{Error, ErrorKind, Policy, ambient};

/// Bytes in a lock file.
pub const MAX_LOCK: u64 = 128 << 20;
/// How many changes an error lists.
const SHOWN: usize = 5;

/// Where the lock file of `policy` is written: `toolmoat.lock` for `toolmoat.toml`, and `ci.lock` for `ci.toml`.
pub fn path(policy: &Policy) -> PathBuf {
    policy.file.as_ref().map_or_else(|| policy.rules.dir.join(FILE_NAME), |file| file.with_extension("lock"))
}

/// The lock file in force. A policy with none of its own is held to the `toolmoat.lock` beside it, so that a renamed
/// copy is not silently unlocked.
pub fn read<T: serde::de::DeserializeOwned>(policy: &Policy) -> Result<Option<(PathBuf, Lock<T>)>, Error> {
    for path in [path(policy), policy.rules.dir.join(FILE_NAME)] {
        let parsed = match ambient::read(&path, MAX_LOCK) {
            Ok(bytes) => Lock::parse(&toolmoat_lock::text(&bytes)).map_err(|error| error.to_string()),
            Err(error) if error.kind() == io::ErrorKind::NotFound && !ambient::is_entry(&path) => continue,
            Err(error) => Err(format!("cannot be read: {error}; restore it, or delete it and run `toolmoat lock`")),
        };
        let lock = parsed.map_err(|cause| refusal(format!("the lock file {path:?} {cause}")))?;
        return Ok(Some((path, lock)));
    }
    Ok(None)
}

/// What a lock file records of a tool: all that a model or a client is told. Defaults are left out, so that a field
/// added later changes no earlier pin.
#[derive(Serialize)]
struct Pinned<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a str>,
    description: &'a str,
    input_schema: &'a Value,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<&'a Value>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    hints: Vec<&'static str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    needs: Vec<Need>,
}

impl<'a> Pinned<'a> {
    fn new(tool: &'a Definition) -> Self {
        let hints = [(tool.read_only, "read_only"), (tool.destructive, "destructive"), (tool.idempotent, "idempotent")];
        Self {
            title: tool.title.as_deref(),
            description: &tool.description,
            input_schema: &tool.input_schema,
            output_schema: tool.output_schema.as_ref(),
            hints: hints.into_iter().filter_map(|(holds, hint)| holds.then_some(hint)).collect(),
            needs: tool.needs.iter().copied().filter(|need| *need != Need::Unknown).collect(),
        }
    }
}

/// The tools of `manifest`, as a lock file records them.
pub fn tools(manifest: &Manifest) -> Tools {
    manifest.tools.iter().map(|tool| (tool.name.clone(), serde_json::json!(Pinned::new(tool)))).collect()
}

/// The one way in which a policy's components are loaded.
pub struct Gate<'a> {
    cache: &'a Cache,
    lock: Option<(PathBuf, Lock<Unread>)>,
}

impl<'a> Gate<'a> {
    /// Reads the lock file of `policy`, unless all of its components are built in.
    pub fn new(policy: &Policy, cache: &'a Cache) -> Result<Self, Error> {
        let all_built_in = policy.rules.tools.iter().all(|entry| matches!(entry.component, Source::Builtin(_)));
        Ok(Self { cache, lock: if all_built_in { None } else { read(policy)? } })
    }

    /// Loads the component of `entry`, if it is the one that was pinned and signed.
    pub fn load(&self, entry: &Entry) -> Result<Arc<Component>, Error> {
        let signer = entry.signed_by.as_deref().map(Signer::read).transpose()?;
        let (binary, pin) = match &entry.component {
            Source::Builtin(which) => return Component::load(Binary::builtin(*which), self.cache),
            Source::File(path) => self.file(entry, path, signer)?,
            Source::Oci(reference) => self.pulled(entry, reference, signer)?,
        };
        let component = Component::load(binary, self.cache)?;
        pin.map_or(Ok(()), |pin| self.check_tools(entry, pin, component.manifest()))?;
        Ok(component)
    }

    fn file(
        &self,
        entry: &Entry,
        path: &Path,
        signer: Option<Signer>,
    ) -> Result<(Binary, Option<&Pin<Unread>>), Error> {
        let binary = Binary::file(path, self.cache)?;
        let pin = self.lock.is_some().then(|| self.pin(entry)).transpose()?;
        if let Some(Pin { digest, .. }) = pin.filter(|pin| pin.digest.as_str() != binary.digest()) {
            let cause = format!("{path:?} has changed: it was pinned as {digest}, and is now {}", binary.digest());
            return Err(self.mismatch(entry, &cause));
        }
        signer.map_or(Ok(()), |signer| signer.check_file(path, &binary))?;
        Ok((binary, pin))
    }

    fn pulled(
        &self,
        entry: &Entry,
        reference: &str,
        signer: Option<Signer>,
    ) -> Result<(Binary, Option<&Pin<Unread>>), Error> {
        let (pin, reference) = (self.pin(entry)?, format!("oci://{reference}"));
        let Some(pulled) = pin.pulled.as_ref().filter(|pulled| pulled.reference == reference) else {
            return Err(self.mismatch(entry, &format!("it was pinned from another place than {reference}")));
        };
        let store = Store::new(self.cache)?;
        let binary = store.binary(&pin.digest).ok_or_else(|| {
            refusal(format!("this machine has no intact copy of {reference}; run `toolmoat lock --fetch` to pull it"))
        })?;
        if let Some(signer) = signer {
            signer.check(&reference, &binary.bytes()?, &store.proof(&pulled.manifest)).map_err(|error| {
                refusal(format!("{error}; if it was signed after it was pulled, run `toolmoat lock --fetch`"))
            })?;
        }
        Ok((binary, Some(pin)))
    }

    fn pin(&self, entry: &Entry) -> Result<&Pin<Unread>, Error> {
        let name = &entry.name;
        let Some((path, lock)) = &self.lock else {
            return Err(refusal(format!(
                "[tools.{name}] comes from a registry, so it must be locked; run `toolmoat lock`"
            )));
        };
        let absent = || refusal(format!("[tools.{name}] is not in the lock file {path:?}; run `toolmoat lock`"));
        lock.components.get(name).ok_or_else(absent)
    }

    /// The same bytes can describe themselves differently, by the clock or by chance.
    fn check_tools(&self, entry: &Entry, pin: &Pin<Unread>, manifest: &Manifest) -> Result<(), Error> {
        let borrowed: BTreeMap<_, _> = manifest.tools.iter().map(|tool| (&tool.name, Pinned::new(tool))).collect();
        if pin.tools.spells(&borrowed) {
            return Ok(());
        }
        let (pinned, offered) = (pin.tools.read(), tools(manifest));
        let changes = toolmoat_lock::changes(&pinned, &offered);
        let said: Vec<_> = changes.iter().take(SHOWN).map(ToString::to_string).collect();
        if said.is_empty() { Ok(()) } else { Err(self.mismatch(entry, &said.join(", "))) }
    }

    fn mismatch(&self, entry: &Entry, cause: &str) -> Error {
        let path = self.lock.as_ref().map_or(Path::new(FILE_NAME), |(path, _)| path);
        refusal(format!(
            "[tools.{}] does not match the lock file {path:?}: {cause}; run `toolmoat lock` to review the difference",
            entry.name
        ))
    }
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Lock, message)
}
