//! [`VerifiedLoader`]: loads a component only if it is the one that was pinned and signed.

use std::path::Path;
use std::sync::Arc;

use toolmoat_core::error::{Error, ErrorKind};
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_lock::{Digest, FILE_NAME, Pin, Tools};
use toolmoat_policy::{Source, ToolConfig};

use super::pinned::{self, digest_of_tools, tools};
use super::pins::Pins;
use super::refusal::refusal;
use super::signed::Signer;
use super::store::Store;
use crate::binary::Binary;
use crate::cache::Cache;
use crate::component::Component;
use crate::manifest::Manifest;

/// How many changes an error lists.
const SHOWN: usize = 5;

/// The one way in which a policy's components are loaded.
pub struct VerifiedLoader<'a> {
    cache: &'a Cache,
    pins: Option<Pins>,
}

impl<'a> VerifiedLoader<'a> {
    /// Reads the lock file of `policy`, unless all of its components are built in.
    pub fn new(policy: &LoadedPolicy, cache: &'a Cache) -> Result<Self, Error> {
        let all_built_in =
            policy.rules.tools.iter().all(|config| matches!(config.component, Source::Builtin(_) | Source::Functions));
        Ok(Self { cache, pins: if all_built_in { None } else { Pins::read(policy, cache)? } })
    }

    /// Loads the component of `config`, if it is the one that was pinned and signed.
    pub fn load(&self, config: &ToolConfig) -> Result<Arc<Component>, Error> {
        let signer = config.signed_by.as_deref().map(Signer::read).transpose()?;
        let (binary, pin) = match &config.component {
            Source::Builtin(which) => return Component::load(Binary::builtin(*which), self.cache),
            Source::File(path) => self.file(config, path, signer)?,
            Source::Oci(reference) => self.pulled(config, reference, signer)?,
            Source::Server | Source::Functions => {
                let message = format!("[tools.{}] is {}, not a component", config.name, config.component);
                return Err(Error::new(ErrorKind::Policy, message));
            }
        };
        let component = Component::load(binary, self.cache)?;
        if let Some((pins, pin)) = self.pins.as_ref().zip(pin)
            && digest_of_tools(component.manifest()).as_ref() != Some(&pin.tools)
        {
            self.check_tools(config, &pins.tools(&config.name)?, component.manifest())?;
        }
        Ok(component)
    }

    /// The tools that the server of `config` is pinned to, if there is a lock file.
    pub fn pinned_server(&self, config: &ToolConfig) -> Result<Option<Manifest>, Error> {
        let Some(pins) = &self.pins else { return Ok(None) };
        self.pin(config)?;
        pinned::manifest(pins.tools(&config.name)?).map(Some).map_err(|cause| self.mismatch(config, &cause))
    }

    fn file(
        &self,
        config: &ToolConfig,
        path: &Path,
        signer: Option<Signer>,
    ) -> Result<(Binary, Option<&Pin<Digest>>), Error> {
        let binary = Binary::file(path, self.cache)?;
        let pin = self.pins.is_some().then(|| self.pin(config)).transpose()?;
        if let Some(Pin { digest, .. }) = pin.filter(|pin| pin.digest.as_str() != binary.digest()) {
            let cause = format!("{path:?} has changed: it was pinned as {digest}, and is now {}", binary.digest());
            return Err(self.mismatch(config, &cause));
        }
        signer.map_or(Ok(()), |signer| signer.check_file(path, &binary))?;
        Ok((binary, pin))
    }

    fn pulled(
        &self,
        config: &ToolConfig,
        reference: &str,
        signer: Option<Signer>,
    ) -> Result<(Binary, Option<&Pin<Digest>>), Error> {
        let (pin, reference) = (self.pin(config)?, format!("oci://{reference}"));
        let Some(pulled) = pin.pulled.as_ref().filter(|pulled| pulled.reference == reference) else {
            return Err(self.mismatch(config, &format!("it was pinned from another place than {reference}")));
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

    fn pin(&self, config: &ToolConfig) -> Result<&Pin<Digest>, Error> {
        let name = &config.name;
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
    fn check_tools(&self, config: &ToolConfig, pinned: &Tools, manifest: &Manifest) -> Result<(), Error> {
        let offered = tools(manifest);
        let changes = toolmoat_lock::changes(pinned, &offered);
        let said: Vec<_> = changes.iter().take(SHOWN).map(ToString::to_string).collect();
        if said.is_empty() { Ok(()) } else { Err(self.mismatch(config, &said.join(", "))) }
    }

    fn mismatch(&self, config: &ToolConfig, cause: &str) -> Error {
        let path = self.pins.as_ref().map_or(Path::new(FILE_NAME), Pins::path);
        refusal(format!(
            "[tools.{}] does not match the lock file {path:?}: {cause}; run `toolmoat lock` to review the difference",
            config.name
        ))
    }
}
