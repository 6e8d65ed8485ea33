//! Finds credentials that a terminal's colour codes interrupt, as in the output of `grep --color` and `jq -C`.
//!
//! A line that holds an escape is scanned once more without its codes, and each match is placed in the line as written.

use std::ops::Range;

use memchr::{memchr, memrchr};

use crate::hit::{BEHIND, Hit, InputView, REACH};

const ESCAPE: u8 = 0x1b;
/// The longest parameters of one code.
const MAX_CODE: usize = 64;

/// Adds what `find` finds in the lines that have an escape within `range`. Returns the next position to look at.
pub(crate) fn scan(
    view: InputView<'_>,
    range: Range<usize>,
    hits: &mut Vec<Hit>,
    find: impl Fn(&[u8]) -> Vec<Hit>,
) -> usize {
    let (bytes, mut from) = (view.bytes, range.start);
    while let Some(at) = bytes.get(from..range.end).and_then(|rest| memchr(ESCAPE, rest)).map(|at| from + at) {
        let (earliest, latest) = (at.saturating_sub(BEHIND), bytes.len().min(at + REACH));
        let start = memrchr(b'\n', &bytes[earliest..at]).map_or(earliest, |line_end| earliest + line_end + 1);
        let end = memchr(b'\n', &bytes[at..latest]).map_or(latest, |line_end| at + line_end);
        let (plain, places) = without_codes(&bytes[start..end]);
        for hit in find(&plain) {
            let written = start + places[hit.start as usize]..start + places[hit.end as usize - 1] + 1;
            hits.push(view.hit(written, hit.kind, hit.rank));
        }
        // The parts of a very long line overlap.
        from = end.min(at + REACH / 2);
    }
    from.max(range.end)
}

/// `line` without any escape, and where in it each remaining byte stood.
fn without_codes(line: &[u8]) -> (Vec<u8>, Vec<usize>) {
    let (mut plain, mut places, mut at) = (Vec::with_capacity(line.len()), Vec::with_capacity(line.len()), 0);
    while let Some(rest @ [first, ..]) = line.get(at..) {
        at += match rest {
            [ESCAPE, b'[', code @ ..] => {
                3 + code.iter().take(MAX_CODE).take_while(|it| matches!(it, b' '..=b'?')).count()
            }
            // `tput sgr0` also chooses a character set.
            [ESCAPE, b'(', ..] => 3,
            [ESCAPE, ..] => 1,
            _ => {
                plain.push(*first);
                places.push(at);
                1
            }
        };
    }
    (plain, places)
}
