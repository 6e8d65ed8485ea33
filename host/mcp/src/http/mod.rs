//! MCP over Streamable HTTP. No session is kept, so any replica can answer any request of any revision.

mod admin;
mod body;
mod events;
mod guard;
mod reply;
mod response;
mod route;

use std::convert::Infallible;
use std::io;
use std::net::SocketAddr;
use std::pin::pin;
use std::sync::Arc;
use std::time::Duration;

use hyper::server::conn::http1;
use hyper::service::service_fn;
use hyper_util::rt::{TokioIo, TokioTimer};
use rustix::process::{Resource, getrlimit};
use tokio::net::{TcpListener, TcpSocket, TcpStream};
use tokio::time::{sleep, timeout};
use tokio_util::task::TaskTracker;

use crate::holder;
use crate::server::Server;
pub use guard::{Guard, parse_host, parse_origin};
use reply::{WRITE_TIMEOUT, WriteDeadline};
use route::{MAX_HEAD, Routes};

/// Open connections, or half of the process's descriptors if that is less: calls need the rest.
const MAX_CONNECTIONS: u64 = 4096;
/// How long a connection may take to send its next request's head. It is longer than the minute for which common
/// proxies keep an idle connection, so that they close it first.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// How long clients have to take their last replies.
const LAST_REPLIES: Duration = Duration::from_secs(2);
/// The pause after a failure to accept, which mostly means that descriptors ran out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

const BUSY: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

/// A server's listening socket and its connections, which run on the caller's tokio runtime.
pub struct Http {
    address: SocketAddr,
    connections: TaskTracker,
}

impl Http {
    /// Listens on `address` until [`Server::close`]. This needs a runtime's context.
    pub fn start(server: &Arc<Server>, address: SocketAddr, guard: Guard) -> io::Result<Self> {
        let listener = listen(address)?;
        let http = Self { address: listener.local_addr()?, connections: TaskTracker::new() };
        if guard.has_admin() {
            tokio::spawn(server.closing.clone().run_until_cancelled_owned(holder::keep_up(server.clone())));
        }
        let accepting = accept(listener, Arc::new(Routes::new(server.clone(), guard)), http.connections.clone());
        tokio::spawn(server.closing.clone().run_until_cancelled_owned(accepting));
        Ok(http)
    }

    /// The address that it listens on, with the port that the system chose in place of 0.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// Waits a moment for the last replies to be taken. Call it after [`Server::close`], once the calls have ended.
    pub async fn finish(self) {
        self.connections.close();
        _ = timeout(LAST_REPLIES, self.connections.wait()).await;
    }
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(MAX_CONNECTIONS as u32)
}

async fn accept(listener: TcpListener, routes: Arc<Routes>, connections: TaskTracker) {
    let most = getrlimit(Resource::Nofile).current.map_or(MAX_CONNECTIONS, |files| MAX_CONNECTIONS.min(files / 2));
    loop {
        match listener.accept().await {
            Ok((stream, _)) if (connections.len() as u64) < most => {
                connections.spawn(serve_connection(stream, routes.clone()));
            }
            Ok((stream, _)) => {
                routes.count_refusal("connections");
                _ = rustix::io::write(&stream, BUSY);
            }
            Err(_) => sleep(ACCEPT_PAUSE).await,
        }
    }
}

/// A connection's errors are its client's own: it went away, or did not speak HTTP.
async fn serve_connection(stream: TcpStream, routes: Arc<Routes>) {
    _ = stream.set_nodelay(true);
    let service = service_fn(|request| async { Ok::<_, Infallible>(routes.answer(request).await) });
    let mut protocol = http1::Builder::new();
    protocol.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD);
    let mut connection =
        pin!(protocol.serve_connection(TokioIo::new(WriteDeadline::new(stream, WRITE_TIMEOUT)), service));
    if routes.server.closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }
}
