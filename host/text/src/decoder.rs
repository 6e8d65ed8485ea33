//! [`Decoder`]: turns bytes into text, a block at a time.

use std::mem;

use encoding_rs::{Encoding, UTF_8};

use crate::guess::{SAMPLE, guess};
use crate::sniff::{PROBE, Start, sniff};

/// How much of the ASCII before the first other byte a guess is shown. The letters before an accent are evidence too.
const CONTEXT: usize = 16;

/// Decodes one input, without its byte-order mark. What is not valid in its encoding becomes U+FFFD.
///
/// The text is the same wherever the input is cut into blocks. To that end a decoder with no label holds back the
/// first 8,000 bytes, and 16 KiB from the first byte outside ASCII, until it has them all or the input ends.
pub struct Decoder {
    state: State,
    /// Bytes that wait for more input.
    held: Vec<u8>,
    guessed: bool,
    had_errors: bool,
}

enum State {
    /// Too little has arrived to [`sniff`].
    Start,
    /// The text so far is ASCII, which most encodings share. `before` is its end.
    Ascii {
        before: Vec<u8>,
    },
    Known(encoding_rs::Decoder),
    Utf32 {
        big_endian: bool,
    },
}

impl Decoder {
    /// `label` is a declared character set, such as `shift_jis` from a `Content-Type`. A byte-order mark overrides it.
    /// With no label, or one that WHATWG does not list, the decoder finds the encoding from the bytes.
    pub fn new(label: Option<&str>) -> Self {
        let declared = label.and_then(|label| Encoding::for_label(label.as_bytes()));
        let state = declared.map_or(State::Start, |encoding| State::Known(encoding.new_decoder()));
        Self { state, held: Vec::new(), guessed: false, had_errors: false }
    }

    /// Appends the text of the next block to `out`. After a block that is `last`, the decoder starts on a new input
    /// in the same encoding.
    pub fn decode(&mut self, block: &[u8], last: bool, out: &mut String) {
        let mut joined = mem::take(&mut self.held);
        let rest = if joined.is_empty() {
            block
        } else {
            joined.extend_from_slice(block);
            &joined
        };
        let waiting = self.advance(rest, last, out).len();
        if joined.is_empty() {
            self.held = block[block.len() - waiting..].to_vec();
        } else {
            joined.drain(..joined.len() - waiting);
            self.held = joined;
        }
    }

    /// The encoding's WHATWG name, or `UTF-32LE` or `UTF-32BE`. It is `UTF-8` while the text so far is ASCII.
    pub fn encoding_name(&self) -> &'static str {
        match &self.state {
            State::Start | State::Ascii { .. } => UTF_8.name(),
            State::Known(decoder) => decoder.encoding().name(),
            State::Utf32 { big_endian: false } => "UTF-32LE",
            State::Utf32 { big_endian: true } => "UTF-32BE",
        }
    }

    /// Whether the encoding is a legacy one that nothing declared, and so may be the wrong one.
    pub fn guessed(&self) -> bool {
        self.guessed
    }

    /// Whether any bytes so far have become U+FFFD.
    pub fn had_errors(&self) -> bool {
        self.had_errors
    }

    /// Decodes as much of `bytes` as is certain, and returns the rest.
    fn advance<'a>(&mut self, mut bytes: &'a [u8], last: bool, out: &mut String) -> &'a [u8] {
        loop {
            self.state = match &mut self.state {
                State::Start if bytes.len() < PROBE && !last => return bytes,
                State::Start => match sniff(bytes) {
                    Start::Unicode(encoding) => State::Known(encoding.new_decoder_with_bom_removal()),
                    Start::Utf32 { big_endian } => {
                        bytes = &bytes[4..];
                        State::Utf32 { big_endian }
                    }
                    Start::Binary | Start::Unmarked => State::Ascii { before: Vec::new() },
                },
                State::Ascii { before } => {
                    let ascii;
                    (ascii, bytes) = bytes.split_at(Encoding::ascii_valid_up_to(bytes));
                    out.push_str(&UTF_8.decode_without_bom_handling(ascii).0);
                    before.extend_from_slice(&ascii[ascii.len().saturating_sub(CONTEXT)..]);
                    before.drain(..before.len().saturating_sub(CONTEXT));
                    if bytes.is_empty() || (bytes.len() <= SAMPLE && !last) {
                        return bytes;
                    }
                    let encoding = guess(before, &bytes[..bytes.len().min(SAMPLE)], bytes.len() <= SAMPLE);
                    self.guessed = encoding != UTF_8;
                    State::Known(encoding.new_decoder_without_bom_handling())
                }
                State::Known(decoder) => {
                    // The length is `None` only for a block of a third of the address space.
                    out.reserve(decoder.max_utf8_buffer_length(bytes.len()).unwrap_or_default());
                    self.had_errors |= decoder.decode_to_string(bytes, out, last).2;
                    if last {
                        // A decoder of `encoding_rs` panics if it is used after its last block.
                        *decoder = decoder.encoding().new_decoder_without_bom_handling();
                    }
                    return &[];
                }
                State::Utf32 { big_endian } => {
                    let unit = if *big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
                    let (whole, rest) = bytes.split_at(if last { bytes.len() } else { bytes.len() / 4 * 4 });
                    for bytes in whole.chunks(4) {
                        let character = bytes.try_into().ok().map(unit).and_then(char::from_u32);
                        self.had_errors |= character.is_none();
                        out.push(character.unwrap_or(char::REPLACEMENT_CHARACTER));
                    }
                    return rest;
                }
            };
        }
    }
}
