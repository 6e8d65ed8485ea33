//! Turns ordered matches into output: overlaps join, line ends stay, and each line of a match becomes one marker.

use std::ops::Range;

use crate::scan::{Hit, View};
use crate::text::MAX_MARKER;
use crate::{Found, MARKER_START, patterns, secrets, shapes};

/// How far the output has got, and the match that it is inside of.
#[derive(Default)]
pub(crate) struct Mask {
    written: u64,
    masked_until: u64,
    kind: &'static str,
    line_is_marked: bool,
    count: usize,
}

impl Mask {
    /// Writes the input up to `settled`. `hits` are the matches that start between the last such offset and this one.
    pub fn write(&mut self, view: View<'_>, hits: &[Hit], settled: u64, out: &mut Vec<u8>) {
        for hit in hits {
            self.write_until(view, hit.start, out);
            if hit.start >= self.masked_until {
                (self.kind, self.line_is_marked) = (hit.kind, false);
                self.count += 1;
            }
            self.masked_until = self.masked_until.max(hit.end);
        }
        self.write_until(view, settled, out);
    }

    pub fn count(&self) -> usize {
        self.count
    }

    fn write_until(&mut self, view: View<'_>, until: u64, out: &mut Vec<u8>) {
        let clear = self.masked_until.clamp(self.written, until);
        for &byte in &view.bytes[view.index(self.written)..view.index(clear)] {
            if is_line_end(byte) {
                out.push(byte);
            } else if !self.line_is_marked {
                out.extend_from_slice(MARKER_START.as_bytes());
                out.extend_from_slice(self.kind.as_bytes());
                out.push(b']');
            }
            self.line_is_marked = !is_line_end(byte);
        }
        out.extend_from_slice(&view.bytes[view.index(clear)..view.index(until)]);
        self.written = until;
    }
}

/// The stretches of a whole input that [`Mask`] replaces.
pub(crate) fn pieces(bytes: &[u8], hits: &[Hit]) -> Vec<Found> {
    let mut pieces = Vec::new();
    let mut hits = hits.iter().peekable();
    while let Some(first) = hits.next() {
        let mut end = first.end;
        while let Some(overlap) = hits.next_if(|hit| hit.start < end) {
            end = end.max(overlap.end);
        }
        let mut start = first.start as usize;
        for line in bytes[start..end as usize].split(|&byte| is_line_end(byte)) {
            if !line.is_empty() {
                pieces.push(Found { range: start..start + line.len(), kind: first.kind });
            }
            start += line.len() + 1;
        }
    }
    pieces
}

/// Text passes the redactor more than once, and a pattern such as `[A-Z]{8}` must not take its markers apart.
pub(crate) fn is_inside_marker(bytes: &[u8], found: &Range<usize>) -> bool {
    let earliest = found.start.saturating_sub(MAX_MARKER);
    let Some(open) = memchr::memrchr(b'[', &bytes[earliest..found.start]) else { return false };
    let so_far = &bytes[earliest + open..found.end];
    shapes::kinds().chain([patterns::KIND, secrets::KIND]).any(|kind| {
        let marker = MARKER_START.bytes().chain(kind.bytes()).chain(*b"]");
        marker.take(so_far.len()).eq(so_far.iter().copied())
    })
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}
