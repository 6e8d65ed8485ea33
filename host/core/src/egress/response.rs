//! A response on its way to the tool: decoded, bounded, and with declared secrets taken out.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Response};
use http_body::{Body as _, Frame};
use http_body_util::combinators::UnsyncBoxBody;
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Incoming;
use tokio::sync::OwnedSemaphorePermit;
use toolmoat_policy::format_size;
use toolmoat_policy::http::is_reserved_header;
use toolmoat_redact::{Redactor, Stream};

use super::budget::Share;
use super::decode::{Decoder, Step};
use super::error::HttpError;
use super::headers::Treatment;
use crate::context::CallContext;
use crate::outcome::LimitKind;

/// How a server-sent event or a line of JSON ends. A piece that ends so is handed on at once, with all before it.
const RECORD_ENDS: [&[u8]; 4] = [b"\n\n", b"\r\n\r\n", b"}\n", b"}\r\n"];

/// The body of a request or of a response.
pub type Body = UnsyncBoxBody<Bytes, HttpError>;

pub(super) struct Reading {
    /// The request, for messages.
    pub(super) target: String,
    pub(super) treatment: Treatment,
    /// What is taken out of it.
    pub(super) secrets: Redactor,
    /// The limit on its size, and that limit's value.
    pub(super) most: (LimitKind, u64),
    /// Counts it among the responses that are being decoded.
    pub(super) _decoding: Option<OwnedSemaphorePermit>,
    /// How long the tool will wait between two pieces.
    pub(super) read_timeout: Option<Duration>,
}

pub(super) fn open(
    context: Arc<CallContext>,
    response: Response<Incoming>,
    reading: Reading,
    slot: Share,
) -> Result<Response<Body>, HttpError> {
    let (head, wire) = response.into_parts();
    let secrets = &reading.secrets;
    let mut headers = clean_headers(&head.headers, secrets);
    let (mut decoder, mut charset, mut filter) = (Decoder::none(), None, None);
    // The answer to HEAD keeps the length and the coding of the body that it describes.
    if !wire.is_end_stream() && reading.treatment != Treatment::Unchanged {
        let unknown = |coding| HttpError::Coding { coding }.reported(&context, &reading.target);
        decoder = Decoder::new(&head.headers).map_err(unknown)?;
        charset = if reading.treatment == Treatment::KnowsSecret { relabel(&mut headers) } else { None };
        filter = (!secrets.is_empty()).then(|| secrets.stream());
        headers.remove(CONTENT_ENCODING);
        if !decoder.is_plain() || filter.is_some() {
            headers.remove(CONTENT_LENGTH);
        }
    }
    // With no body to come, the request is over, though a tool that collects garbage may keep the response for long.
    let _slot = (!wire.is_end_stream()).then_some(slot);
    let reader = Reader { context, reading, wire, decoder, charset, filter, received: 0, decoded: 0, _slot };
    let pieces = futures::stream::unfold(Some(reader), async |reader| {
        let mut reader = reader?;
        match reader.next().await {
            Ok((piece, false)) => Some((Ok(Frame::data(piece)), Some(reader))),
            Ok((piece, true)) => (!piece.is_empty()).then(|| (Ok(Frame::data(piece)), None)),
            Err(error) => Some((Err(error), None)),
        }
    });
    let mut response = Response::new(StreamBody::new(futures::StreamExt::fuse(pieces)).boxed_unsync());
    (*response.status_mut(), *response.headers_mut()) = (head.status, headers);
    Ok(response)
}

fn clean_headers(headers: &HeaderMap, secrets: &Redactor) -> HeaderMap {
    let mut clean = HeaderMap::with_capacity(headers.len());
    for (name, value) in headers {
        if is_reserved_header(name.as_str()) || !secrets.find(name.as_str().as_bytes()).is_empty() {
            continue;
        }
        let mut bytes = value.as_bytes().to_vec();
        for found in secrets.find(value.as_bytes()).into_iter().rev() {
            bytes.splice(found.range.clone(), found.marker().into_bytes());
        }
        if let Ok(value) = HeaderValue::try_from(bytes) {
            clean.append(name, value);
        }
    }
    clean
}

/// Secrets are searched for as UTF-8, so text in another character set is turned into that, and labelled so.
fn relabel(headers: &mut HeaderMap) -> Option<toolmoat_text::Decoder> {
    let content_type = String::from_utf8_lossy(headers.get(CONTENT_TYPE)?.as_bytes()).to_ascii_lowercase();
    let (media, parameters) = content_type.split_once(';')?;
    let label = parameters.split(';').find_map(|parameter| parameter.trim().strip_prefix("charset="))?;
    let encoding = Encoding::for_label(label.trim_matches('"').as_bytes()).filter(|encoding| *encoding != UTF_8)?;
    // Some servers put a character set on every response, pictures included.
    let textual = media.starts_with("text/") || ["json", "xml", "javascript"].iter().any(|end| media.ends_with(end));
    if !textual && encoding.is_ascii_compatible() {
        return None;
    }
    headers.insert(CONTENT_TYPE, HeaderValue::try_from(format!("{media}; charset=utf-8")).ok()?);
    Some(toolmoat_text::Decoder::new(Some(encoding.name())))
}

struct Reader {
    context: Arc<CallContext>,
    reading: Reading,
    wire: Incoming,
    decoder: Decoder,
    charset: Option<toolmoat_text::Decoder>,
    filter: Option<Stream>,
    received: u64,
    decoded: u64,
    _slot: Option<Share>,
}

impl Reader {
    /// The next piece for the tool, and whether it is the last. Only the last may be empty.
    async fn next(&mut self) -> Result<(Bytes, bool), HttpError> {
        loop {
            self.context.check().map_err(|abort| HttpError::aborted(&self.context, abort))?;
            match self.decoder.next().map_err(|error| self.fail(HttpError::Damaged { cause: error.to_string() }))? {
                Step::NeedsInput => self.receive().await?,
                Step::Done => return Ok((self.clean(Bytes::new(), true), true)),
                Step::Data(piece) => {
                    self.decoded += piece.len() as u64;
                    self.bound(self.decoded)?;
                    let piece = self.clean(piece, false);
                    if !piece.is_empty() {
                        return Ok((piece, false));
                    }
                }
            }
        }
    }

    /// Gives the decoder what comes next from the server. Trailers are dropped.
    async fn receive(&mut self) -> Result<(), HttpError> {
        let frame = match self.reading.read_timeout {
            Some(read_timeout) => tokio::time::timeout(read_timeout, self.wire.frame()).await,
            None => Ok(self.wire.frame().await),
        };
        let frame = frame.map_err(|_| self.fail(HttpError::ResponseTimeout))?;
        match frame.transpose().map_err(|error| self.fail(HttpError::of(&error)))?.map(Frame::into_data) {
            Some(Ok(chunk)) => {
                self.received += chunk.len() as u64;
                self.decoder.push(chunk);
            }
            Some(Err(_)) | None => self.decoder.end(),
        }
        self.bound(self.received)
    }

    fn bound(&self, length: u64) -> Result<(), HttpError> {
        let (kind, most) = self.reading.most;
        if length <= most {
            return Ok(());
        }
        let key = if kind == LimitKind::FileSize { "file_size" } else { "response" };
        let text =
            format!("a response may hold {} once decoded; ask for less, or raise `[limits] {key}`", format_size(most));
        Err(HttpError::limit(&self.context, kind, text))
    }

    fn clean(&mut self, mut piece: Bytes, last: bool) -> Bytes {
        if let Some(charset) = &mut self.charset {
            let mut text = String::new();
            charset.decode(&piece, last, &mut text);
            piece = text.into();
        }
        let Some(filter) = &mut self.filter else { return piece };
        let (mut clean, before) = (Vec::with_capacity(piece.len()), filter.count());
        filter.push(&piece, &mut clean);
        if last || RECORD_ENDS.iter().any(|end| piece.ends_with(end)) {
            filter.finish(&mut clean);
        }
        self.context.count_redactions(filter.count() - before);
        clean.into()
    }

    fn fail(&self, error: HttpError) -> HttpError {
        error.reported(&self.context, &self.reading.target)
    }
}
