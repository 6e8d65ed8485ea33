//! Web requests over `wasi:http`, for the URLs that the policy grants. Needs the `http` feature.
//!
//! The host adds the credentials that the policy names, and decompresses the response. Redirects are followed here,
//! so that the host judges each hop as a new request. A cookie that one hop sets goes with the later ones to its host.
//!
//! ```no_run
//! # fn main() -> toolmoat_sdk::Result<()> {
//! use toolmoat_sdk::http::Request;
//!
//! let response = Request::get("https://api.example.com/today")?.header("accept", "application/json").send()?;
//! let today: serde_json::Value = response.error_for_status()?.json()?;
//! # Ok(()) }
//! ```

mod cookies;
mod wire;

use serde::Serialize;
use serde::de::DeserializeOwned;
pub use url::Url;

use self::cookies::Jar;
use crate::{Error, ErrorKind, Result};

/// How many redirects one request follows.
const MAX_REDIRECTS: usize = 10;

/// A request that has not been sent yet.
#[derive(Clone, Debug)]
#[must_use]
pub struct Request {
    method: String,
    url: Url,
    headers: Vec<(String, String)>,
    body: Vec<u8>,
    follow: bool,
}

impl Request {
    /// A request with any method, in any letter case.
    pub fn new(method: &str, url: &str) -> Result<Self> {
        let url = Url::parse(url).map_err(|error| {
            Error::invalid(format!(
                "{url:?} is not a URL ({error}); give a whole one, such as https://example.com/page"
            ))
        })?;
        Ok(Self {
            method: method.trim().to_ascii_uppercase(),
            url,
            headers: Vec::new(),
            body: Vec::new(),
            follow: true,
        })
    }

    /// A `GET` request.
    pub fn get(url: &str) -> Result<Self> {
        Self::new("GET", url)
    }

    /// Adds a header. `Content-Length` is always worked out from the body.
    pub fn header(mut self, name: &str, value: &str) -> Self {
        self.headers.push((name.to_ascii_lowercase(), value.to_owned()));
        self
    }

    /// Sets the body.
    pub fn body(self, body: impl Into<Vec<u8>>) -> Self {
        Self { body: body.into(), ..self }
    }

    /// Sets the body to `value` as JSON, and says so in `Content-Type`.
    pub fn json(self, value: &impl Serialize) -> Result<Self> {
        Ok(self.header("content-type", "application/json").body(serde_json::to_vec(value)?))
    }

    /// With `false`, a redirect is returned as the response.
    pub fn follow_redirects(self, follow: bool) -> Self {
        Self { follow, ..self }
    }

    /// Sends the request and waits for the head of the response. Any status is a success.
    pub fn send(mut self) -> Result<Response> {
        let mut jar = Jar::default();
        for _ in 0..=MAX_REDIRECTS {
            let cookies = jar.header(&self.url, &self.headers);
            let with_cookies = cookies.map(|cookies| {
                let mut request = self.clone();
                request.headers.retain(|(name, _)| name != "cookie");
                request.header("cookie", &cookies)
            });
            let response = wire::exchange(with_cookies.as_ref().unwrap_or(&self))?;
            let redirects = self.follow && matches!(response.status, 301 | 302 | 303 | 307 | 308);
            let Some(location) = response.header("location").filter(|_| redirects) else { return Ok(response) };
            jar.keep(&self.url, &response.headers);
            self.redirect(response.status, location)?;
        }
        Err(Error::failed(format!(
            "more than {MAX_REDIRECTS} redirects, the last to {}; they may form a loop",
            self.url
        )))
    }

    fn redirect(&mut self, status: u16, location: &str) -> Result<()> {
        let next = self.url.join(location).map_err(|error| {
            Error::failed(format!("{} redirects to {location:?}, which is not a URL ({error})", self.url))
        })?;
        if matches!((status, self.method.as_str()), (301 | 302, "POST")) || status == 303 && self.method != "HEAD" {
            self.method = "GET".to_owned();
            self.body.clear();
            self.headers.retain(|(name, _)| !name.starts_with("content-"));
        }
        if next.origin() != self.url.origin() {
            // Any header may hold a credential under a name of its own, so only those known to hold none go along.
            let harmless = |name: &str| {
                name.starts_with("accept") || name.starts_with("content-") || matches!(name, "user-agent" | "range")
            };
            self.headers.retain(|(name, _)| harmless(name));
        }
        self.url = next;
        Ok(())
    }
}

/// A response whose body has not been read yet.
#[derive(Debug)]
pub struct Response {
    status: u16,
    url: Url,
    headers: Vec<(String, String)>,
    body: wire::Body,
}

impl Response {
    /// Such as 200.
    pub fn status(&self) -> u16 {
        self.status
    }

    /// Where the response came from, after redirects.
    pub fn url(&self) -> &Url {
        &self.url
    }

    /// Every header, with its name in lower case.
    pub fn headers(&self) -> &[(String, String)] {
        &self.headers
    }

    /// The first header with this name, in any letter case.
    pub fn header(&self, name: &str) -> Option<&str> {
        self.headers.iter().find(|(known, _)| known.eq_ignore_ascii_case(name)).map(|(_, value)| value.as_str())
    }

    /// Fails if the status is 400 or above.
    pub fn error_for_status(self) -> Result<Self> {
        let kind = match self.status {
            ..400 => return Ok(self),
            404 | 410 => ErrorKind::NotFound,
            408 | 429 | 500.. => ErrorKind::Unavailable,
            _ => ErrorKind::Failed,
        };
        Err(Error::new(kind, format!("{} answered with status {}", self.url, self.status)))
    }

    /// The next `most` bytes of the body. Fewer than that means that the body has ended.
    pub fn read(&mut self, most: usize) -> Result<Vec<u8>> {
        self.body.read(most, &self.url)
    }

    /// The whole body, which the `response` limit bounds.
    pub fn bytes(mut self) -> Result<Vec<u8>> {
        self.read(usize::MAX)
    }

    /// The whole body as UTF-8, with U+FFFD for whatever is not.
    pub fn text(self) -> Result<String> {
        Ok(String::from_utf8_lossy(&self.bytes()?).into_owned())
    }

    /// The whole body as JSON.
    pub fn json<T: DeserializeOwned>(mut self) -> Result<T> {
        let bytes = self.read(usize::MAX)?;
        serde_json::from_slice(bytes.strip_prefix(b"\xef\xbb\xbf").unwrap_or(&bytes))
            .map_err(|error| Error::failed(format!("{} did not answer with the JSON expected: {error}", self.url)))
    }
}
