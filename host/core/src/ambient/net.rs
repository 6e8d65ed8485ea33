//! What the system knows about the network: its resolver, its trusted roots and its loopback.

use std::io;
use std::net::{IpAddr, Ipv4Addr, SocketAddr, ToSocketAddrs};

use rustls::pki_types::CertificateDer;
use tokio::net::{TcpListener, TcpSocket, TcpStream};

/// Asks the system's resolver for the addresses of `name`. It blocks, and cannot be interrupted.
pub fn look_up(name: &str) -> io::Result<Vec<IpAddr>> {
    Ok((name, 0).to_socket_addrs()?.map(|address| address.ip()).collect())
}

/// The system's trusted roots. It heeds `SSL_CERT_FILE` and `SSL_CERT_DIR`. A certificate that cannot be read is left out.
pub fn system_roots() -> Vec<CertificateDer<'static>> {
    rustls_native_certs::load_native_certs().certs
}

/// Listens on a free port of 127.0.0.1. A runtime must have been entered.
pub fn listen_on_loopback() -> io::Result<(TcpListener, SocketAddr)> {
    let socket = TcpSocket::new_v4()?;
    socket.bind((Ipv4Addr::LOCALHOST, 0).into())?;
    let address = socket.local_addr()?;
    Ok((socket.listen(1024)?, address))
}

/// Connects to a server that a command has started.
pub async fn connect_loopback(address: SocketAddr) -> io::Result<TcpStream> {
    TcpStream::connect(address).await
}
