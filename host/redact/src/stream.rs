//! Redaction of input that arrives in pieces, in bounded memory.

use crate::hit::{InputView, REACH};
use crate::mask::Mask;
use crate::scan::{Detectors, Scanner};

/// How much input gathers between scans.
const BATCH: usize = 2 * REACH;
/// How much written input stays in memory, for patterns that look at what precedes them.
const CONTEXT: u64 = 64;

/// Masks a stream. The output is the same wherever the input is cut.
///
/// It holds back up to 256 KiB until [`finish`](Self::finish), and more for a declared secret of over 1 KiB. How much
/// never depends on whether the input ends in the start of such a secret, which could then be guessed byte by byte.
#[derive(Clone)]
pub struct Stream {
    detectors: Detectors,
    scanner: Scanner,
    mask: Mask,
    buffer: Vec<u8>,
    base: u64,
    unscanned: usize,
    earlier_count: usize,
}

impl Stream {
    pub(crate) fn new(detectors: Detectors) -> Self {
        let (scanner, mask) = (Scanner::new(&detectors), Mask::default());
        Self { detectors, scanner, mask, buffer: Vec::new(), base: 0, unscanned: 0, earlier_count: 0 }
    }

    /// Takes more input, and appends to `out` whatever is now safe to show.
    pub fn push(&mut self, bytes: &[u8], out: &mut Vec<u8>) {
        for batch in bytes.chunks(BATCH) {
            self.buffer.extend_from_slice(batch);
            self.unscanned += batch.len();
            if self.unscanned >= BATCH {
                self.advance(false, out);
            }
        }
    }

    /// Ends the input, and appends the rest of the output to `out`. A later push starts a new input.
    pub fn finish(&mut self, out: &mut Vec<u8>) {
        self.advance(true, out);
        *self = Self { earlier_count: self.count(), ..Self::new(self.detectors.clone()) };
    }

    /// How many credentials the output so far has had masked.
    pub fn count(&self) -> usize {
        self.earlier_count + self.mask.count()
    }

    fn advance(&mut self, complete: bool, out: &mut Vec<u8>) {
        let view = InputView { bytes: &self.buffer, base: self.base, complete };
        let (hits, settled) = self.scanner.advance(&self.detectors, view);
        self.mask.write(view, &hits, settled, out);
        let spent = view.index(settled.saturating_sub(CONTEXT).max(self.base));
        self.buffer.drain(..spent);
        self.base += spent as u64;
        self.unscanned = 0;
    }
}
