//! [`Zstd`]: reads every frame of a zstd body, in bounded memory.
//!
//! `ruzstd` reads only one frame, and fills whatever window that frame asks for before it returns a byte.

use std::io::{self, Cursor, Read};

use ruzstd::decoding::{FrameDecoder, StreamingDecoder};

/// The largest window that RFC 9659 allows in HTTP.
const MAX_WINDOW: u64 = 8 << 20;
const MAX_FRAMES: usize = 4096;

type Frame = StreamingDecoder<Cursor<Vec<u8>>, FrameDecoder>;

pub(super) struct Zstd {
    frame: Option<Frame>,
    frames: usize,
}

impl Zstd {
    pub(super) fn new(encoded: Vec<u8>) -> io::Result<Self> {
        Ok(Self { frame: next_frame(Cursor::new(encoded))?, frames: 1 })
    }
}

impl Read for Zstd {
    fn read(&mut self, out: &mut [u8]) -> io::Result<usize> {
        while let Some(mut frame) = self.frame.take() {
            let length = frame.read(out)?;
            if length > 0 || out.is_empty() {
                self.frame = Some(frame);
                return Ok(length);
            }
            (self.frame, self.frames) = (next_frame(frame.into_inner())?, self.frames + 1);
            if self.frames > MAX_FRAMES {
                return Err(io::Error::other(format!("it has more than {MAX_FRAMES} frames of zstd")));
            }
        }
        Ok(0)
    }
}

fn next_frame(encoded: Cursor<Vec<u8>>) -> io::Result<Option<Frame>> {
    let rest = encoded.get_ref().get(encoded.position() as usize..).unwrap_or_default();
    match window(rest) {
        _ if rest.is_empty() => Ok(None),
        Some(..=MAX_WINDOW) => StreamingDecoder::new(encoded).map(Some).map_err(io::Error::other),
        _ => Err(io::Error::other("it is not zstd with a window of at most 8 MiB")),
    }
}

/// The window that the header of `frame` asks for. That of a single segment is the size of its content.
fn window(frame: &[u8]) -> Option<u64> {
    let [0x28, 0xb5, 0x2f, 0xfd, flags, rest @ ..] = frame else { return None };
    if flags & 0x20 == 0 {
        let (exponent, eighths) = rest.first().map(|byte| (byte >> 3, u64::from(byte & 7)))?;
        return Some((8 + eighths) << (7 + exponent));
    }
    let (dictionary, length) = ([0, 1, 2, 4][usize::from(flags & 3)], 1usize << (flags >> 6));
    let size = rest.get(dictionary..dictionary + length)?;
    Some(size.iter().rev().fold(0, |sum, &byte| sum << 8 | u64::from(byte)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_frame_is_read_and_a_large_window_is_refused() {
        // A header, and then one last block that holds five bytes as they are.
        let frame = |header: &[u8]| [b"\x28\xb5\x2f\xfd", header, b"\x29\0\0hello"].concat();
        for (encoded, expected) in [
            (frame(b"\x20\x05").repeat(2), Some("hellohello")),
            (frame(b"\x00\x68"), Some("hello")),
            (frame(b"\x00\x69"), None),
            (frame(b"\xe0\0\0\0\0\0\x01\0\0"), None),
            ([frame(b"\x20\x05"), b"more".to_vec()].concat(), None),
        ] {
            let text = Zstd::new(encoded).and_then(io::read_to_string);
            assert_eq!(text.ok().as_deref(), expected);
        }
    }
}
