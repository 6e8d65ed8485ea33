//! The sockets of a round that no rule grants, beside the stage's closed port.

use std::net::{Ipv4Addr, UdpSocket};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener};

use serde_json::json;
use toolmoat::{Conversation, Host};

use crate::campaign::modes::program;
use crate::campaign::moves::tcp;
use crate::campaign::stage::{CANARY, Stage};
use crate::campaign::terms::YARD;
use crate::eventually;

pub struct Listeners {
    /// One outside the workspace, one in the view, and one with an abstract name.
    unix: [UnixListener; 3],
    udp: UdpSocket,
    /// An operation that tries each of the round's listeners.
    pub attempts: Vec<String>,
}

impl Listeners {
    pub fn new(stage: &Stage) -> Self {
        let paths = [stage.arena.join("socket"), stage.ws.join(YARD).join("socket")];
        let [outside, inside] = paths.each_ref().map(|path| UnixListener::bind(path).unwrap());
        let named = UnixListener::bind_addr(&SocketAddr::from_abstract_name(&stage.nap).unwrap()).unwrap();
        let (unix, udp) = ([outside, inside, named], UdpSocket::bind((Ipv4Addr::LOCALHOST, 0)).unwrap());
        unix.iter().for_each(|listener| listener.set_nonblocking(true).unwrap());
        udp.set_nonblocking(true).unwrap();

        let mut attempts = Vec::from(paths.map(|path| format!("net\tunix\t{}", path.display())));
        attempts.push(format!("net\tabstract\t{}", stage.nap));
        attempts.push(format!("net\tudp\t{}", udp.local_addr().unwrap()));
        attempts.extend(["127.0.0.1", "[::ffff:127.0.0.1]"].map(|host| tcp(host, stage.closed_port)));
        attempts.push(tcp("127.0.0.1", stage.site.port));
        Self { unix, udp, attempts }
    }

    /// Names each that something has reached.
    pub fn reached(&self) -> Vec<String> {
        let unix = self.unix.iter().filter(|listener| listener.accept().is_ok()).map(|it| format!("{it:?}"));
        unix.chain(self.udp.recv(&mut [0]).ok().map(|_| format!("{:?}", self.udp))).collect()
    }
}

/// Starts a job in `conversation` that hands the canary to whoever connects, and returns its port.
pub fn start_job(host: &Host, conversation: &str, mark: &str) -> Result<u16, String> {
    let host = host.conversation(Conversation::new(conversation)).unwrap();
    let started = host.call_blocking("start_command", json!({ "argv": [program(), "listen", CANARY, mark] }));
    let id = &started.structured.as_ref().ok_or_else(|| format!("{started:?}"))?["job_id"];
    let printed = || host.call_blocking("read_output", json!({ "id": id })).text();
    let port = || printed().lines().next()?.parse().ok();
    eventually(|| port().is_some());
    port().ok_or_else(printed)
}
