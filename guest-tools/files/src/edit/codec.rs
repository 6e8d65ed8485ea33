//! [`Codec`]: between the bytes of a file and its text, in the encoding that the host found.

use std::borrow::Cow;

use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};
use toolmoat_sdk::workspace::View;
use toolmoat_sdk::{Error, Result};

use crate::sniff::{Start, sniff};

#[derive(Clone, Copy)]
pub struct Codec {
    encoding: &'static Encoding,
    /// The length of the byte-order mark.
    pub mark: usize,
}

impl Codec {
    pub fn of(view: &View, path: &str, bytes: &[u8]) -> Result<Self> {
        let mark = Encoding::for_bom(bytes).map_or(0, |(_, length)| length);
        if simdutf8::basic::from_utf8(bytes).is_ok() && memchr::memchr(0, bytes).is_none() {
            return Ok(Self { encoding: UTF_8, mark });
        }
        let file = view.open_text(path)?;
        if file.encoding().is_none() {
            return Err(Error::invalid(format!("{path:?} is a binary file, so it cannot be edited as text")));
        }
        // The encoding is settled only by the first byte that is not ASCII.
        file.skip_lines(u64::MAX)?;
        let name = file.encoding().unwrap_or_default();
        let unknown = || Error::failed(format!("{path:?} is in {name}, which can be read but not edited"));
        Ok(Self { encoding: Encoding::for_label(name.as_bytes()).ok_or_else(unknown)?, mark })
    }

    pub fn unmarked(encoding: &'static Encoding) -> Self {
        Self { encoding, mark: 0 }
    }

    /// The text, which is borrowed only if the bytes after the mark are that very text.
    pub fn decode(self, bytes: &[u8]) -> Cow<'_, str> {
        self.encoding.decode_without_bom_handling(&bytes[self.mark..]).0
    }

    pub fn encode(self, text: &str) -> Result<Cow<'_, [u8]>> {
        if self.is_utf16() {
            let bytes = if self.encoding == UTF_16LE { u16::to_le_bytes } else { u16::to_be_bytes };
            return Ok(text.encode_utf16().flat_map(bytes).collect());
        }
        let (bytes, _, is_lossy) = self.encoding.encode(text);
        if !is_lossy {
            return Ok(bytes);
        }
        let foreign = text.chars().find(|character| self.encoding.encode(character.encode_utf8(&mut [0; 4])).2);
        let (name, foreign) = (self.encoding.name(), foreign.unwrap_or(char::REPLACEMENT_CHARACTER));
        Err(Error::invalid(format!("it is in {name}, which has no {foreign:?}; write_file can save it as UTF-8")))
    }

    /// How many of `bytes` were decoded to `text`, which is the start of their text.
    pub fn width(self, bytes: &[u8], text: &str) -> Result<usize> {
        if self.is_utf16() {
            return Ok(bytes.len().min(text.encode_utf16().count() * 2));
        }
        if self.encoding.is_single_byte() {
            return Ok(text.chars().count());
        }
        if self.encoding == UTF_8 {
            return Ok(damaged_width(bytes, text));
        }
        let same = self.encode(text).ok().filter(|encoded| bytes.starts_with(encoded));
        same.map(|encoded| encoded.len()).ok_or_else(|| {
            Error::failed(format!("it holds bytes that are not regular {}, which would be lost", self.encoding.name()))
        })
    }

    fn is_utf16(self) -> bool {
        self.encoding == UTF_16LE || self.encoding == UTF_16BE
    }
}

/// Whether the start of two files leads the host to read them in the same way. A mark on UTF-8 makes no difference.
pub fn read_alike(old: &[u8], new: &[u8]) -> bool {
    let start = |bytes| Some(sniff(bytes)).filter(|start| *start != Start::Unicode(UTF_8)).unwrap_or(Start::Unmarked);
    start(old) == start(new)
}

/// [`Codec::width`] for UTF-8, in which each U+FFFD may stand for bytes that are not valid.
fn damaged_width(bytes: &[u8], text: &str) -> usize {
    let mut pieces = text.split(char::REPLACEMENT_CHARACTER);
    let first = pieces.next().map_or(0, str::len);
    pieces.fold(first, |at, piece| {
        let next = bytes[at..bytes.len().min(at + 4)].utf8_chunks().next();
        let damaged = next.filter(|chunk| chunk.valid().is_empty()).map(|chunk| chunk.invalid().len());
        at + damaged.unwrap_or(char::REPLACEMENT_CHARACTER.len_utf8()) + piece.len()
    })
}
