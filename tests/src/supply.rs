//! Builds of a third party's component, and a publisher's key.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use rcgen::{KeyPair, SigningKey};
use wasm_encoder::{ComponentSection, CustomSection};
use wit_parser::{PackageMetadata, Resolve};

use crate::{guest, repository};

/// The comment on `greet` in the guest `foreign`.
pub const GREETS: &str = "Greets someone.";

/// `component` with one more custom section, which gives it another digest.
pub fn with_section(mut component: Vec<u8>, name: &str, data: &[u8]) -> Vec<u8> {
    CustomSection { name: name.into(), data: data.into() }.append_to_component(&mut component);
    component
}

/// The guest `foreign` with its WIT's comments in a `package-docs` section, and `greets` as the one on `greet`.
pub fn foreign(greets: &str) -> Vec<u8> {
    let mut resolve = Resolve::new();
    let (package, _) = resolve.push_dir(repository().join("tests/guests/foreign/wit")).unwrap();
    let docs = String::from_utf8(PackageMetadata::extract(&resolve, package).encode().unwrap()).unwrap();
    let docs = docs.replace(&format!("{GREETS:?}"), &serde_json::json!(greets).to_string());
    with_section(std::fs::read(guest("foreign")).unwrap(), PackageMetadata::SECTION_NAME, docs.as_bytes())
}

/// A new ECDSA P-256 key, as cosign makes them.
pub struct Publisher(KeyPair);

impl Default for Publisher {
    fn default() -> Self {
        Self(KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256).unwrap())
    }
}

impl Publisher {
    /// The text of `cosign.pub`.
    pub fn public_key(&self) -> String {
        self.0.public_key_pem()
    }

    /// A signature in base64.
    pub fn sign(&self, message: &[u8]) -> String {
        STANDARD.encode(self.0.sign(message).unwrap())
    }
}
