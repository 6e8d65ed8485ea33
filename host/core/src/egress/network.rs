//! How this host reaches the network: names, trust and the proxy. One `Network` serves every tenant.

use std::io;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::sync::Arc;
use std::time::Duration;

use rustls::pki_types::ServerName;
use toolmoat_policy::http::{self as policy, Route};
use url::{Host, Url};

use super::budget::LookUps;
use super::connect::{Connector, Dialer, Origin, Path, Proxy, Tls};
use super::error::HttpError;
use super::headers;
use super::tls::Trust;
use crate::ambient;
use crate::error::Error;
use crate::secrets::Secrets;

/// How many addresses of one name are judged and tried.
const MAX_ADDRESSES: usize = 32;

/// Gives the addresses of a host name, which are then judged. A closure with the signature of
/// [`resolve`](Self::resolve) is a resolver.
pub trait Resolver: Send + Sync + 'static {
    /// The addresses of `name`. It runs on a thread that may block.
    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>>;
}

impl<F: Fn(&str) -> io::Result<Vec<IpAddr>> + Send + Sync + 'static> Resolver for F {
    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        self(name)
    }
}

/// Asks the system, except for `localhost` and the names beneath it, which mean this machine whatever DNS says.
pub struct SystemResolver;

impl Resolver for SystemResolver {
    fn resolve(&self, name: &str) -> io::Result<Vec<IpAddr>> {
        if policy::is_localhost(name) {
            return Ok(vec![Ipv4Addr::LOCALHOST.into(), Ipv6Addr::LOCALHOST.into()]);
        }
        ambient::look_up(name)
    }
}

/// The `[network]` table, with its certificates read.
#[derive(Clone)]
pub struct Network {
    settings: Arc<policy::Network>,
    trust: Arc<Trust>,
    resolver: Arc<dyn Resolver>,
    connector: Arc<dyn Connector>,
}

impl Network {
    /// Reads the `ca` of `settings`.
    pub fn new(
        settings: &policy::Network,
        resolver: Arc<dyn Resolver>,
        connector: Arc<dyn Connector>,
    ) -> Result<Self, Error> {
        let trust = settings.ca.as_deref().map(Trust::with_file).transpose()?.unwrap_or_default();
        Ok(Self { settings: Arc::new(settings.clone()), trust: Arc::new(trust), resolver, connector })
    }

    pub(super) fn settings(&self) -> &policy::Network {
        &self.settings
    }

    /// The addresses of the host in `url`: at least one.
    pub(super) async fn resolve(
        &self,
        url: &Url,
        look_ups: &Arc<LookUps>,
        timeout: Duration,
    ) -> Result<Vec<IpAddr>, HttpError> {
        let name = match url.host() {
            Some(Host::Ipv4(address)) => return Ok(vec![address.into()]),
            Some(Host::Ipv6(address)) => return Ok(vec![address.to_canonical()]),
            Some(Host::Domain(name)) => name,
            None => "",
        };
        let found =
            tokio::time::timeout(timeout, self.look_up(name, look_ups)).await.map_err(|_| HttpError::LookupTimeout)?;
        match found {
            Ok(found) if found.is_empty() => Err(HttpError::Lookup { cause: "it has no address".to_owned() }),
            Ok(found) => Ok(found.iter().take(MAX_ADDRESSES).map(IpAddr::to_canonical).collect()),
            Err(error) => Err(HttpError::Lookup { cause: error.to_string() }),
        }
    }

    /// The system's resolver cannot be interrupted, so the permit goes to a thread that outlasts a caller who gives up.
    async fn look_up(&self, name: &str, look_ups: &Arc<LookUps>) -> io::Result<Vec<IpAddr>> {
        let (held, name, resolver) =
            ((look_ups.start().await, look_ups.clone()), name.to_owned(), self.resolver.clone());
        let task = tokio::task::spawn_blocking(move || {
            let _held = held;
            resolver.resolve(&name)
        });
        task.await?
    }

    /// Makes connections to the addresses of `route`.
    pub(super) fn dialer(
        &self,
        route: &Route,
        secrets: &Secrets,
        timeout: Duration,
        protocols: &[&str],
    ) -> Result<Dialer, HttpError> {
        let url = route.permit().url();
        let port = url.port_or_known_default().unwrap_or_default();
        let addresses = route.addresses().iter().map(|address| SocketAddr::new(*address, port));
        let tls = self.tls(url, protocols)?;
        let path = match self.settings.proxy_for(url, route.addresses()).map(|proxy| self.proxy(proxy, secrets)) {
            None => Path::Direct(addresses.collect()),
            Some(proxy) if !route.addresses().is_empty() => {
                Path::Tunnel(proxy?, addresses.map(|address| address.to_string()).collect())
            }
            Some(proxy) if tls.is_none() => Path::Forward(proxy?),
            Some(proxy) => Path::Tunnel(proxy?, vec![format!("{}:{port}", url.host_str().unwrap_or_default())]),
        };
        Ok(Dialer { connector: self.connector.clone(), origin: Origin { path, tls, timeout } })
    }

    /// Makes connections to the proxy, for plain HTTP that it forwards.
    pub(super) fn forwarder(&self, secrets: &Secrets, timeout: Duration) -> Result<Dialer, HttpError> {
        let path = Path::Forward(self.proxy(self.settings.proxy.as_ref().ok_or(HttpError::Url)?, secrets)?);
        Ok(Dialer { connector: self.connector.clone(), origin: Origin { path, tls: None, timeout } })
    }

    fn proxy(&self, url: &Url, secrets: &Secrets) -> Result<Proxy, HttpError> {
        let authorization = self.settings.proxy_authorization.as_ref().map(|header| headers::fill(header, secrets));
        Ok(Proxy {
            host: bare_host(url).to_owned(),
            port: url.port_or_known_default().unwrap_or_default(),
            tls: self.tls(url, &["http/1.1"])?,
            authorization: authorization.transpose()?,
        })
    }

    fn tls(&self, url: &Url, protocols: &[&str]) -> Result<Option<Tls>, HttpError> {
        if url.scheme() != "https" {
            return Ok(None);
        }
        let name = ServerName::try_from(bare_host(url).trim_end_matches('.').to_owned());
        let name = name.map_err(|error| HttpError::Tls { cause: error.to_string() })?;
        Ok(Some(Tls { config: self.trust.config(protocols)?, name }))
    }
}

/// The host, with no brackets around an IPv6 address.
fn bare_host(url: &Url) -> &str {
    url.host_str().unwrap_or_default().trim_matches(['[', ']'])
}
