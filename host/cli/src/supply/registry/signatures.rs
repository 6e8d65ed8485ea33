//! Finds cosign's signatures of a manifest: bundles that refer to it, and the `.sig` tag of cosign before version 3.

use oci_client::manifest::{OCI_IMAGE_INDEX_MEDIA_TYPE, OciDescriptor, OciImageManifest};
use reqwest::header::LINK;
use serde_json::Value;
use toolmoat_lock::{Digest, Proof, Signature};

use super::fault::Fault;
use super::repository::{Artifact, EXCHANGE, MAX_MANIFEST, Repository, digest};
use super::session;
use crate::Failure;
use crate::supply::progress::{self, Meter};

const BUNDLE: &str = "application/vnd.dev.sigstore.bundle";
const CLAIM_SIGNATURE: &str = "dev.cosignproject.cosign/signature";
/// Bytes in one bundle or claim.
const MAX_LAYER: u64 = 256 << 10;
/// Pages of referrers that are read.
const MAX_PAGES: usize = 64;

impl Repository {
    /// Every signature that cosign has attached to `artifact`, by any key.
    pub fn signatures(&self, artifact: &Artifact) -> Result<Vec<Signature>, Failure> {
        progress::during("looking for signatures", |_| of(self, &artifact.manifest_digest))
            .map_err(|fault| self.explain("read the signatures of", fault))
    }
}

fn of(repository: &Repository, manifest: &Digest) -> Result<Vec<Signature>, Fault> {
    let tagged = format!("sha256-{}.sig", manifest.hex());
    let mut signatures = Vec::new();
    for holder in [tagged].into_iter().chain(referrers(repository, manifest)?) {
        let room = Proof::MAX_SIGNATURES.saturating_sub(signatures.len());
        for layer in layers(repository, &holder)?.iter().filter(|layer| may_sign(layer)).take(room) {
            let bytes = repository.wait(EXCHANGE, repository.blob(layer, MAX_LAYER, &Meter::default()))?;
            match claim_signature(layer) {
                Some(signature) => signatures.push(Signature::claim(&bytes, signature)),
                None => signatures.extend(Signature::parse(&String::from_utf8_lossy(&bytes)).unwrap_or_default()),
            }
        }
    }
    Ok(signatures)
}

/// Not filtered by type, which cosign gets wrong in the index that it keeps for a registry with no referrers API.
fn referrers(repository: &Repository, manifest: &Digest) -> Result<Vec<String>, Fault> {
    let pages = match repository.wait(EXCHANGE, pages(repository, manifest)) {
        Err(fault) if fault.is_unsupported() => match repository.manifest(&format!("sha256-{}", manifest.hex())) {
            Err(fault) if fault.is_unsupported() => Vec::new(),
            index => vec![index?.into_bytes()],
        },
        pages => pages?,
    };
    let mut entries = Vec::new();
    for page in pages {
        let index: Value = serde_json::from_slice(&page).unwrap_or_default();
        for entry in index["manifests"].as_array().into_iter().flatten() {
            let is_bundle = entry["artifactType"].as_str().is_some_and(|it| it.starts_with(BUNDLE));
            entries
                .extend(entry["digest"].as_str().and_then(|it| digest(it).ok()).map(|it| (!is_bundle, it.to_string())));
        }
    }
    // Scans and bills of materials must not crowd out a signature.
    entries.sort_by_key(|(is_other, _)| *is_other);
    Ok(entries.into_iter().take(Proof::MAX_SIGNATURES).map(|(_, digest)| digest).collect())
}

/// The pages of the referrers API, each of which names the next in `Link`.
async fn pages(repository: &Repository, manifest: &Digest) -> Result<Vec<Vec<u8>>, Fault> {
    let (mut pages, mut next) = (Vec::new(), Some(repository.session.url(&format!("referrers/{manifest}"))));
    while let Some(url) = next.take().filter(|_| pages.len() < MAX_PAGES) {
        let response = repository.session.get(url.clone(), OCI_IMAGE_INDEX_MEDIA_TYPE).await?;
        let links = response.headers().get_all(LINK).iter().filter_map(|links| links.to_str().ok());
        let mut links = links.flat_map(|links| links.split('<')).filter_map(|link| link.split_once('>'));
        next = links.find(|(_, parameters)| parameters.contains("next")).and_then(|(target, _)| url.join(target).ok());
        pages.push(session::body(response, MAX_MANIFEST).await?);
    }
    Ok(pages)
}

fn layers(repository: &Repository, holder: &str) -> Result<Vec<OciDescriptor>, Fault> {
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
