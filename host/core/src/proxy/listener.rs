//! [`Proxy`]: one command's listener, and the environment that leads the command to it.

use std::net::SocketAddr;
use std::sync::{Arc, LazyLock};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use rustix::process::{Resource, getrlimit};
use tokio::net::TcpListener;
use tokio::sync::Semaphore;
use tokio::task::{AbortHandle, JoinSet};
use toolmoat_policy::http::Grant;

use super::authority::Authority;
use super::connection::Server;
use super::environment;
use super::own_servers::OwnServers;
use crate::ambient;
use crate::context::POLL_INTERVAL;
use crate::egress::{Egress, HttpClient};
use crate::gate::Gate;

/// Connections that one command has open at once. More wait to be accepted.
const MAX_CONNECTIONS: usize = 256;

/// Connections that all proxies of this process have open. Each takes two descriptors, so this leaves half of those free.
static MAX_IN_ALL: LazyLock<usize> = LazyLock::new(|| {
    let descriptors = getrlimit(Resource::Nofile).current.unwrap_or(u64::MAX);
    (descriptors / 4).clamp(16, 1 << 16) as usize
});
static OPEN_IN_ALL: LazyLock<Semaphore> = LazyLock::new(|| Semaphore::new(*MAX_IN_ALL));

/// Serves one command. Dropping it closes the listener and every connection.
pub struct Proxy {
    address: SocketAddr,
    variables: Vec<(&'static str, String)>,
    authority: &'static Authority,
    task: AbortHandle,
}

impl Proxy {
    /// Listens for the requests that `grant` covers, each of which passes `gate`.
    pub fn start(
        gate: &Arc<Gate>,
        egress: &Arc<Egress>,
        grant: &Grant,
        own_servers: OwnServers,
    ) -> Result<Self, String> {
        let (runtime, authority) = (ambient::background().map_err(|error| error.to_string())?, Authority::get()?);
        let _sockets = runtime.enter();
        let (listener, address) =
            ambient::listen_on_loopback().map_err(|error| format!("the proxy cannot listen on loopback: {error}"))?;
        let password = ambient::random_bytes::<16>().map_err(|error| error.to_string())?;
        let login = format!("toolmoat:{}", hex::encode(password));
        let server = Server {
            client: HttpClient::for_command(gate.clone(), egress.clone(), grant.clone()),
            context: gate.context().clone(),
            authority,
            own_servers,
            login: format!("Basic {}", BASE64_STANDARD.encode(&login)),
        };
        let task = runtime.spawn(accept(listener, server.into())).abort_handle();
        Ok(Self {
            address,
            variables: environment::variables(&format!("http://{login}@{address}"), grant),
            authority,
            task,
        })
    }

    /// Where it listens.
    pub fn address(&self) -> SocketAddr {
        self.address
    }

    /// The variables that have a program use it.
    pub fn variables(&self) -> &[(&'static str, String)] {
        &self.variables
    }

    /// The variables that have a program trust it, each with the contents of the file that it must name.
    pub fn trust_files(&self) -> impl Iterator<Item = (&'static str, String)> + use<> {
        let pem = self.authority.pem();
        environment::TRUST.into_iter().map(move |name| (name, pem.clone()))
    }
}

impl Drop for Proxy {
    fn drop(&mut self) {
        self.task.abort();
    }
}

async fn accept(listener: TcpListener, server: Arc<Server>) {
    // Dropping the set ends the connections.
    let mut connections = JoinSet::new();
    loop {
        while connections.try_join_next().is_some() {}
        if connections.len() >= MAX_CONNECTIONS.min(*MAX_IN_ALL / 2) {
            connections.join_next().await;
        }
        match listener.accept().await {
            Ok((stream, _)) => {
                _ = stream.set_nodelay(true);
                let (server, counted) = (server.clone(), OPEN_IN_ALL.acquire().await);
                connections.spawn(async move {
                    server.serve(stream).await;
                    drop(counted);
                });
            }
            // The process is out of descriptors, which will pass.
            Err(_) => tokio::time::sleep(POLL_INTERVAL).await,
        }
    }
}
