//! Undoes a `Content-Encoding` a piece at a time, so that a small download cannot become a large allocation.

use std::io::{self, BufRead, BufReader, Cursor, ErrorKind, Read};

use brotli_decompressor::{BrotliDecompressStream, BrotliResult, BrotliState, StandardAlloc};
use bytes::{Buf, Bytes};
use flate2::bufread::{DeflateDecoder, MultiGzDecoder, ZlibDecoder};
use http::HeaderMap;
use http::header::{CONTENT_ENCODING, TRANSFER_ENCODING};

use super::zstd::Zstd;

/// What the host asks servers for, whatever the tool asked.
pub(super) const ACCEPTED: &str = "gzip, br";
/// The most that one step decodes.
const PIECE: usize = 64 << 10;
/// How many codings may lie on top of each other, and the bytes that may pass from one to the next.
const MAX_CODINGS: usize = 3;
const MAX_INTERMEDIATE: u64 = 64 << 20;
const KNOWN: &[&str] = &["gzip", "x-gzip", "deflate", "br", "zstd"];
/// Labels that servers put on a body that is not compressed, and the framing that hyper has already removed.
const PLAIN: &[&str] = &["", "identity", "none", "binary", "utf-8", "utf8", "chunked"];

/// Encoded bytes go in through `push`, and decoded ones come out of `next`.
pub(super) enum Decoder {
    Plain(Feed),
    Gzip(Box<MultiGzDecoder<Feed>>),
    Brotli(Box<Brotli<Feed>>),
    Gathered(Box<Gathered>),
}

pub(super) enum Step {
    Data(Bytes),
    /// Call `push` or `end` before the next step.
    NeedsInput,
    Done,
}

impl Decoder {
    /// The decoder for a message with these headers, or the names of the codings that none can undo.
    pub(super) fn new(headers: &HeaderMap) -> Result<Self, String> {
        let values = headers.get_all(CONTENT_ENCODING).iter().chain(headers.get_all(TRANSFER_ENCODING));
        let codings: Vec<String> = values
            .flat_map(|value| value.as_bytes().split(|byte| *byte == b','))
            .map(|coding| String::from_utf8_lossy(coding.trim_ascii()).to_ascii_lowercase())
            .filter(|coding| !PLAIN.contains(&coding.as_str()))
            .collect();
        let feed = Feed::default();
        match codings.join(", ").as_str() {
            "" => Ok(Self::Plain(feed)),
            "gzip" | "x-gzip" => Ok(Self::Gzip(Box::new(MultiGzDecoder::new(feed)))),
            "br" => Ok(Self::Brotli(Box::new(Brotli::new(feed)))),
            _ if codings.len() <= MAX_CODINGS && codings.iter().all(|coding| KNOWN.contains(&coding.as_str())) => {
                Ok(Self::Gathered(Box::new(Gathered { feed, codings, encoded: Vec::new(), reader: None })))
            }
            other => Err(other.to_owned()),
        }
    }

    pub(super) fn none() -> Self {
        Self::Plain(Feed::default())
    }

    pub(super) fn is_plain(&self) -> bool {
        matches!(self, Self::Plain(_))
    }

    pub(super) fn push(&mut self, chunk: Bytes) {
        let feed = self.feed();
        feed.started |= !chunk.is_empty();
        feed.chunk = chunk;
    }

    pub(super) fn end(&mut self) {
        self.feed().ended = true;
    }

    pub(super) fn next(&mut self) -> io::Result<Step> {
        let feed = self.feed();
        let waiting = if feed.ended { Step::Done } else { Step::NeedsInput };
        // An empty body is empty under any label.
        if !feed.started {
            return Ok(waiting);
        }
        let reader: &mut dyn Read = match self {
            Self::Plain(feed) if feed.chunk.is_empty() => return Ok(waiting),
            Self::Plain(feed) => return Ok(Step::Data(std::mem::take(&mut feed.chunk))),
            Self::Gzip(reader) => reader,
            Self::Gathered(reader) => reader,
            Self::Brotli(reader) => reader,
        };
        let mut piece = vec![0; PIECE];
        match reader.read(&mut piece) {
            Ok(0) => Ok(Step::Done),
            Ok(length) => Ok(Step::Data(Bytes::from(piece).split_to(length))),
            Err(error) if error.kind() == ErrorKind::WouldBlock => Ok(Step::NeedsInput),
            Err(error) => Err(error),
        }
    }

    fn feed(&mut self) -> &mut Feed {
        match self {
            Self::Plain(feed) => feed,
            Self::Gzip(reader) => reader.get_mut(),
            Self::Gathered(reader) => &mut reader.feed,
            Self::Brotli(reader) => &mut reader.feed,
        }
    }
}

/// The encoded bytes that have arrived. Reading past them gives `WouldBlock` until the end is known.
#[derive(Default)]
pub(super) struct Feed {
    chunk: Bytes,
    started: bool,
    ended: bool,
}

impl BufRead for Feed {
    fn fill_buf(&mut self) -> io::Result<&[u8]> {
        if self.chunk.is_empty() && !self.ended { Err(ErrorKind::WouldBlock.into()) } else { Ok(&self.chunk) }
    }

    fn consume(&mut self, amount: usize) {
        self.chunk.advance(amount);
    }
}

impl Read for Feed {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        let length = self.fill_buf()?.read(out)?;
        self.consume(length);
        Ok(length)
    }
}

/// Codings that the host never asks for, and several on top of each other. The whole body is gathered first, which its
/// reader bounds, because these decoders cannot stop and wait for more.
pub(super) struct Gathered {
    feed: Feed,
    codings: Vec<String>,
    encoded: Vec<u8>,
    reader: Option<Reader>,
}

type Reader = Box<dyn Read + Send + Sync>;

impl Read for Gathered {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        if self.reader.is_none() {
            self.feed.read_to_end(&mut self.encoded)?;
            let encoded: Reader = Box::new(Cursor::new(std::mem::take(&mut self.encoded)));
            self.reader = Some(self.codings.iter().rev().try_fold(encoded, undo)?);
        }
        self.reader.as_mut().map_or(Ok(0), |reader| reader.read(out))
    }
}

fn undo(encoded: Reader, coding: impl AsRef<str>) -> io::Result<Reader> {
    let mut encoded = BufReader::new(encoded.take(MAX_INTERMEDIATE));
    // `deflate` should have the header of zlib, and from some servers has none.
    let is_zlib = matches!(*encoded.fill_buf()?, [first, second, ..] if first & 15 == 8 && u16::from_be_bytes([first, second]).is_multiple_of(31));
    Ok(match coding.as_ref() {
        "deflate" if is_zlib => Box::new(ZlibDecoder::new(encoded)),
        "deflate" => Box::new(DeflateDecoder::new(encoded)),
        "br" => Box::new(Brotli::new(encoded)),
        "zstd" => {
            let mut frames = Vec::new();
            encoded.read_to_end(&mut frames)?;
            Box::new(Zstd::new(frames)?)
        }
        _ => Box::new(MultiGzDecoder::new(encoded)),
    })
}

pub(super) struct Brotli<R> {
    feed: R,
    state: BrotliState<StandardAlloc, StandardAlloc, StandardAlloc>,
    done: bool,
}

impl<R> Brotli<R> {
    /// Strict, because the crate's own reader accepts the extension by which a stream asks for a 1 GiB window.
    fn new(feed: R) -> Self {
        let heap = StandardAlloc::default();
        Self { feed, state: BrotliState::new_strict(heap, heap, heap), done: false }
    }
}

impl<R: BufRead> Read for Brotli<R> {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while !self.done {
            // With no input at hand, the decoder may still have output.
            let (input, starved) = match self.feed.fill_buf() {
                Ok([]) => (&[][..], Some(ErrorKind::UnexpectedEof)),
                Ok(input) => (input, None),
                Err(error) if error.kind() == ErrorKind::WouldBlock => (&[][..], Some(ErrorKind::WouldBlock)),
                Err(error) => return Err(error),
            };
            let (mut unread, mut read, mut room, mut written) = (input.len(), 0, out.len(), 0);
            let state = &mut self.state;
            let result =
                BrotliDecompressStream(&mut unread, &mut read, input, &mut room, &mut written, out, &mut 0, state);
            self.feed.consume(read);
            self.done = matches!(result, BrotliResult::ResultSuccess);
            match (result, starved) {
                (BrotliResult::ResultFailure, _) => {
                    return Err(io::Error::new(ErrorKind::InvalidData, "it is not brotli"));
                }
                (BrotliResult::NeedsMoreInput, None) if written == 0 => {}
                (BrotliResult::NeedsMoreInput, Some(kind)) if written == 0 => return Err(kind.into()),
                _ => return Ok(written),
            }
        }
        Ok(0)
    }
}
