//! One admitted request, in order: gather its body, search it, judge it by the flow rules, resolve its host,
//! judge the addresses, pass the gate, send.

use std::collections::BTreeSet;
use std::sync::Arc;
use std::time::{Duration, Instant};

use bytes::{Bytes, BytesMut};
use http::header::{CONTENT_ENCODING, CONTENT_TYPE, HOST, PROXY_AUTHORIZATION};
use http::{HeaderMap, HeaderValue, Method, Request, Response, StatusCode};
use http_body_util::{BodyExt, Full};
use hyper::body::Incoming;
use hyper_util::client::legacy::connect::capture_connection;
use tokio::sync::Semaphore;
use toolmoat_policy::http::{Header, Hosts, Permit, Route, is_localhost};
use toolmoat_policy::{Denial, ToolConfig, format_size};
use toolmoat_redact::Redactor;
use url::Position;

use super::budget::Share;
use super::error::HttpError;
use super::headers::Treatment;
use super::issued::Issued;
use super::pool::{self, Client};
use super::response::{self, Body, Reading};
use super::table::Egress;
use super::{headers, query, scan, sign};
use crate::gate::{Action, Clearance, Gate, Proposal, Refused, Verdict};
use crate::outcome::LimitKind;

/// A body of this size is slow to search.
pub(super) const LARGE: usize = 64 << 10;

/// Compressed bodies that this process searches at once. A small one can take `request` bytes once it is decoded.
static INFLATING: Semaphore = Semaphore::const_new(4);

/// How long the sender of a request will wait. The host's limits hold besides.
#[derive(Clone, Copy, Debug, Default)]
pub struct Timeouts {
    /// For a connection.
    pub connect: Option<Duration>,
    /// For the head of the response.
    pub first_byte: Option<Duration>,
    /// Between two pieces of its body.
    pub between_bytes: Option<Duration>,
}

pub(super) struct Exchange {
    pub(super) gate: Arc<Gate>,
    pub(super) egress: Arc<Egress>,
    pub(super) headers: HeaderMap,
    pub(super) issued: Arc<Issued>,
    pub(super) timeouts: Timeouts,
    /// What the host signed it with, once it is sent.
    pub(super) signature: Option<String>,
    /// Bounds the responses that are decoded at once, for a request that comes from the proxy.
    pub(super) decoders: Option<Arc<Semaphore>>,
    /// Counts it among the requests under way.
    pub(super) slot: Share,
    /// Counts the bytes of its body.
    pub(super) buffered: Share,
}

impl Exchange {
    pub(super) async fn run(mut self, permit: Permit, body: Body) -> Result<Response<Body>, HttpError> {
        let body = self.gather(body).await?;
        let inflating = if self.headers.contains_key(CONTENT_ENCODING) { INFLATING.acquire().await.ok() } else { None };
        let permit = self.judge_body(permit, &body)?;
        drop(inflating);
        let clearance = self.authorize(&permit, &body).await?;
        self.count(&permit)?;
        let route = self.route(permit, &clearance).await?;

        let (context, target) = (self.gate.context().clone(), route.permit().target());
        let treatment = self.treatment(&route);
        let decoding = match &self.decoders {
            Some(decoders) if treatment != Treatment::Unchanged => decoders.clone().acquire_owned().await.ok(),
            _ => None,
        };
        let response = self.send(&route, body, treatment).await.map_err(|error| error.reported(&context, &target))?;
        self.pass(Action::Response(route.permit()))?;
        let most = if self.is_for_command() {
            (LimitKind::FileSize, context.limits().file_size)
        } else {
            (LimitKind::Response, context.limits().response)
        };
        let secrets = self.secrets_to_mask(&route).map_err(|error| error.reported(&context, &target))?;
        let reading = Reading {
            target,
            treatment,
            secrets,
            most,
            _decoding: decoding,
            read_timeout: self.timeouts.between_bytes,
        };
        let response = response::open(context, response, reading, self.slot)?;
        // A host that may be sent credentials could pass one on to a host that may not.
        let is_redirect = response.status().is_redirection() && !route.permit().rule().allow_credentials;
        self.issued.note(route.permit().url(), is_redirect, response.headers());
        Ok(response)
    }

    fn treatment(&self, route: &Route) -> Treatment {
        let url = route.permit().url();
        let has_secret = |table: &ToolConfig| table.as_written().http_rules().any(|rule| rule.sends_secrets_to(url));
        if has_secret(self.gate.config()) {
            Treatment::KnowsSecret
        } else if !self.is_for_command() {
            Treatment::Decoded
        } else if self.proxy_login(route).is_some()
            || self.may_forward(route)
            || self.egress.tables.iter().any(|table| has_secret(table))
        {
            Treatment::KnowsSecret
        } else {
            Treatment::Unchanged
        }
    }

    /// The declared secrets, and what the host makes of them for this server. A tool that got a signature back could
    /// send it under another rule.
    fn secrets_to_mask(&self, route: &Route) -> Result<Redactor, HttpError> {
        let rules = self.egress.tables.iter().flat_map(|table| table.as_written().http_rules());
        let rules = rules.filter(|rule| !rule.query.is_empty() && rule.sends_secrets_to(route.permit().url()));
        let spellings = rules.flat_map(|rule| &rule.query).flat_map(|it| query::spellings(it, &self.egress.secrets));
        let derived: BTreeSet<_> = spellings.chain(self.signature.clone()).collect();
        let declared = self.gate.context().redactor().declared();
        let masks = declared.with_secrets(derived.iter().map(|value| ("query", value)));
        masks.map_err(|_| HttpError::Header { name: "query".to_owned() })
    }

    /// The header for the operator's proxy, if it goes in the request itself, where an error page can quote it.
    fn proxy_login(&self, route: &Route) -> Option<&Header> {
        let forwarded = route.addresses().is_empty() && !route.permit().rule().tls;
        self.egress.network.settings().proxy_authorization.as_ref().filter(|_| forwarded)
    }

    /// Whether the request goes to the proxy as it is, should the proxy refuse a tunnel. A proxy puts the URL's host in
    /// `Host`, so a server that is known by a name would answer as another site.
    fn may_forward(&self, route: &Route) -> bool {
        let (url, addresses) = (route.permit().url(), route.addresses());
        !route.permit().rule().tls
            && !addresses.is_empty()
            && url.domain().is_none_or(is_localhost)
            && self.egress.network.settings().proxy_for(url, addresses).is_some()
    }

    fn is_for_command(&self) -> bool {
        self.decoders.is_some()
    }

    /// The whole body. Its trailers are dropped.
    async fn gather(&mut self, mut body: Body) -> Result<Bytes, HttpError> {
        let (context, mut bytes) = (self.gate.context(), BytesMut::new());
        let most = context.limits().request;
        while let Some(frame) = body.frame().await {
            let Ok(piece) = frame?.into_data() else { break };
            if self.buffered.grow(piece.len() as u64) > most {
                let message = format!(
                    "the bodies of the requests under way may hold {}; send less, or raise `[limits] request`",
                    format_size(most)
                );
                return Err(HttpError::limit(context, LimitKind::Request, message));
            }
            bytes.extend_from_slice(&piece);
        }
        Ok(bytes.freeze())
    }

    fn judge_body(&self, permit: Permit, body: &Bytes) -> Result<Permit, HttpError> {
        if body.is_empty() {
            return Ok(permit);
        }
        let permit = permit.with_body().map_err(|denial| self.deny(denial))?;
        if !permit.rule().allow_credentials {
            let context = self.gate.context();
            let search = || scan::body(context.redactor(), &self.headers, body, context.limits().request);
            let slow = body.len() > LARGE || self.headers.contains_key(CONTENT_ENCODING);
            block_in_place_if(slow, search).map_err(|finding| self.deny(scan::carries(&permit, &finding)))?;
        }
        Ok(permit)
    }

    async fn authorize(&self, permit: &Permit, body: &[u8]) -> Result<Clearance, HttpError> {
        let (gate, proposal) = (&self.gate, Proposal::Request { permit, headers: &self.headers, body });
        let question = match block_in_place_if(gate.may_block() || body.len() > LARGE, || gate.judge(proposal)) {
            Ok(Verdict::Allow(clearance)) => return Ok(clearance),
            Ok(Verdict::Ask(question)) => question,
            Err(refused) => return Err(self.refused(refused)),
        };
        let approved = tokio::task::block_in_place(|| gate.ask_and_judge_again(proposal, &question));
        // If the tool dropped the request meanwhile, it ends here.
        tokio::task::yield_now().await;
        approved.map_err(|refused| self.refused(refused))
    }

    fn count(&self, permit: &Permit) -> Result<(), HttpError> {
        // A tenant's own policy may spell its rules differently each time, so the host's rule is counted too.
        let host_table = self.egress.host_table.as_deref();
        let bound = host_table.and_then(|table| table.bind(self.gate.conversation().vars()));
        let grants = bound.as_ref().or(host_table).into_iter().flat_map(|table| {
            let of_commands = table.command_rules().filter(|_| self.is_for_command()).map(|rule| &rule.http);
            [&table.http].into_iter().chain(of_commands)
        });
        let above = grants.filter_map(|grant| grant.rules.get(grant.rule_for(permit.method(), permit.url())?));
        let rules = [permit.rule()].into_iter().chain(above);
        let rates: Vec<_> = rules.filter_map(|rule| rule.rate.map(|rate| (rule.rate_key(), rate))).collect();
        if rates.is_empty() {
            return Ok(());
        }
        self.egress.rates.take(&rates, Instant::now()).map_err(|(rate, wait)| {
            let (url, seconds) = (permit.rule().url(), wait.as_secs() + 1);
            let message = format!("requests to {url} are held to a rate of {rate}; try again in {seconds} s");
            HttpError::limit(self.gate.context(), LimitKind::Rate, message)
        })
    }

    /// Resolves the host, judges its addresses, and takes the request through the gate.
    async fn route(&self, permit: Permit, clearance: &Clearance) -> Result<Route, HttpError> {
        let (context, network) = (self.gate.context(), &self.egress.network);
        let route = if network.settings().proxy_resolves(permit.url()) {
            permit.route_by_name()
        } else {
            // A name that the tool chose carries data out as it is looked up, even if the request is then dropped.
            if matches!(permit.rule().hosts, Hosts::Any | Hosts::Subdomains(_))
                && permit.url().domain().is_some_and(|name| !is_localhost(name))
            {
                self.pass(Action::LookUp(&permit, clearance))?;
            }
            match network.resolve(permit.url(), &self.egress.look_ups, context.limits().connect).await {
                Ok(addresses) => permit.route(addresses),
                Err(error) => {
                    // The name has left this machine, though nothing else will.
                    self.pass(Action::Request(&permit, clearance))?;
                    return Err(error.reported(context, &permit.target()));
                }
            }
        };
        let route = route.map_err(|denial| self.deny(denial))?;
        self.pass(Action::Request(route.permit(), clearance))?;
        Ok(route)
    }

    fn pass(&self, action: Action<'_>) -> Result<(), HttpError> {
        block_in_place_if(self.gate.may_block(), || self.gate.pass(action)).map_err(|refused| self.refused(refused))
    }

    fn refused(&self, refused: Refused) -> HttpError {
        match refused {
            Refused::Aborted(abort) => HttpError::aborted(self.gate.context(), abort),
            denied => denied.into(),
        }
    }

    fn deny(&self, denial: Denial) -> HttpError {
        block_in_place_if(self.gate.may_block(), || self.gate.deny(denial)).into()
    }

    async fn send(
        &mut self,
        route: &Route,
        body: Bytes,
        treatment: Treatment,
    ) -> Result<Response<Incoming>, HttpError> {
        let request = self.request(route, body, treatment)?;
        let Egress { network, secrets, pool, .. } = &*self.egress;
        // Under HTTP/2, a few downloads that a command does not read would stall all others from that server.
        let protocols: &[&str] = if self.is_for_command() { &["http/1.1"] } else { &["h2", "http/1.1"] };
        let origin = format!("{} {}", &route.permit().url()[..Position::AfterPort], protocols[0]);
        let dialer = || network.dialer(route, secrets, self.gate.context().limits().connect, protocols);
        let client = pool.client(&origin, route.addresses(), dialer)?;
        let spare = self.may_forward(route).then(|| request.clone());
        match (within(self.timeouts, &client, request).await, spare) {
            (Err(refusal @ HttpError::Proxy { .. }), Some(spare)) => {
                let response = self.forward(route, spare).await?;
                if response.status() == StatusCode::PROXY_AUTHENTICATION_REQUIRED { Err(refusal) } else { Ok(response) }
            }
            (first, _) => first,
        }
    }

    /// Most proxies open tunnels to port 443 alone. Such a one is handed plain HTTP with the judged address in its URL.
    async fn forward(&self, route: &Route, mut request: Request<Full<Bytes>>) -> Result<Response<Incoming>, HttpError> {
        let (Egress { network, secrets, pool, .. }, url) = (&*self.egress, route.permit().url());
        let mut by_address = url.clone();
        let address = route.addresses().iter().min_by_key(|address| address.is_ipv6()).ok_or(HttpError::Url)?;
        by_address.set_ip_host(*address).map_err(|()| HttpError::Url)?;
        by_address.set_query(request.uri().query());
        *request.uri_mut() = by_address.as_str().parse().map_err(|_| HttpError::Url)?;
        let host =
            HeaderValue::from_str(&url[Position::BeforeHost..Position::AfterPort]).map_err(|_| HttpError::Url)?;
        request.headers_mut().insert(HOST, host);
        if let Some(header) = &network.settings().proxy_authorization {
            request.headers_mut().insert(PROXY_AUTHORIZATION, headers::fill(header, secrets)?);
        }
        let client =
            pool.client("the proxy", &[], || network.forwarder(secrets, self.gate.context().limits().connect))?;
        within(self.timeouts, &client, request).await
    }

    fn request(&mut self, route: &Route, body: Bytes, treatment: Treatment) -> Result<Request<Full<Bytes>>, HttpError> {
        let (permit, secrets) = (route.permit(), &self.egress.secrets);
        let method = Method::from_bytes(permit.method().as_bytes()).map_err(|error| HttpError::of(&error))?;
        let mut headers = std::mem::take(&mut self.headers);
        headers::prepare(&mut headers, &method, body.len(), treatment);
        // `destinations` read the body as JSON, where some servers take one with no type for a form.
        if !permit.rule().terms.destinations.is_empty() && matches!(body.trim_ascii_start().first(), Some(b'{' | b'['))
        {
            headers.entry(CONTENT_TYPE).or_insert(HeaderValue::from_static("application/json"));
        }
        for header in &permit.rule().headers {
            headers::inject(&mut headers, header, secrets)?;
        }
        if let Some(how) = &permit.rule().sign {
            self.signature =
                Some(block_in_place_if(body.len() > LARGE, || sign::add(&mut headers, how, &body, secrets))?);
        }
        if let Some(header) = self.proxy_login(route) {
            headers.insert(PROXY_AUTHORIZATION, headers::fill(header, secrets)?);
        }
        let request = Request::builder().method(method).uri(query::url(permit, secrets)?).body(Full::new(body));
        let mut request = request.map_err(|_| HttpError::Url)?;
        *request.headers_mut() = headers;
        Ok(request)
    }
}

/// An exchange runs on a thread that drives every call's sockets, so it hands those on before any `slow` work.
pub(super) fn block_in_place_if<T>(slow: bool, work: impl FnOnce() -> T) -> T {
    if slow { tokio::task::block_in_place(work) } else { work() }
}

/// Waits for the head of the response, for no longer than the sender asked.
async fn within(
    timeouts: Timeouts,
    client: &Client,
    mut request: Request<Full<Bytes>>,
) -> Result<Response<Incoming>, HttpError> {
    let after = async |time: Option<Duration>| match time {
        Some(time) => tokio::time::sleep(time).await,
        None => std::future::pending().await,
    };
    let mut connection = capture_connection(&mut request);
    let timed_out = async {
        tokio::select! {
            biased;
            () = async { drop(connection.wait_for_connection_metadata().await) } => {}
            () = after(timeouts.connect) => return HttpError::ConnectTimeout,
        }
        after(timeouts.first_byte).await;
        HttpError::ResponseTimeout
    };
    tokio::select! {
        biased;
        response = pool::request(client, request) => response.map_err(|error| HttpError::of(&error)),
        error = timed_out => Err(error),
    }
}
