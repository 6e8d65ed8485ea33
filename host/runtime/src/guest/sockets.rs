//! `wasi:sockets`, which many language runtimes import and no policy can grant. Every way to a socket is denied.

use toolmoat_policy::{Capability, Denial};
use wasmtime::Result;
use wasmtime::component::{HasSelf, Linker, Resource};
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::ResolveAddressStream;
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddress, IpAddressFamily};
use wasmtime_wasi::p2::bindings::sockets::{
    instance_network, ip_name_lookup, network, tcp, tcp_create_socket, udp, udp_create_socket,
};
use wasmtime_wasi::p2::{DynPollable, Network, SocketError, SocketResult, TcpSocket, UdpSocket};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};

use super::State;

pub(super) fn link(linker: &mut Linker<State>) -> Result<()> {
    // These only act on a socket, and the three after them are the only ways to get one.
    network::add_to_linker::<_, WasiSockets>(linker, &network::LinkOptions::default(), State::sockets)?;
    instance_network::add_to_linker::<_, WasiSockets>(linker, State::sockets)?;
    tcp::add_to_linker::<_, WasiSockets>(linker, State::sockets)?;
    udp::add_to_linker::<_, WasiSockets>(linker, State::sockets)?;
    tcp_create_socket::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    udp_create_socket::add_to_linker::<_, HasSelf<_>>(linker, |state| state)?;
    ip_name_lookup::add_to_linker::<_, HasSelf<_>>(linker, |state| state)
}

fn deny<T>(state: &State, target: String) -> SocketResult<T> {
    let reason = "a tool gets no sockets and looks up no names; it may use wasi:http for the URLs that it was granted";
    let denial = Denial { capability: Capability::Socket, target, reason: reason.to_owned(), fix: None };
    state.scope.deny(denial).map_err(SocketError::trap)?;
    Err(ErrorCode::AccessDenied.into())
}

impl tcp_create_socket::Host for State {
    fn create_tcp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<TcpSocket>> {
        deny(self, "tcp".to_owned())
    }
}

impl udp_create_socket::Host for State {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        deny(self, "udp".to_owned())
    }
}

impl ip_name_lookup::Host for State {
    fn resolve_addresses(
        &mut self,
        _: Resource<Network>,
        name: String,
    ) -> SocketResult<Resource<ResolveAddressStream>> {
        deny(self, name)
    }
}

impl ip_name_lookup::HostResolveAddressStream for State {
    fn resolve_next_address(&mut self, _: Resource<ResolveAddressStream>) -> SocketResult<Option<IpAddress>> {
        Err(ErrorCode::AccessDenied.into())
    }

    fn subscribe(&mut self, _: Resource<ResolveAddressStream>) -> Result<Resource<DynPollable>> {
        wasmtime::bail!("no look-up was started")
    }

    fn drop(&mut self, _: Resource<ResolveAddressStream>) -> Result<()> {
        Ok(())
    }
}

impl network::Host for State {
    fn convert_error_code(&mut self, error: SocketError) -> Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(&mut self, _: Resource<wasmtime::Error>) -> Result<Option<ErrorCode>> {
        Ok(None)
    }
}

impl network::HostNetwork for State {
    fn drop(&mut self, network: Resource<Network>) -> Result<()> {
        self.table.delete(network)?;
        Ok(())
    }
}
