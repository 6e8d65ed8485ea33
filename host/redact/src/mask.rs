//! Turns ordered matches into output: overlaps join, line ends stay, and each line of a match becomes one marker.

use std::ops::Range;

use crate::hit::{Hit, InputView};
use crate::marker::MARKER_START;
use crate::redacted::Redacted;

/// A stretch of one line that redaction replaces.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Found {
    /// The bytes that are replaced.
    pub range: Range<usize>,
    /// What they are, such as `aws-access-key`.
    pub kind: &'static str,
}

impl Found {
    /// The text that stands in for these bytes.
    pub fn marker(&self) -> String {
        format!("{MARKER_START}{}]", self.kind)
    }
}

/// How far the output has got, and the match that it is inside of.
#[derive(Clone, Default)]
pub(crate) struct Mask {
    written: u64,
    masked_until: u64,
    kind: &'static str,
    line_is_marked: bool,
    count: usize,
}

impl Mask {
    /// Writes the input up to `settled`. `hits` are the matches that start between the last such offset and this one.
    pub fn write(&mut self, view: InputView<'_>, hits: &[Hit], settled: u64, out: &mut Vec<u8>) {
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

    fn write_until(&mut self, view: InputView<'_>, until: u64, out: &mut Vec<u8>) {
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

/// `text` with `hits`, which are in order, replaced by markers.
pub(crate) fn masked(text: String, hits: &[Hit]) -> Redacted {
    if hits.is_empty() {
        return Redacted::new(text, 0);
    }
    let (mut mask, mut out) = (Mask::default(), Vec::with_capacity(text.len()));
    mask.write(InputView { bytes: text.as_bytes(), base: 0, complete: true }, hits, text.len() as u64, &mut out);
    // Only a match that was cut at a limit can end inside a character.
    let text = String::from_utf8(out).unwrap_or_else(|error| String::from_utf8_lossy(error.as_bytes()).into_owned());
    Redacted::new(text, mask.count())
}

fn is_line_end(byte: u8) -> bool {
    matches!(byte, b'\r' | b'\n')
}
