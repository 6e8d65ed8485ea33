//! [`sniff`]: what the first bytes of an input say about its encoding.
//!
//! The built-in file tools compile this file too, so that they agree with the host. It imports nothing of its crate.

use encoding_rs::{Encoding, UTF_16BE, UTF_16LE};

/// How many bytes [`sniff`] looks at, as git does. A NUL that comes later is a hole in a log.
pub const PROBE: usize = 8000;

/// What the start of an input shows.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    /// UTF-8 or UTF-16 with a byte-order mark, or UTF-16 without one.
    Unicode(&'static Encoding),
    /// The byte-order mark of UTF-32, an encoding that `encoding_rs` does not have.
    Utf32 { big_endian: bool },
    /// A NUL that is no part of UTF-16.
    Binary,
    /// No mark and no NUL: UTF-8, or a legacy encoding.
    Unmarked,
}

/// `bytes` are the whole input, or at least its first [`PROBE`] bytes.
pub fn sniff(bytes: &[u8]) -> Start {
    let probe = &bytes[..bytes.len().min(PROBE)];
    match (probe, Encoding::for_bom(probe)) {
        ([0xff, 0xfe, 0, 0, ..], _) => Start::Utf32 { big_endian: false },
        ([0, 0, 0xfe, 0xff, ..], _) => Start::Utf32 { big_endian: true },
        (_, Some((encoding, _))) => Start::Unicode(encoding),
        _ if !has_early_nul(probe) => Start::Unmarked,
        _ if is_utf16(probe, u16::from_le_bytes) => Start::Unicode(UTF_16LE),
        _ if is_utf16(probe, u16::from_be_bytes) => Start::Unicode(UTF_16BE),
        _ => Start::Binary,
    }
}

/// Whether there is a NUL in the first [`PROBE`] bytes.
pub fn has_early_nul(bytes: &[u8]) -> bool {
    memchr::memchr(0, &bytes[..bytes.len().min(PROBE)]).is_some()
}

/// Whether text would not hold this unit. Backspace, the end-of-file mark of DOS and the escape of colours occur in logs.
pub fn is_control(unit: u16) -> bool {
    unit < 0x20 && !matches!(unit, 0x07..=0x0d | 0x1a | 0x1b)
}

/// The manual promises UTF-16 without a byte-order mark, which neither `encoding_rs` nor `chardetng` detects.
///
/// Spaces, digits and line ends give an eighth of its units a zero high byte. A zero low byte is rare in text, but as
/// common as the other in NUL-separated lists.
fn is_utf16(probe: &[u8], unit: fn([u8; 2]) -> u16) -> bool {
    let (pairs, odd) = probe.as_chunks::<2>();
    let units = || pairs.iter().copied().map(unit);
    let (zero_high, zero_low) = (units().filter(|it| it >> 8 == 0).count(), units().filter(|it| it << 8 == 0).count());
    odd.is_empty()
        && zero_high >= 2
        && zero_high * 8 >= pairs.len()
        && zero_low * 8 <= zero_high
        && !units().any(is_control)
}
