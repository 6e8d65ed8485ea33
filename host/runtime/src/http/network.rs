//! How this host reaches the network: names, trust and the proxy. One `Network` serves every tenant.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use toolmoat_policy::http::{self as policy, Route};
use url::{Host, Url};

use super::budget::LookUps;
use super::connect::{Connector, Path, Proxy, Tls};
use super::fault::Fault;
use super::headers;
use super::tls::Trust;
use crate::call::Scope;
use crate::{Error, ambient};

/// How many addresses of one name are judged and tried.
const MAX_ADDRESSES: usize = 32;

/// Gives the addresses of a name.
type Resolver = Arc<dyn Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync>;

/// What a test puts in place of the network. Every decision is made as it would be without them.
#[derive(Clone, Default)]
pub(crate) struct Stubs {
    pub(crate) resolver: Option<Resolver>,
    /// A port on 127.0.0.1 that receives every permitted request.
    pub(crate) divert: Option<u16>,
}

#[derive(Clone, Default)]
pub(crate) struct Network {
    settings: Arc<policy::Network>,
    trust: Arc<Trust>,
    stubs: Stubs,
}

impl Network {
    pub(crate) fn new(settings: &policy::Network, stubs: &Stubs) -> Result<Self, Error> {
        let trust = settings.ca.as_deref().map(Trust::with_file).transpose()?.unwrap_or_default();
        Ok(Self { settings: Arc::new(settings.clone()), trust: Arc::new(trust), stubs: stubs.clone() })
    }

    pub(super) fn settings(&self) -> &policy::Network {
        &self.settings
    }

    pub(super) fn diverts(&self) -> bool {
        self.stubs.divert.is_some()
    }

    /// Whether the host in `url` is a name that is passed on without being looked up.
    pub(super) fn goes_by_name(&self, url: &Url) -> bool {
        let scripted = self.diverts() && self.stubs.resolver.is_none();
        self.settings.proxy_resolves(url) || scripted && url.domain().is_some_and(|name| !policy::is_localhost(name))
    }

    /// The addresses of the host in `url`: at least one.
    pub(super) async fn resolve(&self, url: &Url, turns: &LookUps, timeout: Duration) -> Result<Vec<IpAddr>, Fault> {
        let name = match url.host() {
            Some(Host::Ipv4(address)) => return Ok(vec![address.into()]),
            Some(Host::Ipv6(address)) => return Ok(vec![address.to_canonical()]),
            Some(Host::Domain(name)) => name,
            None => "",
        };
        let found = tokio::time::timeout(timeout, self.look_up(name, turns)).await.map_err(|_| Fault::LookupTimeout)?;
        match found {
            Ok(found) if found.is_empty() => Err(Fault::Lookup { cause: "it has no address".to_owned() }),
            Ok(found) => Ok(found.iter().take(MAX_ADDRESSES).map(IpAddr::to_canonical).collect()),
            Err(error) => Err(Fault::Lookup { cause: error.to_string() }),
        }
    }

    /// The system's resolver cannot be interrupted, so the turn goes to a task that outlasts a caller who gives up.
    async fn look_up(&self, name: &str, turns: &LookUps) -> io::Result<Vec<IpAddr>> {
        if self.stubs.resolver.is_none() && policy::is_localhost(name) {
            return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        }
        let (turn, name, stub) = (turns.turn().await, name.to_owned(), self.stubs.resolver.clone());
        let task = tokio::spawn(async move {
            let _turn = turn;
            match stub {
                Some(resolver) => tokio::task::spawn_blocking(move || resolver(&name)).await?,
                None => ambient::look_up(&name).await,
            }
        });
        task.await?
    }

    /// The way to the addresses of `route`.
    pub(super) fn connector(&self, route: &Route, scope: &Scope) -> Result<Connector, Fault> {
        let (url, timeout) = (route.permit().url(), scope.limits().connect);
        if let Some(port) = self.stubs.divert {
            return Ok(Connector { path: Path::Direct(vec![(Ipv4Addr::LOCALHOST, port).into()]), tls: None, timeout });
        }
        let port = url.port_or_known_default().unwrap_or_default();
        let addresses = route.addresses().iter().map(|address| SocketAddr::new(*address, port));
        let tls = self.tls(url, &["h2", "http/1.1"])?;
        let path = match self.settings.proxy_for(url, route.addresses()).map(|proxy| self.proxy(proxy, scope)) {
            None => Path::Direct(addresses.collect()),
            Some(proxy) if !route.addresses().is_empty() => {
                Path::Tunnel(proxy?, addresses.map(|address| address.to_string()).collect())
            }
            Some(proxy) if tls.is_none() => Path::Forward(proxy?),
            Some(proxy) => Path::Tunnel(proxy?, vec![format!("{}:{port}", url.host_str().unwrap_or_default())]),
        };
        Ok(Connector { path, tls, timeout })
    }

    fn proxy(&self, url: &Url, scope: &Scope) -> Result<Proxy, Fault> {
        let authorization = self.settings.proxy_authorization.as_ref().map(|header| headers::fill(header, scope));
        Ok(Proxy {
            host: bare_host(url).to_owned(),
            port: url.port_or_known_default().unwrap_or_default(),
            tls: self.tls(url, &["http/1.1"])?,
            authorization: authorization.transpose()?,
        })
    }

    fn tls(&self, url: &Url, protocols: &[&str]) -> Result<Option<Tls>, Fault> {
        if url.scheme() != "https" {
            return Ok(None);
        }
        let name = ServerName::try_from(bare_host(url).trim_end_matches('.').to_owned());
        let name = name.map_err(|error| Fault::Tls { cause: error.to_string() })?;
        Ok(Some(Tls { config: self.trust.config(protocols)?, name }))
    }
}

/// The host, with no brackets around an IPv6 address.
fn bare_host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}
