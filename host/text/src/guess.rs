//! The encoding of an input that has no byte-order mark and no label, and whether it is text at all.

use chardetng::{EncodingDetector, Iso2022JpDetection, Utf8Detection};
use encoding_rs::{Encoding, UTF_8};

use crate::sniff::{PROBE, Start, is_control, sniff};

/// How many bytes a guess looks at, from the first one that is not ASCII.
pub(crate) const SAMPLE: usize = 16 * 1024;

/// Whether an input is not text: it has a NUL in its first 8,000 bytes and is not UTF-16 or UTF-32, or it has many
/// control bytes and is not UTF-8. `first_block` is the whole input, or at least those 8,000 bytes.
pub fn is_binary(first_block: &[u8]) -> bool {
    let probe = &first_block[..first_block.len().min(PROBE)];
    let controls = || probe.iter().filter(|byte| is_control(u16::from(**byte))).count();
    match sniff(probe) {
        Start::Unmarked => !is_utf8(first_block, false) && controls() * 50 > probe.len(),
        start => start == Start::Binary,
    }
}

/// The encoding of `sample`, which starts at an input's first byte outside ASCII. `before` is the ASCII in front of it.
pub(crate) fn guess(before: &[u8], sample: &[u8], last: bool) -> &'static Encoding {
    if is_utf8(sample, last) {
        return UTF_8;
    }
    let mut detector = EncodingDetector::new(Iso2022JpDetection::Deny);
    detector.feed(&without_lone_signs(&[before, sample].concat()), last);
    detector.guess(None, Utf8Detection::Deny)
}

/// Blanks each sign that stands between digits, spaces or punctuation. `chardetng` reads `£5` in windows-1252 as the
/// Polish `Ł5`, and each `tld` hint that corrects this misreads another of the encodings that the manual promises.
fn without_lone_signs(sample: &[u8]) -> Vec<u8> {
    let is_gap = |at: usize| sample.get(at).is_none_or(|byte| *byte < b'@');
    let is_lone = |at: usize| (0x80..0xc0).contains(&sample[at]) && is_gap(at.wrapping_sub(1)) && is_gap(at + 1);
    (0..sample.len()).map(|at| if is_lone(at) { b' ' } else { sample[at] }).collect()
}

/// The manual promises that UTF-8 with a damaged byte stays UTF-8, and `chardetng` rules UTF-8 out at the first one.
/// So bytes count as UTF-8 if they hold two valid characters outside ASCII for each damaged place.
fn is_utf8(bytes: &[u8], last: bool) -> bool {
    if str::from_utf8(bytes).err().is_none_or(|error| !last && error.error_len().is_none()) {
        return true;
    }
    let valid = bytes.utf8_chunks().flat_map(|chunk| chunk.valid().chars()).filter(|c| !c.is_ascii()).count();
    valid >= 2 * bytes.utf8_chunks().filter(|chunk| !chunk.invalid().is_empty()).count()
}
