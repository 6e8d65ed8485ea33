//! Holds each component to its pin in the lock file, and to the key that the policy names for it.
//!
//! Bytes are checked before they are compiled or asked for their tools, and nothing here reaches the network.
//! Built-in components are not pinned: they are a part of this program.

mod pins;
mod signed;
mod store;

use std::collections::BTreeMap;
use std::path::Path;
use std::sync::Arc;

use pins::Pins;
pub use pins::{MAX_LOCK, path, read};
use serde::Serialize;
use serde_json::Value;
pub use signed::Signer;
pub use store::Store;
use toolmoat_lock::{Digest, FILE_NAME, Pin, Tools};
use toolmoat_policy::{Entry, Source};

use crate::component::{Binary, Cache, Component, Definition, Lazy, Manifest, Need};
use crate::{Error, ErrorKind, Policy};

/// How many changes an error lists.
const SHOWN: usize = 5;

/// What a lock file records of a tool: all that a model or a client is told. Defaults are left out, so that a field
/// added later changes no earlier pin.
#[derive(Serialize)]
struct Pinned<'a> {
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<&'a str>,
    description: &'a str,
    input_schema: &'a Lazy<Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    output_schema: Option<&'a Lazy<Value>>,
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

/// Of [`tools`] as compact JSON, with no schema parsed. Tools whose keys stand in another order have another digest.
pub fn digest_of_tools(manifest: &Manifest) -> Option<Digest> {
    let borrowed: BTreeMap<_, _> = manifest.tools.iter().map(|tool| (&tool.name, Pinned::new(tool))).collect();
    serde_json::to_vec(&borrowed).ok().map(|json| Digest::of(&json))
}

/// The one way in which a policy's components are loaded.
pub struct Gate<'a> {
    cache: &'a Cache,
    pins: Option<Pins>,
}

impl<'a> Gate<'a> {
    /// Reads the lock file of `policy`, unless all of its components are built in.
    pub fn new(policy: &Policy, cache: &'a Cache) -> Result<Self, Error> {
        let all_built_in = policy.rules.tools.iter().all(|entry| matches!(entry.component, Source::Builtin(_)));
        Ok(Self { cache, pins: if all_built_in { None } else { Pins::read(policy, cache)? } })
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
        if let Some((pins, pin)) = self.pins.as_ref().zip(pin)
            && digest_of_tools(component.manifest()).as_ref() != Some(&pin.tools)
        {
            self.check_tools(entry, &pins.tools(&entry.name)?, component.manifest())?;
        }
        Ok(component)
    }

    fn file(
        &self,
        entry: &Entry,
        path: &Path,
        signer: Option<Signer>,
    ) -> Result<(Binary, Option<&Pin<Digest>>), Error> {
        let binary = Binary::file(path, self.cache)?;
        let pin = self.pins.is_some().then(|| self.pin(entry)).transpose()?;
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
    ) -> Result<(Binary, Option<&Pin<Digest>>), Error> {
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

    fn pin(&self, entry: &Entry) -> Result<&Pin<Digest>, Error> {
        let name = &entry.name;
        let Some(pins) = &self.pins else {
            return Err(refusal(format!(
                "[tools.{name}] comes from a registry, so it must be locked; run `toolmoat lock`"
            )));
        };
        let absent =
            || refusal(format!("[tools.{name}] is not in the lock file {:?}; run `toolmoat lock`", pins.path()));
        pins.get(name).ok_or_else(absent)
    }

    /// The same bytes can describe themselves differently, by the clock or by chance.
    fn check_tools(&self, entry: &Entry, pinned: &Tools, manifest: &Manifest) -> Result<(), Error> {
        let offered = tools(manifest);
        let changes = toolmoat_lock::changes(pinned, &offered);
        let said: Vec<_> = changes.iter().take(SHOWN).map(ToString::to_string).collect();
        if said.is_empty() { Ok(()) } else { Err(self.mismatch(entry, &said.join(", "))) }
    }

    fn mismatch(&self, entry: &Entry, cause: &str) -> Error {
        let path = self.pins.as_ref().map_or(Path::new(FILE_NAME), Pins::path);
        refusal(format!(
            "[tools.{}] does not match the lock file {path:?}: {cause}; run `toolmoat lock` to review the difference",
            entry.name
        ))
    }
}

fn refusal(message: String) -> Error {
    Error::new(ErrorKind::Lock, message)
}
