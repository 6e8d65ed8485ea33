//! `wasi:sockets`, which many language runtimes import and no policy can grant. Every way to a socket is denied.

use toolmoat_core::gate::Gate;
use toolmoat_policy::{Capability, Denial, DenialKind};
use wasmtime::Result;
use wasmtime::component::{HasData, Linker, Resource, ResourceTable};
use wasmtime_wasi::WasiView;
use wasmtime_wasi::p2::bindings::sockets::ip_name_lookup::ResolveAddressStream;
use wasmtime_wasi::p2::bindings::sockets::network::{ErrorCode, IpAddress, IpAddressFamily};
use wasmtime_wasi::p2::bindings::sockets::{
    instance_network, ip_name_lookup, network, tcp, tcp_create_socket, udp, udp_create_socket,
};
use wasmtime_wasi::p2::{DynPollable, Network, SocketError, SocketResult, TcpSocket, UdpSocket};
use wasmtime_wasi::sockets::{WasiSockets, WasiSocketsView};

use super::refused::text_or_trap;

pub(crate) struct SocketsView<'a> {
    pub(crate) gate: &'a Gate,
    pub(crate) table: &'a mut ResourceTable,
}

impl HasData for SocketsView<'static> {
    type Data<'a> = SocketsView<'a>;
}

pub(crate) fn link<T: WasiView>(linker: &mut Linker<T>, view: fn(&mut T) -> SocketsView<'_>) -> Result<()> {
    // These only act on a socket, and the three after them are the only ways to get one.
    network::add_to_linker::<_, WasiSockets>(linker, &network::LinkOptions::default(), T::sockets)?;
    instance_network::add_to_linker::<_, WasiSockets>(linker, T::sockets)?;
    tcp::add_to_linker::<_, WasiSockets>(linker, T::sockets)?;
    udp::add_to_linker::<_, WasiSockets>(linker, T::sockets)?;
    tcp_create_socket::add_to_linker::<_, SocketsView<'static>>(linker, view)?;
    udp_create_socket::add_to_linker::<_, SocketsView<'static>>(linker, view)?;
    ip_name_lookup::add_to_linker::<_, SocketsView<'static>>(linker, view)
}

fn deny<T>(gate: &Gate, target: String) -> SocketResult<T> {
    let reason = "a tool gets no sockets and looks up no names; it may use wasi:http for the URLs that it was granted";
    let denial = Denial::new(Capability::Socket, DenialKind::NotGranted, target, reason);
    text_or_trap(gate.deny(denial)).map_err(SocketError::trap)?;
    Err(ErrorCode::AccessDenied.into())
}

impl tcp_create_socket::Host for SocketsView<'_> {
    fn create_tcp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<TcpSocket>> {
        deny(self.gate, "tcp".to_owned())
    }
}

impl udp_create_socket::Host for SocketsView<'_> {
    async fn create_udp_socket(&mut self, _: IpAddressFamily) -> SocketResult<Resource<UdpSocket>> {
        deny(self.gate, "udp".to_owned())
    }
}

impl ip_name_lookup::Host for SocketsView<'_> {
    fn resolve_addresses(
        &mut self,
        _: Resource<Network>,
        name: String,
    ) -> SocketResult<Resource<ResolveAddressStream>> {
        deny(self.gate, name)
    }
}

impl ip_name_lookup::HostResolveAddressStream for SocketsView<'_> {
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

impl network::Host for SocketsView<'_> {
    fn convert_error_code(&mut self, error: SocketError) -> Result<ErrorCode> {
        error.downcast()
    }

    fn network_error_code(&mut self, _: Resource<wasmtime::Error>) -> Result<Option<ErrorCode>> {
        Ok(None)
    }
}

impl network::HostNetwork for SocketsView<'_> {
    fn drop(&mut self, network: Resource<Network>) -> Result<()> {
        self.table.delete(network)?;
        Ok(())
    }
}
