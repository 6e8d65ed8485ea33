//! [`Decoder`]: finds out whether bytes are text, and turns them into UTF-8 a block at a time.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8, UTF_16BE, UTF_16LE};

/// How far into a file a NUL byte marks it as binary, as in git. One that comes later is a hole in a log.
const PROBE: usize = 8000;
/// How much text the guess at a legacy encoding looks at.
const SAMPLE: usize = 16 * 1024;

/// A decoder for one file. What is not valid in the file's encoding becomes U+FFFD.
pub(super) enum Decoder {
    /// Nothing but ASCII so far, which most encodings share.
    Ascii,
    Known(encoding_rs::Decoder),
    /// Blocks are a multiple of four bytes long, so this needs no state but for the byte-order mark.
    Utf32 {
        big_endian: bool,
        at_start: bool,
    },
}

impl Decoder {
    /// The decoder for a file that starts with `block`, or `None` if it is not text.
    pub(super) fn detect(block: &[u8], last: bool) -> Option<Self> {
        let probe = &block[..block.len().min(PROBE)];
        match block {
            [0xff, 0xfe, 0, 0, ..] => return Some(Self::Utf32 { big_endian: false, at_start: true }),
            [0, 0, 0xfe, 0xff, ..] => return Some(Self::Utf32 { big_endian: true, at_start: true }),
            _ => {}
        }
        if let Some((encoding, _)) = Encoding::for_bom(block) {
            return Some(Self::Known(encoding.new_decoder_with_bom_removal()));
        }
        if memchr::memchr(0, probe).is_some() {
            return unmarked_utf16(probe).map(Self::unmarked);
        }
        if block.is_ascii() {
            return Some(Self::Ascii);
        }
        let encoding = guess(block, last);
        let controls = || probe.iter().filter(|byte| is_control(u16::from(**byte))).count();
        (encoding == UTF_8 || controls() * 50 <= probe.len()).then(|| Self::unmarked(encoding))
    }

    fn unmarked(encoding: &'static Encoding) -> Self {
        Self::Known(encoding.new_decoder_without_bom_handling())
    }

    pub(super) fn name(&self) -> &'static str {
        match self {
            Self::Ascii => UTF_8.name(),
            Self::Known(decoder) => decoder.encoding().name(),
            Self::Utf32 { big_endian: false, .. } => "UTF-32LE",
            Self::Utf32 { big_endian: true, .. } => "UTF-32BE",
        }
    }

    /// Replaces the contents of `text` with those of the next block.
    pub(super) fn decode(&mut self, block: &[u8], last: bool, text: &mut Vec<u8>) {
        text.clear();
        match self {
            Self::Ascii if block.is_ascii() => text.extend_from_slice(block),
            Self::Ascii => {
                *self = Self::unmarked(guess(block, last));
                self.decode(block, last, text);
            }
            Self::Known(decoder) => {
                // The length is `None` only for a block of a third of the address space.
                text.resize(decoder.max_utf8_buffer_length(block.len()).unwrap_or_default(), 0);
                let (_, _, written, _) = decoder.decode_to_utf8(block, text, last);
                text.truncate(written);
            }
            Self::Utf32 { big_endian, at_start } => {
                let unit = if *big_endian { u32::from_be_bytes } else { u32::from_le_bytes };
                for bytes in block.chunks(4).skip(usize::from(std::mem::take(at_start))) {
                    let character = bytes.try_into().ok().map(unit).and_then(char::from_u32);
                    let character = character.unwrap_or(char::REPLACEMENT_CHARACTER);
                    text.extend_from_slice(character.encode_utf8(&mut [0; 4]).as_bytes());
                }
            }
        }
    }
}

/// The encoding of a block that holds more than ASCII. UTF-8 with a few damaged bytes is still UTF-8.
fn guess(block: &[u8], last: bool) -> &'static Encoding {
    match str::from_utf8(block) {
        Err(error) if last || error.error_len().is_some() => {}
        _ => return UTF_8,
    }
    let (mut sound, mut damaged) = (0, 0);
    for chunk in block.utf8_chunks() {
        sound += chunk.valid().bytes().filter(|byte| *byte >= 0xc0).count();
        damaged += usize::from(!chunk.invalid().is_empty());
    }
    if sound >= damaged * 2 {
        return UTF_8;
    }
    // The letters before the first accent are evidence too.
    let sample = &block[Encoding::ascii_valid_up_to(block).saturating_sub(16)..];
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&without_lone_signs(&sample[..sample.len().min(SAMPLE)]), last && sample.len() <= SAMPLE);
    detector.guess(None, Utf8Detection::Deny)
}

/// Blanks each sign that stands between digits, spaces or punctuation. The detector would take `£5` for Polish `Ł5`.
fn without_lone_signs(sample: &[u8]) -> Vec<u8> {
    let is_gap = |at: usize| sample.get(at).is_none_or(|byte| *byte < b'@');
    let is_lone = |at: usize| (0x80..0xc0).contains(&sample[at]) && is_gap(at.wrapping_sub(1)) && is_gap(at + 1);
    (0..sample.len()).map(|at| if is_lone(at) { b' ' } else { sample[at] }).collect()
}

/// UTF-16 without a byte-order mark, which shows in the zero half of each space, digit and line end.
fn unmarked_utf16(probe: &[u8]) -> Option<&'static Encoding> {
    let (pairs, odd) = probe.as_chunks::<2>();
    let zeros = |half: usize| pairs.iter().filter(|pair| pair[half] == 0).count();
    let (first, second) = (zeros(0), zeros(1));
    let (encoding, unit): (_, fn([u8; 2]) -> u16) =
        if second > first { (UTF_16LE, u16::from_le_bytes) } else { (UTF_16BE, u16::from_be_bytes) };
    let (many, few) = (first.max(second), first.min(second));
    let is_lopsided = many >= 2 && many * 8 >= pairs.len() && few * 8 <= many;
    (odd.is_empty() && is_lopsided && !pairs.iter().any(|pair| is_control(unit(*pair)))).then_some(encoding)
}

/// Whether text would not hold this. Backspace, the end-of-file mark of DOS and the escape of colours all occur in logs.
fn is_control(unit: u16) -> bool {
    unit < 0x20 && !matches!(unit, 0x07..=0x0d | 0x1a | 0x1b)
}
