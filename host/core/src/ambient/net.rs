//! What the system knows about the network: its resolver and its trusted roots.

use std::io;
use std::net::{IpAddr, ToSocketAddrs};

use rustls::pki_types::CertificateDer;

/// Asks the system's resolver for the addresses of `name`. It blocks, and cannot be interrupted.
pub fn look_up(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok((name, 0).to_socket_addrs()?.map(|address| address.ip()).collect())
}

/// The system's trusted roots. It heeds `SSL_CERT_FILE` and `SSL_CERT_DIR`. A certificate that cannot be read is left out.
pub fn system_roots() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}
