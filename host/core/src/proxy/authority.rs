//! The certificate authority with which the proxy ends TLS. Its key is only ever in this process's memory.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock};

use parking_lot::Mutex;
use rcgen::{
    BasicConstraints, CertificateParams, CertifiedIssuer, DnType, ExtendedKeyUsagePurpose, IsCa, KeyPair,
    KeyUsagePurpose, SerialNumber,
};
use rustls::ServerConfig;
use rustls::pki_types::PrivateKeyDer;

use crate::ambient;

/// Hosts whose certificates are kept. When there are more, all are made anew.
const MAX_KEPT: usize = 256;

pub(super) struct Authority {
    issuer: CertifiedIssuer<'static, KeyPair>,
    /// The key of every host's certificate.
    server_key: KeyPair,
    kept: Mutex<HashMap<String, Arc<ServerConfig>>>,
}

impl Authority {
    /// The authority of this process, which is made for the first command that has `http` rules.
    pub(super) fn get() -> Result<&'static Self, String> {
        static AUTHORITY: LazyLock<Result<Authority, rcgen::Error>> = LazyLock::new(Authority::new);
        AUTHORITY.as_ref().map_err(|error| format!("cannot make the proxy's certificate: {error}"))
    }

    fn new() -> Result<Self, rcgen::Error> {
        let mut params = CertificateParams::default();
        params.distinguished_name.push(DnType::CommonName, "toolmoat proxy authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Constrained(0));
        params.key_usages = vec![KeyUsagePurpose::KeyCertSign, KeyUsagePurpose::CrlSign];
        let issuer = CertifiedIssuer::self_signed(params, KeyPair::generate()?)?;
        Ok(Self { issuer, server_key: KeyPair::generate()?, kept: Mutex::default() })
    }

    /// The certificate that a command trusts.
    pub(super) fn pem(&self) -> String {
        self.issuer.pem()
    }

    /// The TLS of a server called `host`, which is a name or an address.
    pub(super) fn server(&self, host: &str) -> Option<Arc<ServerConfig>> {
        if let Some(config) = self.kept.lock().get(host) {
            return Some(config.clone());
        }
        let config = Arc::new(self.issue(host)?);
        let mut kept = self.kept.lock();
        if kept.len() >= MAX_KEPT {
            kept.clear();
        }
        kept.insert(host.to_owned(), config.clone());
        Some(config)
    }

    #[expect(deprecated, reason = "ring lacks post-quantum key exchange, which loopback does not need")]
    fn issue(&self, host: &str) -> Option<ServerConfig> {
        let mut params = CertificateParams::new([host.trim_end_matches('.').to_owned()]).ok()?;
        params.distinguished_name.push(DnType::CommonName, "toolmoat proxy");
        params.extended_key_usages = vec![ExtendedKeyUsagePurpose::ServerAuth];
        // Python 3.13 refuses a certificate without this.
        params.use_authority_key_identifier_extension = true;
        // rcgen would derive the number from the key, which all hosts share.
        params.serial_number = Some(SerialNumber::from_slice(&ambient::random_bytes::<16>().ok()?));
        let chain = vec![params.signed_by(&self.server_key, &self.issuer).ok()?.into()];
        let key = PrivateKeyDer::Pkcs8(self.server_key.serialize_der().into());
        let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        let builder = builder.with_safe_default_protocol_versions().ok()?.with_no_client_auth();
        let mut config = builder.with_single_cert(chain, key).ok()?;
        config.alpn_protocols = vec![b"http/1.1".to_vec()];
        Some(config)
    }
}
