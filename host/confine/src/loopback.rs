//! [`Loopback`]: the addresses on the host's own loopback to which a group of commands may connect.

use std::net::SocketAddr;
use std::os::fd::OwnedFd;
use std::sync::Arc;

use parking_lot::{Mutex, MutexGuard};

/// Commands that are given the same `Loopback` reach each other's servers, and nothing else but what it
/// [allows](Self::allow). A clone is the same loopback.
#[derive(Debug, Clone, Default)]
pub struct Loopback {
    /// Shared with every loopback that is made from this one.
    listeners: Arc<Mutex<Vec<Listener>>>,
    allowed: Arc<Mutex<Vec<SocketAddr>>>,
}

/// A socket on which a command began to listen.
#[derive(Debug)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a broker"))]
pub(crate) struct Listener {
    pub address: Address,
    pub inode: u64,
    /// An epoll instance that watches the socket, which unlike a copy of the socket does not keep it open.
    pub watch: OwnedFd,
}

#[derive(Debug, Clone, PartialEq, Eq)]
#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a broker"))]
pub(crate) enum Address {
    /// An IPv4 address is never in its IPv6 form.
    Tcp(SocketAddr),
    Abstract(Vec<u8>),
    Path(std::path::PathBuf),
}

#[cfg_attr(not(target_os = "linux"), expect(dead_code, reason = "only Linux has a broker"))]
impl Loopback {
    /// Lets the commands connect to `address`, such as a proxy of the host's. One that is not on the loopback stays
    /// refused.
    pub fn allow(&self, address: SocketAddr) {
        self.allowed.lock().push(SocketAddr::new(address.ip().to_canonical(), address.port()));
    }

    /// A loopback with the same servers, and with its own list of what is [allowed](Self::allow), which starts empty.
    #[must_use]
    pub fn with_same_servers(&self) -> Self {
        Self { listeners: self.listeners.clone(), allowed: Arc::default() }
    }

    pub(crate) fn allows(&self, address: SocketAddr) -> bool {
        self.allowed.lock().contains(&address)
    }

    pub(crate) fn listeners(&self) -> MutexGuard<'_, Vec<Listener>> {
        self.listeners.lock()
    }
}
