//! Gets hold of a component that the operator has not accepted yet. It runs with no capability, to list its tools.

use std::path::Path;
use std::sync::Arc;

use toolmoat_component::verify::{self, Signer, Store};
use toolmoat_component::{Binary, Cache, Component};
use toolmoat_lock::{Digest, Pin, Proof, Pulled};
use toolmoat_policy::{Builtin, Source};

use super::progress;
use super::registry::{Access, Repository, SCHEME};
use crate::Failure;

pub struct Candidate {
    /// For people to read.
    pub name: String,
    pub binary: Binary,
    pub component: Arc<Component>,
    pub pulled: Option<Pulled>,
    /// The key whose signature was verified.
    pub signed_by: Option<String>,
}

pub struct Loader {
    pub cache: Cache,
    access: Access,
}

/// What a command line names: `oci://REFERENCE`, `builtin:NAME` or a file.
pub fn source(typed: &Path) -> Result<Source, Failure> {
    let text = typed.to_string_lossy();
    let builtin = |name| Builtin::ALL.into_iter().find(|known| known.as_str() == name);
    if let Some(reference) = text.strip_prefix(SCHEME) {
        Ok(Source::Oci(reference.to_owned()))
    } else if let Some(which) = text.strip_prefix("builtin:").and_then(builtin) {
        Ok(Source::Builtin(which))
    } else if text.contains("://") {
        Err(Failure::usage(format!("a component comes from a file or from {SCHEME}; download {text:?} first")))
    } else {
        Ok(Source::File(typed.to_owned()))
    }
}

impl Loader {
    pub fn new(access: Access) -> Self {
        Self { cache: Cache::open(None), access }
    }

    /// Loads what `source` names now, or else the manifest `pinned`. Nothing is compiled unless `key` has signed it.
    pub fn load(&self, source: &Source, key: Option<&Path>, pinned: Option<&Digest>) -> Result<Candidate, Failure> {
        let signer = key.map(Signer::read).transpose()?;
        let (name, binary, pulled) = match source {
            Source::Builtin(_) if signer.is_some() => return Err(Failure::usage("a built-in carries no signature")),
            Source::Builtin(which) => (source.to_string(), Binary::builtin(*which), None),
            Source::Server | Source::Functions => return Err(Failure::usage(format!("{source} is not a component"))),
            Source::File(path) => {
                let binary = Binary::file(path, &self.cache)?;
                signer.map_or(Ok(()), |signer| signer.check_file(path, &binary))?;
                (path.display().to_string(), binary, None)
            }
            Source::Oci(reference) => {
                let (binary, pulled) = self.pull(reference, signer, pinned)?;
                (pulled.reference.clone(), binary, Some(pulled))
            }
        };
        let component =
            progress::during(&format!("compiling {name}"), |_| Component::load(binary.clone(), &self.cache))
                .map_err(|error| Failure::usage(error.to_string().replacen(binary.name(), &name, 1)))?;
        Ok(Candidate { name, binary, component, pulled, signed_by: key.map(|key| key.display().to_string()) })
    }

    fn pull(
        &self,
        reference: &str,
        signer: Option<Signer>,
        pinned: Option<&Digest>,
    ) -> Result<(Binary, Pulled), Failure> {
        let (store, repository) = (Store::new(&self.cache)?, Repository::open(reference, &self.access)?);
        let (artifact, reference) = (repository.resolve(pinned)?, format!("{SCHEME}{reference}"));
        let binary = match store.binary(&artifact.digest) {
            Some(binary) => binary,
            None => store.keep(&repository.pull(&artifact)?)?,
        };
        if let Some(signer) = signer {
            let proof = Proof { signatures: repository.signatures(&artifact)?, manifest: Some(artifact.manifest) };
            signer.check(&reference, &binary.bytes()?, &proof)?;
            store.keep_proof(&artifact.manifest_digest, &proof)?;
        }
        Ok((binary, Pulled { reference, manifest: artifact.manifest_digest }))
    }

    pub fn access(&self) -> &Access {
        &self.access
    }
}

impl Candidate {
    pub fn pin(&self) -> Result<Pin, Failure> {
        let digest = Digest::try_from(self.binary.digest().to_owned()).map_err(Failure::failed)?;
        Ok(Pin { digest, pulled: self.pulled.clone(), tools: verify::tools(self.component.manifest()) })
    }
}
