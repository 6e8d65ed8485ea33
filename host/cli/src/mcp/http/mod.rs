//! MCP over Streamable HTTP. No session is kept, so any replica can answer any request of any revision.

mod body;
mod guard;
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
use toolmoat::Host;

use super::metrics::Metrics;
use super::signals::Signals;
use super::{Server, Settings, stderr};
use crate::Failure;
pub use guard::{Guard, parse_host, parse_origin};
use route::Routes;
pub use route::session;

/// Open connections, or half of the process's descriptors if that is less: calls need the rest.
const MAX_CONNECTIONS: u64 = 4096;
/// The size of a request's line and headers.
const MAX_HEAD: usize = 64 << 10;
/// How long a connection may take to send its next request's head. It is longer than the minute for which common
/// proxies keep an idle connection, so that they close it first.
const HEAD_TIMEOUT: Duration = Duration::from_secs(75);
/// How long clients have to take their last replies.
const LAST_REPLIES: Duration = Duration::from_secs(2);
/// The pause after a failure to accept, which mostly means that descriptors ran out.
const ACCEPT_PAUSE: Duration = Duration::from_millis(20);

const BUSY: &[u8] =
    b"HTTP/1.1 503 Service Unavailable\r\nretry-after: 1\r\nconnection: close\r\ncontent-length: 0\r\n\r\n";

/// Serves until a signal says to stop.
pub fn serve(host: Host, settings: Settings, address: SocketAddr, guard: Guard) -> Result<(), Failure> {
    let server = Server::new(host, settings, Some(Metrics::new()));
    let runtime = tokio::runtime::Builder::new_multi_thread().thread_name("http").enable_all().build()?;
    let served = runtime.block_on(supervise(server, address, guard));
    runtime.shutdown_background();
    stderr::flush();
    served
}

async fn supervise(server: Arc<Server>, address: SocketAddr, guard: Guard) -> Result<(), Failure> {
    let mut signals = Signals::watch()?;
    let listener = listen(address).map_err(|error| {
        Failure::usage(format!("cannot listen on {address}: {error}; give `--http` another address or port"))
    })?;
    stderr::note(format!("listening on http://{}/mcp", listener.local_addr()?));

    let (routes, connections) = (Arc::new(Routes::new(server.clone(), guard)), TaskTracker::new());
    tokio::select! {
        () = accept(listener, &routes, &connections) => {}
        () = signals.until_stopped(&server) => {}
    }
    signals.drain(&server, server.settings.drain).await;
    connections.close();
    _ = timeout(LAST_REPLIES, connections.wait()).await;
    Ok(())
}

fn listen(address: SocketAddr) -> io::Result<TcpListener> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    socket.listen(MAX_CONNECTIONS as u32)
}

async fn accept(listener: TcpListener, routes: &Arc<Routes>, connections: &TaskTracker) {
    let most = getrlimit(Resource::Nofile).current.map_or(MAX_CONNECTIONS, |files| MAX_CONNECTIONS.min(files / 2));
    loop {
        match listener.accept().await {
            Ok((stream, _)) if (connections.len() as u64) < most => {
                connections.spawn(converse(stream, routes.clone()));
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
async fn converse(stream: TcpStream, routes: Arc<Routes>) {
    _ = stream.set_nodelay(true);
    let service = service_fn(|request| async { Ok::<_, Infallible>(routes.answer(request).await) });
    let mut protocol = http1::Builder::new();
    protocol.timer(TokioTimer::new()).header_read_timeout(HEAD_TIMEOUT).max_buf_size(MAX_HEAD);
    let mut connection = pin!(protocol.serve_connection(TokioIo::new(stream), service));
    if routes.server.closing.run_until_cancelled(connection.as_mut()).await.is_none() {
        connection.as_mut().graceful_shutdown();
        _ = connection.await;
    }
}
