//! [`TextFile`]: a file of any size and encoding, read as redacted UTF-8 in bounded memory.
//!
//! Text is decoded, then redacted, and only then cut into the pieces that a tool asks for. Skipped lines pass through
//! the redactor too, so no offset and no piece size exposes a part of a credential.

use std::fs::File;
use std::io::{self, Read, Take};

use memchr::{memchr_iter, memmem};
use rustix::fs::Stat;
use toolmoat_redact::{MARKER_START, Stream};
use toolmoat_text::{Decoder, is_binary};

use super::beneath::size_of_file;
use crate::context::{Abort, CallContext};

/// How many bytes are taken from the file at a time. The first such block settles whether the file is text.
const BLOCK: usize = 64 * 1024;
/// The most that one `read` returns, whatever the tool asks for.
const MAX_PIECE: usize = 1024 * 1024;
const MARKER: &[u8] = MARKER_START.as_bytes();

/// A file being read as text. It ends where the file ended when it was opened.
///
/// Its methods look at the call's deadline once for each block taken from the file.
pub struct TextFile {
    file: Take<File>,
    size: u64,
    /// `None` for a file that is not text.
    decoder: Option<Decoder>,
    stream: Stream,
    /// Credentials in a file that was redacted in one piece.
    found_whole: usize,
    /// `decoded` holds the text of the first block, which nothing has used yet.
    fresh: bool,
    /// The last block that was taken from the file, and its text.
    raw: Vec<u8>,
    decoded: String,
    /// Redacted text, of which `taken` bytes are already read or skipped.
    ready: Vec<u8>,
    taken: usize,
    ended: bool,
    /// A block has gone past the redactor. Should that count be broken off, nothing after it may be read.
    counting: bool,
    redactions: usize,
}

impl TextFile {
    /// Looks at the start of `file`, a regular file, to find its encoding.
    pub fn open(file: File, stat: &Stat, context: &CallContext) -> io::Result<Self> {
        let size = size_of_file(stat);
        let mut text = Self {
            // Some file systems give a size of 0 for contents that they make on demand.
            file: file.take(if size == 0 { u64::MAX } else { size }),
            size,
            decoder: None,
            stream: context.redactor().stream(),
            found_whole: 0,
            fresh: true,
            raw: Vec::new(),
            decoded: String::new(),
            ready: Vec::new(),
            taken: 0,
            ended: false,
            counting: false,
            redactions: 0,
        };
        text.load()?;
        text.decoder = (!is_binary(&text.raw)).then(|| Decoder::new(None));
        text.decode();
        Ok(text)
    }

    /// The name of the encoding, or `None` for a file that is not text. A file that starts with ASCII alone counts as
    /// UTF-8 until the first other byte has been reached.
    pub fn encoding(&self) -> Option<&'static str> {
        self.decoder.as_ref().map(Decoder::encoding_name)
    }

    /// The size in bytes when the file was opened.
    pub fn size(&self) -> u64 {
        self.size
    }

    /// How many markers `read` has handed out.
    pub fn redactions(&self) -> usize {
        self.redactions
    }

    /// Passes over `count` line feeds, and returns how many there were: fewer at the end of the file.
    pub fn skip_lines(&mut self, count: u64, context: &CallContext) -> Result<io::Result<u64>, Abort> {
        let mut left = count;
        loop {
            left -= self.skip_ready(left);
            if left == 0 || self.ended {
                return Ok(Ok(count - left));
            }
            context.check()?;
            // With more lines to skip than the file has bytes, nothing will be read again, so counting is enough.
            let step = if self.size > 0 && count > self.size { self.count_block() } else { self.fill().map(|()| 0) };
            match step {
                Ok(lines) => left -= lines,
                Err(error) => return Ok(Err(error)),
            }
        }
    }

    /// The next piece of text: at most `most` bytes, but at least one character. Empty at the end of the file.
    pub fn read(&mut self, most: u32, context: &CallContext) -> Result<io::Result<String>, Abort> {
        let most = (most as usize).min(MAX_PIECE);
        // The surplus shows where the last character ends, and whether a marker starts just before the cut.
        while !self.ended && self.ready.len() - self.taken < most + MARKER.len() {
            context.check()?;
            let is_whole = self.fresh && (1..=most as u64).contains(&self.size);
            match if is_whole { self.redact_whole(context).map(Some) } else { self.fill().map(|()| None) } {
                Ok(Some(text)) if text.len() <= most && self.found_whole == 0 => return Ok(Ok(text)),
                Ok(Some(text)) => self.ready = text.into_bytes(),
                Ok(None) => {}
                Err(error) => return Ok(Err(error)),
            }
        }
        let rest = &self.ready[self.taken..];
        let end = cut(rest, most);
        let found = self.stream.count() + self.found_whole;
        if found > self.redactions {
            let markers = memmem::find_iter(&rest[..rest.len().min(end + MARKER.len() - 1)], MARKER).count();
            self.redactions = found.min(self.redactions + markers);
        }
        if end == self.ready.len() {
            return Ok(String::from_utf8(std::mem::take(&mut self.ready)).map_err(io::Error::other));
        }
        self.taken += end;
        Ok(str::from_utf8(&rest[..end]).map(str::to_owned).map_err(io::Error::other))
    }

    fn skip_ready(&mut self, most: u64) -> u64 {
        let rest = &self.ready[self.taken..];
        let lines = line_feeds(rest);
        if lines < most {
            self.taken = self.ready.len();
        } else if most > 0 {
            self.taken += memchr_iter(b'\n', rest).nth(most as usize - 1).map_or(rest.len(), |at| at + 1);
        }
        lines.min(most)
    }

    /// Adds one more block to `ready`.
    fn fill(&mut self) -> io::Result<()> {
        if self.counting {
            return Err(io::Error::other("an earlier read of this file failed; open it again"));
        }
        self.decode_block()?;
        self.ready.drain(..std::mem::take(&mut self.taken));
        self.stream.push(self.decoded.as_bytes(), &mut self.ready);
        self.finish_at_end();
        Ok(())
    }

    /// All of a file that is asked for in one piece, which saves the copies that a stream makes.
    fn redact_whole(&mut self, context: &CallContext) -> io::Result<String> {
        self.decode_block()?;
        self.counting = true;
        let mut text = std::mem::take(&mut self.decoded);
        text.reserve_exact(self.file.limit() as usize);
        while self.file.limit() > 0 {
            self.decode_block()?;
            text.push_str(&self.decoded);
        }
        let redacted = context.redact_file(text);
        (self.found_whole, self.ended) = (redacted.count(), true);
        Ok(redacted.into_string())
    }

    /// Counts the lines of one more block and drops it. The rest of the file must follow it.
    fn count_block(&mut self) -> io::Result<u64> {
        self.counting = true;
        self.decode_block()?;
        self.finish_at_end();
        Ok(line_feeds(self.decoded.as_bytes()))
    }

    fn finish_at_end(&mut self) {
        if self.file.limit() == 0 {
            self.stream.finish(&mut self.ready);
            self.ended = true;
        }
    }

    /// Makes `decoded` the text of the next block.
    fn decode_block(&mut self) -> io::Result<()> {
        if self.decoder.is_none() {
            return Err(io::Error::other("the file is not text"));
        }
        if !std::mem::take(&mut self.fresh) {
            self.load()?;
            self.decode();
        }
        Ok(())
    }

    fn decode(&mut self) {
        self.decoded.clear();
        if let Some(decoder) = &mut self.decoder {
            decoder.decode(&self.raw, self.file.limit() == 0, &mut self.decoded);
        }
    }

    fn load(&mut self) -> io::Result<()> {
        let wanted = self.file.limit().min(BLOCK as u64);
        self.raw.resize(wanted as usize, 0);
        let mut filled = 0;
        while filled < self.raw.len() {
            match self.file.read(&mut self.raw[filled..]) {
                Ok(0) => {
                    self.file.set_limit(0);
                    break;
                }
                Ok(count) => filled += count,
                Err(error) if error.kind() == io::ErrorKind::Interrupted => {}
                Err(error) => {
                    self.raw.truncate(filled);
                    return Err(error);
                }
            }
        }
        self.raw.truncate(filled);
        Ok(())
    }
}

fn line_feeds(text: &[u8]) -> u64 {
    memchr_iter(b'\n', text).count() as u64
}

/// The length of the longest run of whole characters within `most` bytes, or of the first character.
fn cut(text: &[u8], most: usize) -> usize {
    let is_boundary = |at: &usize| text.get(*at).is_none_or(|byte| byte & 0xc0 != 0x80);
    let within = (1..=most.min(text.len())).rev().find(is_boundary);
    within.or_else(|| (1..=text.len()).find(is_boundary)).unwrap_or(0)
}
