//! Reads a request's body within limits on its size, its time, and the memory of all bodies together.

use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use rmcp::ErrorData;
use tokio::sync::{Semaphore, SemaphorePermit};
use tokio::time::timeout;

use crate::skim;

/// How many messages of the largest size may be in memory at once.
const LARGEST_AT_ONCE: usize = 8;
/// However low the size limit is set, this many bytes of messages may be in memory.
const MIN_MEMORY: usize = 64 << 20;
const TIMEOUT: Duration = Duration::from_secs(60);

pub struct BodyReader {
    limit: usize,
    /// A permit for each byte.
    memory: Semaphore,
}

/// A body that was not read to its end, or not accepted.
pub struct BodyError {
    pub status: StatusCode,
    /// The label in the metrics.
    pub reason: &'static str,
    pub error: Box<ErrorData>,
}

impl BodyReader {
    pub fn new(limit: usize) -> Self {
        Self {
            limit,
            memory: Semaphore::new(limit.saturating_mul(LARGEST_AT_ONCE).clamp(MIN_MEMORY, Semaphore::MAX_PERMITS)),
        }
    }

    /// Gives the body, and its share of the memory, to hold for as long as the request lasts.
    pub async fn read(&self, body: Incoming) -> Result<(Bytes, SemaphorePermit<'_>), BodyError> {
        let slow =
            |_| Err(body_error(StatusCode::REQUEST_TIMEOUT, "slow", "limit: the body took over a minute to arrive"));
        let (bytes, share) = timeout(TIMEOUT, self.collect(body)).await.unwrap_or_else(slow)?;
        skim::check_values(&bytes).map_err(too_large)?;
        Ok((bytes.into(), share))
    }

    async fn collect(&self, mut body: Incoming) -> Result<(Vec<u8>, SemaphorePermit<'_>), BodyError> {
        let mut bytes = Vec::new();
        let mut share = self.reserve(0)?;
        // The hint is the rest of the `Content-Length`, so a body that declares too much is refused unread.
        while (bytes.len() as u64).saturating_add(body.size_hint().lower()) <= self.limit as u64 {
            let Some(frame) = body.frame().await else { return Ok((bytes, share)) };
            let frame = frame.map_err(|_| body_error(StatusCode::BAD_REQUEST, "broken", "the body broke off"))?;
            if let Some(data) = frame.data_ref() {
                share.merge(self.reserve(data.len())?);
                bytes.extend_from_slice(data);
            }
        }
        Err(too_large(skim::too_long(self.limit)))
    }

    fn reserve(&self, bytes: usize) -> Result<SemaphorePermit<'_>, BodyError> {
        let share = u32::try_from(bytes).ok().and_then(|bytes| self.memory.try_acquire_many(bytes).ok());
        let message = "limit: the server holds too many large requests; try again shortly";
        share.ok_or_else(|| body_error(StatusCode::SERVICE_UNAVAILABLE, "memory", message))
    }
}

fn body_error(status: StatusCode, reason: &'static str, message: &'static str) -> BodyError {
    BodyError { status, reason, error: Box::new(ErrorData::invalid_request(message, None)) }
}

fn too_large(error: ErrorData) -> BodyError {
    BodyError { status: StatusCode::PAYLOAD_TOO_LARGE, reason: "size", error: Box::new(error) }
}
