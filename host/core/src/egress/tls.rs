//! Whom TLS trusts: the system's roots, read on first use, and the policy's `[network] ca`.

use std::path::Path;
use std::sync::{Arc, LazyLock, OnceLock};

use rustls::client::{Resumption, WebPkiServerVerifier};
use rustls::pki_types::CertificateDer;
use rustls::pki_types::pem::PemObject;
use rustls::{ClientConfig, RootCertStore};

use super::error::HttpError;
use super::pinned::PinnedVerifier;
use crate::ambient;
use crate::error::{Error, ErrorKind};

/// A bundle of every public authority is a fiftieth of this.
const MAX_CA_FILE: u64 = 16 << 20;
/// TLS sessions that one pool keeps for resuming.
const SESSIONS: usize = 32;

#[derive(Default)]
pub(super) struct Trust {
    extra: Vec<CertificateDer<'static>>,
    config: OnceLock<Result<ClientConfig, rustls::Error>>,
}

impl Trust {
    /// Trusts the certificates in a PEM or DER file too.
    pub(super) fn with_file(path: &Path) -> Result<Self, Error> {
        let fail = |cause: &dyn std::fmt::Display| {
            let message = format!("cannot use `[network] ca` {path:?}: {cause}; name a PEM file of CA certificates");
            Error::new(ErrorKind::Policy, message)
        };
        let bytes = ambient::read(path, MAX_CA_FILE).map_err(|error| fail(&error))?;
        let extra = if bytes.starts_with(&[0x30, 0x82]) {
            vec![CertificateDer::from(bytes)]
        } else {
            let text = toolmoat_text::decode(&bytes).text;
            CertificateDer::pem_slice_iter(text.as_bytes()).collect::<Result<_, _>>().map_err(|error| fail(&error))?
        };
        match RootCertStore::empty().add_parsable_certificates(extra.iter().cloned()) {
            (0, _) => Err(fail(&"it holds no certificate")),
            _ => Ok(Self { extra, config: OnceLock::new() }),
        }
    }

    /// A configuration that offers these protocols and shares its sessions with no other.
    pub(super) fn config(&self, protocols: &[&str]) -> Result<Arc<ClientConfig>, HttpError> {
        let shared = self.config.get_or_init(|| self.build());
        let mut config = shared.clone().map_err(|error| HttpError::Tls { cause: error.to_string() })?;
        config.resumption = Resumption::in_memory_sessions(SESSIONS);
        config.alpn_protocols = protocols.iter().map(|name| name.as_bytes().to_vec()).collect();
        Ok(Arc::new(config))
    }

    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, which the docs say")]
    fn build(&self) -> Result<ClientConfig, rustls::Error> {
        static SYSTEM: LazyLock<RootCertStore> = LazyLock::new(|| {
            let mut roots = RootCertStore::empty();
            roots.add_parsable_certificates(ambient::system_roots());
            roots
        });
        let mut roots = SYSTEM.clone();
        roots.add_parsable_certificates(self.extra.iter().cloned());
        let provider = Arc::new(rustls::crypto::ring::default_provider());
        let builder = ClientConfig::builder_with_provider(provider.clone()).with_safe_default_protocol_versions()?;
        if self.extra.is_empty() {
            return Ok(builder.with_root_certificates(roots).with_no_client_auth());
        }
        let usual = WebPkiServerVerifier::builder_with_provider(roots.into(), provider).build();
        let usual = usual.map_err(|error| rustls::Error::General(error.to_string()))?;
        let verifier = Arc::new(PinnedVerifier { usual, pinned: self.extra.clone() });
        Ok(builder.dangerous().with_custom_certificate_verifier(verifier).with_no_client_auth())
    }
}
