//! Checks that the key which a policy names in `signed_by` has signed a component.

use std::io::ErrorKind;
use std::path::{Path, PathBuf};

use toolmoat_core::ambient;
use toolmoat_core::error::Error;
use toolmoat_lock::{Proof, PublicKey, Signature};

use super::refusal::refusal;
use crate::binary::Binary;

/// Bytes in a key file or a signature file.
const MAX_FILE: u64 = 1 << 20;
/// What follows a component's file name in the name of its signature.
const BESIDE: [&str; 2] = ["sigstore.json", "sig"];

/// A public key, and the file that it came from.
pub struct Signer {
    path: PathBuf,
    key: PublicKey,
}

impl Signer {
    /// Reads a `cosign.pub`.
    pub fn read(path: &Path) -> Result<Self, Error> {
        let bytes = ambient::read(path, MAX_FILE)
            .map_err(|error| refusal(format!("cannot read the key {path:?}: {error}; check the path")))?;
        let key =
            PublicKey::parse(&toolmoat_lock::text(&bytes)).map_err(|error| refusal(format!("{path:?} {error}")))?;
        Ok(Self { path: path.to_owned(), key })
    }

    /// Checks `component`, which messages call `name`.
    pub fn check(&self, name: &str, component: &[u8], proof: &Proof) -> Result<(), Error> {
        let key = &self.path;
        if proof.is_signed_by(&self.key, component) {
            Ok(())
        } else if proof.signatures.is_empty() {
            Err(refusal(format!("{name} has no signature, and needs one from {key:?}; ask its publisher to sign it")))
        } else {
            Err(refusal(format!(
                "{name} has no valid signature from {key:?}: another key signed it, or it has changed since; ask its \
                 publisher which key to trust"
            )))
        }
    }

    /// Checks the file at `path`, which is `binary`, against the signatures beside it.
    pub fn check_file(&self, path: &Path, binary: &Binary) -> Result<(), Error> {
        let (mut proof, places) = (Proof::default(), BESIDE.map(|ending| path.with_added_extension(ending)));
        for place in &places {
            let parsed = match ambient::read(place, MAX_FILE) {
                Ok(bytes) => Signature::parse(&toolmoat_lock::text(&bytes)).map_err(|error| error.to_string()),
                Err(error) if error.kind() == ErrorKind::NotFound => continue,
                Err(error) => Err(format!("cannot be read: {error}")),
            };
            proof.signatures.extend(parsed.map_err(|cause| refusal(format!("the signature {place:?} {cause}")))?);
        }
        self.check(&format!("{path:?}"), &binary.bytes()?, &proof).map_err(|error| match proof.signatures[..] {
            [] => refusal(format!("{error}, and save the bundle as {:?}", places[0])),
            _ => error,
        })
    }
}
