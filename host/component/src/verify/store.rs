//! Components that were pulled from a registry, and their signatures, kept by digest in the cache directory.
//!
//! Nothing in it is trusted: each load checks the digest and the signature again.

use std::path::PathBuf;

use toolmoat_core::ambient::{self, PrivateDir};
use toolmoat_core::error::Error;
use toolmoat_lock::{Digest, Proof};

use super::refusal::refusal;
use crate::binary::Binary;
use crate::cache::Cache;

/// Bytes in the signatures of one manifest, with that manifest.
const MAX_PROOF: u64 = 64 << 20;

/// This user's pulled components.
pub struct Store<'a> {
    cache: &'a Cache,
    dir: PathBuf,
}

impl<'a> Store<'a> {
    /// Touches no file, so that a store which was filled earlier may be read-only now.
    pub fn new(cache: &'a Cache) -> Result<Self, Error> {
        let nowhere = || refusal("there is no home directory for pulled components; set XDG_CACHE_HOME".to_owned());
        Ok(Self { cache, dir: cache.root().ok_or_else(nowhere)?.join("pulled") })
    }

    /// The component with `digest`, unless it is missing or damaged.
    pub fn binary(&self, digest: &Digest) -> Option<Binary> {
        let binary = Binary::file(&self.dir.join(component_name(digest)), self.cache).ok()?;
        (binary.digest() == digest.as_str()).then_some(binary)
    }

    /// Keeps a component.
    pub fn keep(&self, component: &[u8]) -> Result<Binary, Error> {
        Binary::file(&self.write(&component_name(&Digest::of(component)), component)?, self.cache)
    }

    pub(super) fn proof(&self, manifest: &Digest) -> Proof {
        let bytes = ambient::read(&self.dir.join(proof_name(manifest)), MAX_PROOF).unwrap_or_default();
        serde_json::from_slice(&bytes).unwrap_or_default()
    }

    /// Keeps the signatures of the manifest with this digest.
    pub fn keep_proof(&self, manifest: &Digest, proof: &Proof) -> Result<(), Error> {
        self.write(&proof_name(manifest), serde_json::json!(proof).to_string().as_bytes()).map(drop)
    }

    fn write(&self, name: &str, contents: &[u8]) -> Result<PathBuf, Error> {
        let dir = &self.dir;
        PrivateDir::open(dir).and_then(|dir| dir.replace(name, contents)).map_err(|error| {
            refusal(format!(
                "cannot keep a component in {dir:?}: {error}; set XDG_CACHE_HOME to a directory of your own"
            ))
        })?;
        Ok(dir.join(name))
    }
}

fn component_name(digest: &Digest) -> String {
    format!("{}.wasm", digest.hex())
}

fn proof_name(manifest: &Digest) -> String {
    format!("{}.signatures.json", manifest.hex())
}
