//! What the system knows about the network: its resolver and its trusted roots.

use std::io;
use std::net::IpAddr;

use rustls::pki_types::CertificateDer;

/// Unlike the rest of `ambient`, this takes names from guests: those that a rule has already permitted.
pub(crate) async fn look_up(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok(tokio::net::lookup_host((name, 0)).await?.map(|address| address.ip()).collect())
}

/// Heeds `SSL_CERT_FILE` and `SSL_CERT_DIR`. A certificate that cannot be read is left out.
pub(crate) fn system_roots() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}
