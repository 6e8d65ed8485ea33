//! Cosign's signatures, and the chain from one of them to a component's bytes.
//!
//! A [`Proof`] is trusted for nothing: wherever it was kept, every link is checked again each time.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::digest::Digest;
use crate::key::PublicKey;

const IN_TOTO: &str = "application/vnd.in-toto+json";
/// An attestation with any other predicate, such as a vulnerability report, is no approval.
const APPROVAL: &str = "https://sigstore.dev/cosign/sign/v1";

/// One signature, and the text that it signs. Bytes are in base64.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(tag = "over", rename_all = "snake_case")]
#[expect(missing_docs, reason = "the fields are described with their variants")]
pub enum Signature {
    /// Over the component's own bytes, from `cosign sign-blob`.
    Bytes { signature: String },
    /// Over a claim that names a manifest's digest, from `cosign sign` before version 3.
    Claim { payload: String, signature: String },
    /// Over an in-toto statement that names the digest of a manifest or of the component, from a Sigstore bundle.
    Statement { payload: String, signature: String },
}

/// Why a file holds no signature. The message follows the file's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
#[error("is neither a Sigstore bundle nor a signature in base64; `cosign sign-blob` writes both")]
pub struct SignatureError;

/// The signatures found for a component.
#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Proof {
    /// The exact text of its manifest, if it came from a registry.
    pub manifest: Option<String>,
    /// By any key.
    pub signatures: Vec<Signature>,
}

impl Signature {
    /// Reads a Sigstore bundle, cosign's older bundle, or a bare signature.
    pub fn parse(text: &str) -> Result<Vec<Self>, SignatureError> {
        let Ok(bundle @ Value::Object(_)) = serde_json::from_str(text) else {
            let signature: String = text.split_whitespace().collect();
            let valid = STANDARD.decode(&signature).is_ok_and(|bytes| !bytes.is_empty());
            return if valid { Ok(vec![Self::Bytes { signature }]) } else { Err(SignatureError) };
        };
        let owned = |value: &Value| value.as_str().map(str::to_owned);
        if let Some(signature) = owned(&bundle["messageSignature"]["signature"]).or(owned(&bundle["base64Signature"])) {
            return Ok(vec![Self::Bytes { signature }]);
        }
        let envelope = &bundle["dsseEnvelope"];
        let entries = envelope["signatures"].as_array().ok_or(SignatureError)?;
        let statement = |entry: &Value| {
            Some(Self::Statement { payload: owned(&envelope["payload"])?, signature: owned(&entry["sig"])? })
        };
        entries.iter().take(Proof::MAX_SIGNATURES).map(|entry| statement(entry).ok_or(SignatureError)).collect()
    }

    /// The claim in a layer of a `.sig` image, with the signature from that layer's annotation.
    pub fn claim(payload: &[u8], signature: &str) -> Self {
        Self::Claim { payload: STANDARD.encode(payload), signature: signature.to_owned() }
    }

    /// `names` are the digests that stand for `component`.
    fn approves(&self, key: &PublicKey, component: &[u8], names: &[Digest]) -> Option<bool> {
        let signs =
            |message: &[u8], signature| STANDARD.decode(signature).is_ok_and(|s| key.verify(message, &s).is_ok());
        Some(match self {
            Self::Bytes { signature } => signs(component, signature),
            Self::Claim { payload, signature } => {
                let payload = STANDARD.decode(payload).ok().filter(|payload| signs(payload, signature))?;
                let claim = &serde_json::from_slice::<Value>(&payload).ok()?["critical"];
                claim["type"] == "cosign container image signature"
                    && names.iter().any(|name| claim["image"]["docker-manifest-digest"] == name.as_str())
            }
            Self::Statement { payload, signature } => {
                let payload = STANDARD.decode(payload).ok().filter(|payload| signs(&enveloped(payload), signature))?;
                let statement: Value = serde_json::from_slice(&payload).ok()?;
                let is_ours = |subject: &Value| names.iter().any(|name| subject["digest"]["sha256"] == name.hex());
                statement["predicateType"] == APPROVAL && statement["subject"].as_array()?.iter().any(is_ours)
            }
        })
    }
}

impl Proof {
    /// How many signatures of one component are looked at.
    pub const MAX_SIGNATURES: usize = 64;

    /// Whether `key` signed `component`, or a manifest whose only layer it is.
    pub fn is_signed_by(&self, key: &PublicKey, component: &[u8]) -> bool {
        let digest = Digest::of(component);
        let manifest = self.manifest.as_deref().filter(|manifest| has_only_layer(manifest, &digest));
        let names: Vec<_> = manifest.map(|text| Digest::of(text.as_bytes())).into_iter().chain([digest]).collect();
        let mut signatures = self.signatures.iter().take(Self::MAX_SIGNATURES);
        signatures.any(|signature| signature.approves(key, component, &names) == Some(true))
    }
}

fn has_only_layer(manifest: &str, digest: &Digest) -> bool {
    let manifest: Value = serde_json::from_str(manifest).unwrap_or_default();
    matches!(manifest["layers"].as_array().map(Vec::as_slice), Some([layer]) if layer["digest"] == digest.as_str())
}

/// What a DSSE signature covers: the payload behind its type and both lengths.
fn enveloped(payload: &[u8]) -> Vec<u8> {
    [format!("DSSEv1 {} {IN_TOTO} {} ", IN_TOTO.len(), payload.len()).as_bytes(), payload].concat()
}
