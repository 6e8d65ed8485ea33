//! The public half of a cosign key pair.

use rustls_pki_types::SubjectPublicKeyInfoDer;
use rustls_pki_types::pem::PemObject;
use webpki::RawPublicKeyEntity;
use webpki::ring::ECDSA_P256_SHA256;

/// An ECDSA P-256 key, which is what `cosign generate-key-pair` makes.
#[derive(Debug, Clone)]
pub struct PublicKey(SubjectPublicKeyInfoDer<'static>);

/// Why a file is not such a key. Each message follows the file's name.
#[derive(Debug, PartialEq, Eq, thiserror::Error)]
pub enum KeyError {
    /// It is the other half.
    #[error("is a private key; name the public one, which cosign calls cosign.pub")]
    Private,
    /// It is no PEM public key.
    #[error("holds no `-----BEGIN PUBLIC KEY-----` block that can be read; name the publisher's cosign.pub")]
    Malformed,
    /// It is a key for another algorithm.
    #[error("is not an ECDSA P-256 key; `cosign generate-key-pair` makes one")]
    Algorithm,
}

impl PublicKey {
    /// Reads the text of a `cosign.pub`.
    pub fn parse(pem: &str) -> Result<Self, KeyError> {
        if pem.contains("PRIVATE KEY-----") {
            return Err(KeyError::Private);
        }
        let lines: Vec<_> = pem.lines().map(str::trim).collect();
        let der = SubjectPublicKeyInfoDer::from_pem_slice(lines.join("\n").as_bytes());
        let key = Self(der.map_err(|_| KeyError::Malformed)?);
        // Only a key of the right kind gets as far as judging a signature.
        match key.verify(b"", b"") {
            Err(webpki::Error::InvalidSignatureForPublicKey) => Ok(key),
            Err(webpki::Error::UnsupportedSignatureAlgorithmForPublicKeyContext(_)) => Err(KeyError::Algorithm),
            _ => Err(KeyError::Malformed),
        }
    }

    pub(crate) fn verify(&self, message: &[u8], signature: &[u8]) -> Result<(), webpki::Error> {
        RawPublicKeyEntity::try_from(&self.0)?.verify_signature(ECDSA_P256_SHA256, message, signature)
    }
}
