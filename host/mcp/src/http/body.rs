//! Reads a request's body within limits on its size, its time, and the server's budget.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use http::StatusCode;
use http_body_util::BodyExt;
use hyper::body::{Body, Incoming};
use rmcp::ErrorData;
use tokio::time::timeout;

use crate::budget::{Budget, Charge};
use crate::skim;

const TIMEOUT: Duration = Duration::from_secs(60);

pub struct BodyReader {
    limit: usize,
    budget: Arc<Budget>,
}

/// A body that was not read to its end, or not accepted.
pub struct BodyError {
    pub status: StatusCode,
    /// The label in the metrics.
    pub reason: &'static str,
    pub error: Box<ErrorData>,
}

impl BodyReader {
    pub fn new(limit: usize, budget: Arc<Budget>) -> Self {
        Self { limit, budget }
    }

    /// Gives the body, and its charge, to hold for as long as the request lasts.
    pub async fn read(&self, body: Incoming) -> Result<(Bytes, Charge), BodyError> {
        let slow =
            |_| Err(body_error(StatusCode::REQUEST_TIMEOUT, "slow", "limit: the body took over a minute to arrive"));
        let (bytes, mut charge) = timeout(TIMEOUT, self.collect(body)).await.unwrap_or_else(slow)?;
        // Its strings are copied as it is parsed.
        charge.add_request(bytes.len(), skim::count_values(&bytes).map_err(too_large)?).map_err(no_memory)?;
        Ok((bytes.into(), charge))
    }

    async fn collect(&self, mut body: Incoming) -> Result<(Vec<u8>, Charge), BodyError> {
        let (mut bytes, mut charge) = (Vec::new(), self.budget.charge());
        // The hint is the rest of the `Content-Length`, so a body that declares too much is refused unread.
        while (bytes.len() as u64).saturating_add(body.size_hint().lower()) <= self.limit as u64 {
            let Some(frame) = body.frame().await else { return Ok((bytes, charge)) };
            let frame = frame.map_err(|_| body_error(StatusCode::BAD_REQUEST, "broken", "the body broke off"))?;
            if let Some(data) = frame.data_ref() {
                charge.add_request(data.len(), 0).map_err(no_memory)?;
                bytes.extend_from_slice(data);
            }
        }
        Err(too_large(skim::too_long(self.limit)))
    }
}

fn no_memory(error: ErrorData) -> BodyError {
    BodyError { status: StatusCode::SERVICE_UNAVAILABLE, reason: "memory", error: Box::new(error) }
}

fn body_error(status: StatusCode, reason: &'static str, message: &'static str) -> BodyError {
    BodyError { status, reason, error: Box::new(ErrorData::invalid_request(message, None)) }
}

fn too_large(error: ErrorData) -> BodyError {
    BodyError { status: StatusCode::PAYLOAD_TOO_LARGE, reason: "size", error: Box::new(error) }
}
