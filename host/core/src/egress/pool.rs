//! Connections kept between calls. Each tenant has its own `Pool` for each `[tools.NAME]`.

use std::collections::VecDeque;
use std::net::IpAddr;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use bytes::Bytes;
use http::{Extensions, Method, Request, Response};
use http_body_util::Full;
use hyper::body::Incoming;
use hyper_util::client::legacy::Error;
use hyper_util::rt::{TokioExecutor, TokioTimer};
use parking_lot::Mutex;

use super::connect::Dialer;
use super::error::HttpError;
use super::stream::Answered;

/// Origins to which one pool keeps connections. The one unused for longest makes room.
const MAX_ORIGINS: usize = 16;
/// Idle connections to one origin.
const MAX_IDLE: usize = 32;
const IDLE_TIME: Duration = Duration::from_secs(30);
/// Fields in the head of one response.
const MAX_RESPONSE_FIELDS: usize = 256;
/// Bytes in the head of one response.
const MAX_RESPONSE_HEAD: u32 = 256 << 10;

pub(super) type Client = hyper_util::client::legacy::Client<Dialer, Full<Bytes>>;

#[derive(Default)]
pub(super) struct Pool {
    origins: Mutex<VecDeque<Kept>>,
}

struct Kept {
    origin: String,
    addresses: Vec<IpAddr>,
    client: Client,
}

impl Pool {
    /// A client for `origin`, whose connections, old and new, all go to some of `checked`.
    pub(super) fn client(
        &self,
        origin: &str,
        checked: &[IpAddr],
        dialer: impl FnOnce() -> Result<Dialer, HttpError>,
    ) -> Result<Client, HttpError> {
        let mut origins = self.origins.lock();
        let fits = |kept: &Kept| kept.origin == origin && kept.addresses.iter().all(|ip| checked.contains(ip));
        let kept = match origins.iter().position(fits).and_then(|index| origins.remove(index)) {
            Some(kept) => kept,
            None => Kept { origin: origin.to_owned(), addresses: checked.to_vec(), client: client(dialer()?) },
        };
        let client = kept.client.clone();
        origins.push_front(kept);
        origins.truncate(MAX_ORIGINS);
        Ok(client)
    }
}

fn client(dialer: Dialer) -> Client {
    hyper_util::client::legacy::Client::builder(TokioExecutor::new())
        .timer(TokioTimer::new())
        .pool_timer(TokioTimer::new())
        .pool_idle_timeout(IDLE_TIME)
        .pool_max_idle_per_host(MAX_IDLE)
        // Browsers and curl read such heads, so servers that send them go unnoticed.
        .http1_allow_spaces_after_header_name_in_responses(true)
        .http1_allow_obsolete_multiline_headers_in_responses(true)
        .http1_ignore_invalid_headers_in_responses(true)
        .http1_max_headers(MAX_RESPONSE_FIELDS)
        .http1_max_buf_size(MAX_RESPONSE_HEAD as usize)
        .http2_max_header_list_size(MAX_RESPONSE_HEAD)
        .build(dialer)
}

/// Sends a request. A server may close a kept connection just as it is used again, so a `GET` or `HEAD` that fails on
/// one is sent once more.
pub(super) async fn request(client: &Client, request: Request<Full<Bytes>>) -> Result<Response<Incoming>, Error> {
    let spare = matches!(*request.method(), Method::GET | Method::HEAD).then(|| request.clone());
    let response = match (client.request(request).await, spare) {
        (Err(error), Some(spare)) if was_kept(&error) => client.request(spare).await,
        (first, _) => first,
    }?;
    if let Some(Answered(answered)) = response.extensions().get() {
        answered.store(true, Relaxed);
    }
    Ok(response)
}

fn was_kept(error: &Error) -> bool {
    let mut extras = Extensions::new();
    error.connect_info().inspect(|connection| connection.get_extras(&mut extras));
    extras.get().is_some_and(|Answered(answered)| answered.load(Relaxed))
}
