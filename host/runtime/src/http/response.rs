//! A response on its way to the guest: decoded, bounded, and with declared secrets taken out.

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use encoding_rs::{Encoding, UTF_8};
use http::header::{CONTENT_ENCODING, CONTENT_LENGTH, CONTENT_TYPE};
use http::{HeaderMap, HeaderValue, Response};
use http_body::{Body, Frame};
use http_body_util::{BodyExt, StreamBody};
use hyper::body::Incoming;
use toolmoat_policy::http::is_reserved_header;
use toolmoat_redact::{Redactor, Stream};
use wasmtime_wasi_http::{Error as Code, WasiBody};

use super::budget::Share;
use super::decode::{Decoder, Step};
use super::fault::Fault;
use super::send::{fail, spent, stopped};
use crate::call::{Scope, size};

/// How a server-sent event or a line of JSON ends. A piece that ends so is handed on at once, with all before it.
const RECORD_ENDS: [&[u8]; 4] = [b"\n\n", b"\r\n\r\n", b"}\n", b"}\r\n"];

pub(super) struct Reading {
    /// The request, for messages.
    pub(super) target: String,
    /// The server may know a secret.
    pub(super) guarded: bool,
    /// How long the guest will wait between two pieces.
    pub(super) patience: Option<Duration>,
}

pub(super) fn open(
    scope: Arc<Scope>,
    response: Response<Incoming>,
    reading: Reading,
    slot: Share,
) -> Result<Response<WasiBody>, Code> {
    let (head, wire) = response.into_parts();
    let secrets = scope.redactor().declared();
    let mut headers = clean_headers(&head.headers, &secrets);
    let (mut decoder, mut charset, mut filter) = (Decoder::none(), None, None);
    // The answer to HEAD keeps the length and the coding of the body that it describes.
    if !wire.is_end_stream() {
        let unknown = |coding| fail(&scope, &reading.target, &Fault::Coding { coding });
        decoder = Decoder::new(&head.headers).map_err(unknown)?;
        charset = if reading.guarded { relabel(&mut headers) } else { None };
        filter = (!secrets.is_empty()).then(|| secrets.stream());
        headers.remove(CONTENT_ENCODING);
        if !decoder.is_plain() || filter.is_some() {
            headers.remove(CONTENT_LENGTH);
        }
    }
    // With no body to come, the request is over, though a guest that collects garbage may keep the response for long.
    let _slot = (!wire.is_end_stream()).then_some(slot);
    let reader = Reader { scope, reading, wire, decoder, charset, filter, received: 0, decoded: 0, _slot };
    let pieces = futures::stream::unfold(Some(reader), async |reader| {
        let mut reader = reader?;
        match reader.next().await {
            Ok((piece, false)) => Some((Ok(Frame::data(piece)), Some(reader))),
            Ok((piece, true)) => (!piece.is_empty()).then(|| (Ok(Frame::data(piece)), None)),
            Err(code) => Some((Err(code), None)),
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
fn relabel(headers: &mut HeaderMap) -> Option<encoding_rs::Decoder> {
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
    Some(encoding.new_decoder())
}

struct Reader {
    scope: Arc<Scope>,
    reading: Reading,
    wire: Incoming,
    decoder: Decoder,
    charset: Option<encoding_rs::Decoder>,
    filter: Option<Stream>,
    received: u64,
    decoded: u64,
    _slot: Option<Share>,
}

impl Reader {
    /// The next piece for the guest, and whether it is the last. Only the last may be empty.
    async fn next(&mut self) -> Result<(Bytes, bool), Code> {
        loop {
            self.scope.check().map_err(|stop| stopped(&self.scope, stop))?;
            match self.decoder.next().map_err(|error| self.fail(&Fault::Damaged { cause: error.to_string() }))? {
                Step::Hungry => self.receive().await?,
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
    async fn receive(&mut self) -> Result<(), Code> {
        let frame = match self.reading.patience {
            Some(patience) => tokio::time::timeout(patience, self.wire.frame()).await,
            None => Ok(self.wire.frame().await),
        };
        let frame = frame.map_err(|_| self.fail(&Fault::ResponseTimeout))?;
        match frame.transpose().map_err(|error| self.fail(&Fault::of(&error)))?.map(Frame::into_data) {
            Some(Ok(chunk)) => {
                self.received += chunk.len() as u64;
                self.decoder.push(chunk);
            }
            Some(Err(_)) | None => self.decoder.end(),
        }
        self.bound(self.received)
    }

    fn bound(&self, length: u64) -> Result<(), Code> {
        let most = self.scope.limits().response;
        if length <= most {
            return Ok(());
        }
        let text =
            format!("a response may hold {} once decoded; ask for less, or raise `[limits] response`", size(most));
        Err(spent(&self.scope, text, Code::HttpResponseBodySize(Some(most))))
    }

    fn clean(&mut self, mut piece: Bytes, last: bool) -> Bytes {
        if let Some(charset) = &mut self.charset {
            let mut text = String::with_capacity(charset.max_utf8_buffer_length(piece.len()).unwrap_or_default());
            _ = charset.decode_to_string(&piece, &mut text, last);
            piece = text.into();
        }
        let Some(filter) = &mut self.filter else { return piece };
        let (mut clean, before) = (Vec::with_capacity(piece.len()), filter.count());
        filter.push(&piece, &mut clean);
        if last || RECORD_ENDS.iter().any(|end| piece.ends_with(end)) {
            filter.finish(&mut clean);
        }
        self.scope.count_redactions(filter.count() - before);
        clean.into()
    }

    fn fail(&self, fault: &Fault) -> Code {
        fail(&self.scope, &self.reading.target, fault)
    }
}
