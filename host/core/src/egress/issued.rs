//! [`Issued`]: the redirects and cookies that servers handed out during one call.
//!
//! A signed address and a session cookie look like credentials. Sending back exactly what a server gave tells it
//! nothing new, so the search for credentials passes over those. The policy still judges each request.

use std::collections::VecDeque;

use http::HeaderMap;
use http::header::{COOKIE, LOCATION, SET_COOKIE};
use parking_lot::Mutex;
use sha2::{Digest, Sha256};
use url::Url;

/// How many redirects and cookies are remembered. The oldest makes room.
const MAX_ISSUED: usize = 256;

#[derive(Default)]
pub(super) struct Issued(Mutex<VecDeque<[u8; 32]>>);

impl Issued {
    /// Remembers what the response to `url` hands out. `headers` are as the tool gets them, with secrets masked.
    pub(super) fn note(&self, url: &Url, is_redirect: bool, headers: &HeaderMap) {
        let location = headers.get(LOCATION).filter(|_| is_redirect).and_then(|it| url.join(it.to_str().ok()?).ok());
        let pairs =
            headers.get_all(SET_COOKIE).iter().filter_map(|it| it.as_bytes().split(|&byte| byte == b';').next());
        let mut known = self.0.lock();
        known.extend(location.as_ref().map(address).into_iter().chain(pairs.map(|pair| cookie(url, pair))));
        let excess = known.len().saturating_sub(MAX_ISSUED);
        known.drain(..excess);
    }

    /// Whether a server redirected to exactly `url`.
    pub(super) fn is_redirect_target(&self, url: &Url) -> bool {
        let known = self.0.lock();
        !known.is_empty() && known.contains(&address(url))
    }

    /// `headers` without `Cookie`, if the host of `url` itself set every cookie in it.
    pub(super) fn without_own_cookies(&self, url: &Url, headers: &HeaderMap) -> Option<HeaderMap> {
        headers.get(COOKIE)?;
        let known = self.0.lock();
        let mut pairs = headers.get_all(COOKIE).iter().flat_map(|it| it.as_bytes().split(|&byte| byte == b';'));
        let mut rest = pairs.all(|pair| known.contains(&cookie(url, pair))).then(|| headers.clone())?;
        rest.remove(COOKIE);
        Some(rest)
    }
}

fn address(url: &Url) -> [u8; 32] {
    Sha256::digest(&url[..url::Position::AfterQuery]).into()
}

fn cookie(url: &Url, pair: &[u8]) -> [u8; 32] {
    Sha256::digest([url.host_str().unwrap_or_default().as_bytes(), b" ", pair.trim_ascii()].concat()).into()
}
