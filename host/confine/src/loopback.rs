//! [`Loopback`]: the addresses on the host's own loopback to which a group of commands may connect.

use std::hash::{BuildHasher, RandomState};
use std::net::SocketAddr;
use std::os::fd::{AsRawFd, OwnedFd};
use std::sync::{Arc, LazyLock};

use parking_lot::{Mutex, MutexGuard};
use rustix::event::{PollFd, PollFlags, Timespec};

use crate::budget::Slot;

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
    pub _slot: Slot,
}

impl Listener {
    /// The kernel takes a socket off the watch when it is closed, and reports a hang-up once it has been shut down.
    pub(crate) fn is_listening(&self) -> bool {
        let watched = std::fs::read_to_string(format!("/proc/self/fdinfo/{}", self.watch.as_raw_fd()));
        watched.is_ok_and(|text| text.contains("tfd:"))
            && rustix::event::poll(&mut [PollFd::new(&self.watch, PollFlags::IN)], Some(&Timespec::default())) == Ok(0)
    }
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

    /// Whether one of its commands listens at `address` now.
    pub fn is_served(&self, address: SocketAddr) -> bool {
        self.serves(&Address::Tcp(SocketAddr::new(address.ip().to_canonical(), address.port())))
    }

    /// The machine's name for what its commands call the abstract socket `name`, so that they take no other program's.
    /// A command may also use the result, which is what the kernel tells it.
    pub(crate) fn abstract_name(&self, name: &[u8]) -> Vec<u8> {
        static KEY: LazyLock<RandomState> = LazyLock::new(RandomState::new);
        let prefix = format!("toolmoat-{:016x}-", KEY.hash_one(Arc::as_ptr(&self.listeners)));
        if name.starts_with(prefix.as_bytes()) {
            name.to_owned()
        } else {
            format!("{prefix}{:016x}", KEY.hash_one(name)).into()
        }
    }

    pub(crate) fn serves(&self, address: &Address) -> bool {
        self.listeners().iter().any(|listener| listener.address == *address && listener.is_listening())
    }

    pub(crate) fn allows(&self, address: SocketAddr) -> bool {
        self.allowed.lock().contains(&address)
    }

    pub(crate) fn listeners(&self) -> MutexGuard<'_, Vec<Listener>> {
        self.listeners.lock()
    }
}
