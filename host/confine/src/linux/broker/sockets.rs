//! A loopback without a network namespace.
//!
//! The broker makes each socket, and keeps a copy until it is connected or listens, since a container may not allow
//! fetching one from the command. It listens on the loopback only, and connects only to what the command's
//! [`Loopback`] allows or one of its commands listens on now.

use std::collections::{HashMap, HashSet};
use std::ffi::OsStr;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::MetadataExt;

use rustix::event::epoll;
use rustix::fs::{FileType, OFlags};
use rustix::io::{Errno, Result};
use rustix::net::{AddressFamily, Shutdown, SocketAddrAny, SocketAddrUnix, SocketFlags, SocketType, sockopt};

use super::caller::Caller;
use super::parse::{self, local_ip};
use super::paths::Paths;
use super::reply::Reply;
use crate::budget::Slot;
use crate::files::Attempt;
use crate::linux::process_tree;
use crate::linux::workspace::by_descriptor;
use crate::loopback::{Address, Listener, Loopback};

/// Sockets of one command that are neither connected nor listening, and listening sockets of one loopback.
const MAX_SOCKETS: usize = 128;

pub struct Sockets {
    loopback: Loopback,
    supervisor: i32,
    /// Our copies, by inode.
    held: HashMap<u64, (OwnedFd, AddressFamily, Slot)>,
}

impl Sockets {
    pub fn new(loopback: Loopback, supervisor: i32) -> Self {
        Self { loopback, supervisor, held: HashMap::new() }
    }

    pub fn handle(&mut self, caller: &Caller, paths: &Paths) -> Result<Reply> {
        let [a, b, c, ..] = caller.arguments();
        if caller.number() == libc::SYS_socket {
            return self.create(AddressFamily::from_raw(a as u16), b as u32, c as i32);
        }
        let found = caller.stat(a as i32)?;
        if !FileType::from_raw_mode(found.st_mode).is_socket() {
            return Err(Errno::NOTSOCK);
        }
        match caller.number() {
            libc::SYS_listen => self.listen(found.st_ino, b as i32),
            libc::SYS_bind => self.bind(caller, paths, found.st_ino, self.address(caller, b, c)?),
            _ => self.connect(caller, paths, found.st_ino, self.address(caller, b, c)?),
        }
    }

    fn create(&mut self, family: AddressFamily, kind: u32, protocol: i32) -> Result<Reply> {
        if protocol != 0 && (protocol != libc::IPPROTO_TCP || family == AddressFamily::UNIX) {
            return Err(Errno::PROTONOSUPPORT);
        }
        if self.held.len() >= MAX_SOCKETS && !self.release_closed() {
            return Err(Errno::MFILE);
        }
        let slot = Slot::take().or_else(|| self.release_closed().then(Slot::take)?).ok_or(Errno::NFILE)?;
        let asked = SocketFlags::from_bits_retain(kind);
        let flags = SocketFlags::CLOEXEC | (asked & SocketFlags::NONBLOCK);
        let file = rustix::net::socket_with(family, SocketType::from_raw(kind & 0xf), flags, None)?;
        let copy = rustix::io::fcntl_dupfd_cloexec(&file, 0)?;
        self.held.insert(rustix::fs::fstat(&file)?.st_ino, (copy, family, slot));
        Ok(Reply::File { file, close_on_exec: asked.contains(SocketFlags::CLOEXEC) })
    }

    /// Closes our copies of the sockets that the command has closed. Returns whether there was any.
    fn release_closed(&mut self) -> bool {
        let processes = process_tree::usage(self.supervisor, u64::MAX).processes;
        let lists = processes.into_iter().filter_map(|pid| std::fs::read_dir(format!("/proc/{pid}/fd")).ok());
        let open: HashSet<u64> =
            lists.flatten().filter_map(|fd| Some(fd.ok()?.path().metadata().ok()?.ino())).collect();
        let before = self.held.len();
        self.held.retain(|inode, _| open.contains(inode));
        self.held.len() < before
    }

    fn address(&self, caller: &Caller, at: u64, length: u64) -> Result<Address> {
        let mut buffer = [0; size_of::<libc::sockaddr_storage>()];
        let bytes = buffer.get_mut(..length as u32 as usize).ok_or(Errno::INVAL)?;
        caller.read(at, bytes)?;
        Ok(match parse::socket_address(bytes)? {
            Address::Abstract(name) => Address::Abstract(self.loopback.abstract_name(&name)),
            other => other,
        })
    }

    fn bind(&mut self, caller: &Caller, paths: &Paths, inode: u64, address: Address) -> Result<Reply> {
        let address = match address {
            Address::Tcp(address) => address,
            Address::Abstract(name) => {
                let (socket, ..) = self.held.get(&inode).ok_or(Errno::INVAL)?;
                return rustix::net::bind(socket, &SocketAddrUnix::new_abstract_name(&name)?).map(|()| Reply::Done);
            }
            Address::Path(path) => {
                let real = caller.resolve(&caller.place_at(libc::AT_FDCWD, path, false)?);
                if !paths.is_private(&real.path) {
                    paths.files.refused(Attempt::Socket(&real.path));
                    return Err(Errno::ACCESS);
                }
                // Landlock lets a socket file be made in a private directory only. Should the call turn into another
                // meanwhile, it gains a name that can neither listen nor lead anywhere.
                return Ok(Reply::Continue);
            }
        };
        let bind = |sockets: &Self| {
            let (socket, family, _) = sockets.held.get(&inode).ok_or(Errno::INVAL)?;
            let only_v6 = *family == AddressFamily::INET6 && sockopt::ipv6_v6only(socket)?;
            let ip = local_ip(address.ip(), only_v6).ok_or(Errno::ADDRNOTAVAIL)?;
            rustix::net::bind(socket, &in_family(SocketAddr::new(ip, address.port()), *family))
        };
        match bind(self) {
            // Programs find a free port by binding a socket and closing it, and our copy keeps that port.
            Err(Errno::ADDRINUSE) if self.release_closed() => bind(self),
            bound => bound,
        }
        .map(|()| Reply::Done)
    }

    fn listen(&mut self, inode: u64, backlog: i32) -> Result<Reply> {
        let mut listeners = self.loopback.listeners();
        listeners.retain(Listener::is_listening);
        let Some((socket, ..)) = self.held.get(&inode) else {
            let listens_already = listeners.iter().any(|listener| listener.inode == inode);
            return if listens_already { Ok(Reply::Done) } else { Err(Errno::INVAL) };
        };
        if listeners.len() >= MAX_SOCKETS {
            return Err(Errno::MFILE);
        }
        // The kernel would give an unbound socket a port on every interface.
        let is_ours = |address: &Address| !matches!(address, Address::Abstract(name) if *name != self.loopback.abstract_name(name));
        let address = local_address(socket).filter(is_ours).ok_or(Errno::ACCESS)?;
        let watch = epoll::create(epoll::CreateFlags::CLOEXEC)?;
        rustix::net::listen(socket, backlog)?;
        if local_address(socket).as_ref() != Some(&address) {
            let _ = rustix::net::shutdown(socket, Shutdown::Both);
            return Err(Errno::ACCESS);
        }
        epoll::add(&watch, socket, epoll::EventData::new_u64(0), epoll::EventFlags::empty())?;
        listeners.extend(self.held.remove(&inode).map(|(.., slot)| Listener { address, inode, watch, _slot: slot }));
        Ok(Reply::Done)
    }

    fn connect(&mut self, caller: &Caller, paths: &Paths, inode: u64, address: Address) -> Result<Reply> {
        let (socket, family, _) = self.held.get(&inode).ok_or(Errno::ISCONN)?;
        let socket_file;
        let peer: SocketAddrAny = match &address {
            &Address::Tcp(address) => {
                let Some(ip) = local_ip(address.ip(), address.is_ipv6()) else {
                    paths.files.refused(Attempt::Connect(address));
                    return Err(Errno::NETUNREACH);
                };
                // A server that asked for every address of both families listens on 127.0.0.1 alone.
                let ips = [ip].into_iter().chain((ip == Ipv6Addr::LOCALHOST).then_some(Ipv4Addr::LOCALHOST.into()));
                let mut peers = ips.map(|ip| SocketAddr::new(ip, address.port()));
                let peer = peers.find(|peer| self.loopback.allows(*peer) || self.loopback.is_served(*peer));
                in_family(peer.ok_or(Errno::CONNREFUSED)?, *family).into()
            }
            Address::Abstract(name) if self.loopback.serves(&address) => {
                SocketAddrUnix::new_abstract_name(name)?.into()
            }
            Address::Abstract(_) => return Err(Errno::CONNREFUSED),
            Address::Path(path) => {
                let real = caller.resolve(&caller.place_at(libc::AT_FDCWD, path.clone(), true)?);
                socket_file = real.entry.ok_or(Errno::NOENT)?;
                if !paths.is_private(&real.path) {
                    // The C library asks this cache about every name, wherever it runs.
                    if !real.path.ends_with("nscd/socket") {
                        paths.files.refused(Attempt::Socket(&real.path));
                    }
                    return Err(Errno::ACCESS);
                }
                SocketAddrUnix::new(by_descriptor(&socket_file))?.into()
            }
        };
        caller.confirm()?;
        // The command's descriptor shares these flags, and the broker must not wait for a server that is busy.
        let flags = rustix::fs::fcntl_getfl(socket)?;
        rustix::fs::fcntl_setfl(socket, flags | OFlags::NONBLOCK)?;
        let mut connected = rustix::net::connect(socket, &peer);
        let waits = !flags.contains(OFlags::NONBLOCK);
        if waits && connected == Err(Errno::INPROGRESS) {
            connected = rustix::net::connect(socket, &peer);
        }
        rustix::fs::fcntl_setfl(socket, flags)?;
        match connected {
            Err(Errno::ALREADY | Errno::AGAIN) if waits => return Ok(Reply::Retry),
            Ok(()) | Err(Errno::INPROGRESS) => drop(self.held.remove(&inode)),
            Err(_) => {}
        }
        connected.map(|()| Reply::Done)
    }
}

fn in_family(address: SocketAddr, family: AddressFamily) -> SocketAddr {
    match address.ip() {
        IpAddr::V4(ip) if family == AddressFamily::INET6 => SocketAddr::new(ip.to_ipv6_mapped().into(), address.port()),
        _ => address,
    }
}

/// What `socket` is bound to, if it may listen there.
fn local_address(socket: &OwnedFd) -> Option<Address> {
    let bound = rustix::net::getsockname(socket).ok()?;
    if let Ok(address) = SocketAddr::try_from(bound.clone()) {
        let address = SocketAddr::new(address.ip().to_canonical(), address.port());
        return (address.ip().is_loopback() && address.port() != 0).then_some(Address::Tcp(address));
    }
    let unix = SocketAddrUnix::try_from(bound).ok()?;
    let path = || Some(Address::Path(OsStr::from_bytes(unix.path_bytes()?).into()));
    unix.abstract_name().map(|name| Address::Abstract(name.to_owned())).or_else(path)
}
