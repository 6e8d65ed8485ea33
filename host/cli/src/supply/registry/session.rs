//! [`Session`]: reads from one repository, logging in when the registry asks and waiting when it says so.
//!
//! `oci-client` still pushes, but it shows its caller no header of a response. Reading needs three: `WWW-Authenticate`
//! on any route, `Retry-After` and `Link`.

use std::cell::RefCell;
use std::net::Ipv4Addr;
use std::time::Duration;

use oci_client::Reference;
use oci_client::errors::OciDistributionError as ClientError;
use oci_client::secrets::RegistryAuth;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderValue, RETRY_AFTER, WWW_AUTHENTICATE};
use reqwest::{Client, RequestBuilder, Response, StatusCode};
use serde_json::Value;
use url::{Url, form_urlencoded};

use super::credentials::Login;
use super::fault::Fault;

pub(super) const AGENT: &str = concat!("toolmoat/", env!("CARGO_PKG_VERSION"));
/// How long connecting, or a download, may stall.
pub(super) const STALL: Duration = Duration::from_secs(30);
/// How often a request is sent again after `Retry-After`, and the longest wait that is heeded.
const MAX_RETRIES: u32 = 3;
const MAX_WAIT: Duration = Duration::from_secs(30);
/// Bytes in the answer of a login service, or in an error.
const MAX_ANSWER: usize = 1 << 20;

pub(super) struct Session {
    client: Client,
    /// Ends in `/v2/`.
    base: Url,
    name: String,
    login: Login,
    /// The registry's last challenge, and what was made of it.
    challenge: RefCell<Option<String>>,
    auth: RefCell<RegistryAuth>,
}

impl Session {
    pub(super) fn new(reference: &Reference, login: Login, plain: bool) -> Result<Self, Fault> {
        let base = format!("{}://{}/v2/", if plain { "http" } else { "https" }, reference.resolve_registry());
        let base = Url::parse(&base).map_err(|error| Fault::Bad(format!("its address is not valid: {error}")))?;
        let builder = || {
            let builder = Client::builder().user_agent(AGENT).connect_timeout(STALL).read_timeout(STALL);
            if is_loopback(reference.registry()) { builder.no_proxy() } else { builder }
        };
        // A machine with no roots can still reach a registry that needs none.
        let client = builder().build().or_else(|_| builder().tls_certs_only([]).build())?;
        let (name, auth) = (reference.repository().to_owned(), RegistryAuth::Anonymous.into());
        Ok(Self { client, base, name, login, challenge: None.into(), auth })
    }

    /// Finds out whether the registry answers, and logs in if it asks for that already.
    pub(super) async fn greet(&self) -> Result<(), Fault> {
        self.send(self.base.clone(), "*/*").await.map(drop)
    }

    /// The address of a route of the repository, such as `manifests/1.0`.
    pub(super) fn url(&self, route: &str) -> Url {
        let mut url = self.base.clone();
        url.set_path(&format!("/v2/{}/{route}", self.name));
        url
    }

    /// A response with the status 200.
    pub(super) async fn get(&self, url: Url, accept: &str) -> Result<Response, Fault> {
        succeeded(self.send(url, accept).await?).await
    }

    /// What `oci-client` should push with. It can use a password by itself, but not an identity token.
    pub(super) async fn push_auth(&self) -> Result<RegistryAuth, Fault> {
        let challenge = self.challenge.borrow().clone();
        match (&self.login, challenge) {
            (Login::Password(user, password), _) => Ok(RegistryAuth::Basic(user.clone(), password.clone())),
            (Login::IdentityToken(_), Some(challenge)) => self.log_in(&challenge, "pull,push").await,
            _ => Ok(RegistryAuth::Anonymous),
        }
    }

    async fn send(&self, url: Url, accept: &str) -> Result<Response, Fault> {
        let is_own = |url: &Url| url.origin() == self.base.origin();
        if !is_own(&url) {
            return Err(Fault::Bad("it points to another host for its next page; tell its operator".into()));
        }
        let request = || authorize(self.client.get(url.clone()).header(ACCEPT, accept), &self.auth.borrow());
        let response = patiently(request).await?;
        // A host to which the registry redirects has no say in where the login goes.
        let is_challenge = response.status() == StatusCode::UNAUTHORIZED && is_own(response.url());
        let challenge = response.headers().get(WWW_AUTHENTICATE).and_then(|it| it.to_str().ok());
        let Some(challenge) = challenge.filter(|_| is_challenge) else { return Ok(response) };
        self.auth.replace(self.log_in(challenge, "pull").await?);
        self.challenge.replace(Some(challenge.to_owned()));
        patiently(request).await
    }

    async fn log_in(&self, challenge: &str, actions: &str) -> Result<RegistryAuth, Fault> {
        let password = match &self.login {
            Login::Password(user, password) => RegistryAuth::Basic(user.clone(), password.clone()),
            _ => RegistryAuth::Anonymous,
        };
        let challenges = http_auth::parse_challenges(challenge).unwrap_or_default();
        let Some(bearer) = challenges.iter().find(|it| it.scheme.eq_ignore_ascii_case("bearer")) else {
            return Ok(password);
        };
        let parameter = |name: &str| {
            bearer.params.iter().find(|(key, _)| key.eq_ignore_ascii_case(name)).map(|(_, value)| value.to_unescaped())
        };
        let realm = parameter("realm").and_then(|realm| Url::parse(&realm).ok());
        let is_safe = |realm: &Url| realm.scheme() == "https" || self.base.scheme() == "http";
        let unsafe_realm = || Fault::Bad("it names no login service, or one without TLS; tell its operator".into());
        let mut realm = realm.filter(is_safe).ok_or_else(unsafe_realm)?;
        let scope = ("scope", format!("repository:{}:{actions}", self.name));
        let fields: Vec<_> = [scope].into_iter().chain(parameter("service").map(|it| ("service", it))).collect();

        let response = if let Login::IdentityToken(token) = &self.login {
            let grant = [("grant_type", "refresh_token"), ("client_id", "toolmoat"), ("refresh_token", token)];
            let form =
                form_urlencoded::Serializer::new(String::new()).extend_pairs(&fields).extend_pairs(grant).finish();
            let post = || self.client.post(realm.clone()).header(CONTENT_TYPE, "application/x-www-form-urlencoded");
            patiently(|| post().body(form.clone())).await?
        } else {
            realm.query_pairs_mut().extend_pairs(&fields);
            patiently(|| authorize(self.client.get(realm.clone()), &password)).await?
        };
        if response.status() != StatusCode::OK && response.status() != StatusCode::TOO_MANY_REQUESTS {
            return Err(ClientError::AuthenticationFailure(response.status().to_string()).into());
        }
        let answer = body(succeeded(response).await?, MAX_ANSWER).await?;
        let answer: Value = serde_json::from_slice(&answer).unwrap_or_default();
        let token = answer["token"].as_str().or(answer["access_token"].as_str());
        let token = token.filter(|token| HeaderValue::from_str(token).is_ok()).ok_or_else(Fault::unsendable)?;
        Ok(RegistryAuth::Bearer(token.to_owned()))
    }
}

/// The whole body, unless it has more than `most` bytes.
pub(super) async fn body(mut response: Response, most: usize) -> Result<Vec<u8>, Fault> {
    let mut bytes = Vec::new();
    while let Some(chunk) = response.chunk().await? {
        bytes.extend_from_slice(&chunk);
        if bytes.len() > most {
            return Err(Fault::Bad(format!("its manifest or answer is larger than {most} bytes")));
        }
    }
    Ok(bytes)
}

pub(super) fn is_loopback(registry: &str) -> bool {
    let host = registry.split_once(':').map_or(registry, |(host, _)| host);
    host == "localhost" || host.parse().is_ok_and(|address: Ipv4Addr| address.is_loopback())
}

fn authorize(request: RequestBuilder, auth: &RegistryAuth) -> RequestBuilder {
    match auth {
        RegistryAuth::Anonymous => request,
        RegistryAuth::Basic(user, password) => request.basic_auth(user, Some(password)),
        RegistryAuth::Bearer(token) => request.bearer_auth(token),
    }
}

/// Sends a request, and again after the wait that a busy server names. A date there counts as a second.
async fn patiently(request: impl Fn() -> RequestBuilder) -> Result<Response, Fault> {
    for _ in 0..MAX_RETRIES {
        let response = request().send().await?;
        let named = response.headers().get(RETRY_AFTER).map(|it| it.to_str().ok().and_then(|it| it.parse().ok()));
        let wait = Duration::from_secs(named.flatten().unwrap_or(1));
        match response.status() {
            StatusCode::TOO_MANY_REQUESTS if wait > MAX_WAIT => return Err(Fault::Busy(wait)),
            StatusCode::TOO_MANY_REQUESTS => {}
            StatusCode::SERVICE_UNAVAILABLE if named.is_some() && wait <= MAX_WAIT => {}
            _ => return Ok(response),
        }
        tokio::time::sleep(wait).await;
    }
    Ok(request().send().await?)
}

async fn succeeded(response: Response) -> Result<Response, Fault> {
    if response.status() == StatusCode::OK {
        return Ok(response);
    }
    // After a redirect, the query may hold a signature.
    let (code, url) = (response.status().as_u16(), response.url()[..url::Position::AfterPath].to_owned());
    let message = String::from_utf8_lossy(&body(response, MAX_ANSWER).await.unwrap_or_default()).into_owned();
    Err(ClientError::ServerError { code, url, message }.into())
}
