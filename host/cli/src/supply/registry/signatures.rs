//! Finds cosign's signatures of a manifest: bundles that refer to it, and the `.sig` tag of cosign before version 3.

use oci_client::Reference;
use oci_client::manifest::{OciDescriptor, OciImageManifest};
use toolmoat_lock::{Digest, Proof, Signature};

use super::fault::Fault;
use super::repository::{Artifact, PATIENCE, Repository, digest};
use crate::Failure;
use crate::supply::progress::{self, Meter};

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const CLAIM_SIGNATURE: &str = "dev.cosignproject.cosign/signature";
/// Bytes in one bundle or claim.
const MAX_LAYER: u64 = 256 << 10;

impl Repository {
    /// Every signature that cosign has attached to `artifact`, by any key.
    pub fn signatures(&self, artifact: &Artifact) -> Result<Vec<Signature>, Failure> {
        progress::during("looking for signatures", |_| of(self, &artifact.manifest_digest))
            .map_err(|fault| self.explain("read the signatures of", fault))
    }
}

fn of(repository: &Repository, manifest: &Digest) -> Result<Vec<Signature>, Fault> {
    let (registry, name) = (repository.reference.registry(), repository.reference.repository());
    let tagged = Reference::with_tag(registry.to_owned(), name.to_owned(), format!("sha256-{}.sig", manifest.hex()));
    let mut signatures = Vec::new();
    for holder in [tagged].into_iter().chain(referrers(repository, manifest)?) {
        let room = Proof::MAX_SIGNATURES.saturating_sub(signatures.len());
        for layer in layers(repository, &holder)?.iter().filter(|layer| may_sign(layer)).take(room) {
            let bytes = repository.wait(PATIENCE, repository.blob(layer, MAX_LAYER, &Meter::default()))?;
            match claim_signature(layer) {
                Some(signature) => signatures.push(Signature::claim(&bytes, signature)),
                None => signatures.extend(Signature::parse(&String::from_utf8_lossy(&bytes)).unwrap_or_default()),
            }
        }
    }
    Ok(signatures)
}

/// Not filtered by type, which cosign gets wrong in the index that it keeps for a registry with no referrers API.
fn referrers(repository: &Repository, manifest: &Digest) -> Result<Vec<Reference>, Fault> {
    let index = match repository.wait(PATIENCE, repository.client.pull_referrers(&repository.at(manifest), None)) {
        Err(fault) if fault.is_unsupported() => return Ok(Vec::new()),
        other => other?,
    };
    let entries = index.manifests.iter().take(Proof::MAX_SIGNATURES);
    Ok(entries.filter_map(|entry| Some(repository.at(&digest(&entry.digest).ok()?))).collect())
}

fn layers(repository: &Repository, holder: &Reference) -> Result<Vec<OciDescriptor>, Fault> {
    match repository.manifest(holder) {
        Err(fault) if fault.is_missing() => Ok(Vec::new()),
        text => Ok(serde_json::from_str::<OciImageManifest>(&text?).map(|parsed| parsed.layers).unwrap_or_default()),
    }
}

/// A larger bundle is an attestation, such as a bill of materials.
fn may_sign(layer: &OciDescriptor) -> bool {
    (layer.media_type.starts_with(BUNDLE) || claim_signature(layer).is_some()) && layer.size <= MAX_LAYER.cast_signed()
}

fn claim_signature(layer: &OciDescriptor) -> Option<&String> {
    layer.annotations.as_ref()?.get(CLAIM_SIGNATURE)
}
