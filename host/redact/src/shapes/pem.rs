//! Private-key blocks, whatever has been done to their lines: escaped, indented, quoted, numbered or cut short.
//!
//! A header alone is no key, since every program that parses keys holds one. It takes key material after it.

use std::ops::Range;

use super::chars::{Alphabet, DIGITS, PADDED, UPPER, mixes_kinds};
use super::matched::Match;

pub(super) const PRIVATE_KEY: &str = "private-key";
/// How much other text may stand between two lines of a key: armour headers, or the prefix of a log line.
const MAX_GAP: usize = 320;
const DASHES: Alphabet = Alphabet::of(b"-");
const BLANK: Alphabet = Alphabet::of(b" \t\r\n");

/// A block from its `BEGIN` line to its `END` line, or to its last line of key material.
pub(super) fn block(text: &[u8], anchor: usize) -> Option<Match> {
    let header = boundary(text, anchor, b"BEGIN ")?;
    Some((header.start..body_end(text, header.end)?, PRIVATE_KEY))
}

/// The private lines of a PuTTY key file.
pub(super) fn putty_block(text: &[u8], anchor: usize) -> Option<Match> {
    const HEADER: &[u8] = b"Private-Lines: ";
    let start = anchor.checked_sub(6).filter(|&start| text[start..].starts_with(HEADER))?;
    Some((start..body_end(text, DIGITS.end_within(text, start + HEADER.len(), 4))?, PRIVATE_KEY))
}

/// The lines before an `END` line whose `BEGIN` line is gone, as `tail` prints them.
pub(super) fn headless_block(text: &[u8], anchor: usize) -> Option<Match> {
    let footer = boundary(text, anchor, b"END ")?;
    let mut start = footer.start;
    loop {
        let end = BLANK.start_within(text, start, 32);
        let line = PADDED.start_within(text, end, 128);
        let is_whole_line = line == 0 || BLANK.has(text[line - 1]);
        let shortest = if start == footer.start { 4 } else { 40 };
        if end == start || !is_whole_line || end - line < shortest {
            break;
        }
        start = line;
    }
    let body = text[start..footer.start].trim_ascii();
    (body.len() >= 16 && mixes_kinds(body)).then_some((start..footer.end, PRIVATE_KEY))
}

/// The whole of `-----BEGIN RSA PRIVATE KEY-----`, or of its `END` line, with `word` at `at`.
fn boundary(text: &[u8], at: usize, word: &[u8]) -> Option<Range<usize>> {
    if !text[at..].starts_with(word) {
        return None;
    }
    let dashes = Alphabet::of(b" ").start_within(text, at, 1);
    let start = DASHES.start_within(text, dashes, 5);
    let label_end = UPPER.with(b" ").end_within(text, at, 64);
    let end = DASHES.end_within(text, label_end, 5);
    let label = text[at..label_end].trim_ascii_end();
    let is_private = label.ends_with(b"PRIVATE KEY") || label.ends_with(b"PRIVATE KEY BLOCK");
    (is_private && dashes - start >= 4 && end - label_end >= 4).then_some(start..end)
}

/// Walks the words after a header, and returns where the key ends.
fn body_end(text: &[u8], start: usize) -> Option<usize> {
    let (mut at, mut last, mut words_since) = (start, start, 0);
    // What came before the last line of key material, such as a comment sign, is likely to come before the next.
    let mut gap = 0;
    // Whether only white space and its escapes have come since the last line of key material.
    let mut adjacent = true;
    // Whether the block so far is nothing but short lines of base64, which count once a footer closes them.
    let mut short_body = false;
    while at < text.len() && at - last <= MAX_GAP {
        if let Some(footer) = boundary(text, at, b"END ") {
            return (last > start || short_body).then_some(footer.end);
        }
        if text[at..].starts_with(b"BEGIN ") {
            break;
        }
        let end = word_end(text, at);
        if end > at {
            let in_step = (adjacent && words_since == 0) || (last > start && (at - last).abs_diff(gap) <= 1);
            if is_key_line(text, at..end, in_step, last > start) {
                (gap, last, adjacent, words_since) = (at - last, end, true, 0);
            } else {
                words_since += 1;
                short_body = adjacent && (short_body || end - at >= 6) && !text[end..].starts_with(b" ");
            }
            at = end;
        } else if let [b'\\', b'n' | b'r' | b't' | b'\\', ..] = text[at..] {
            at += if text[at + 1] == b'\\' { 1 } else { 2 };
        } else {
            adjacent &= BLANK.has(text[at]);
            short_body &= adjacent || text[at] == b'-';
            at += 1;
        }
    }
    (last > start).then_some(last)
}

/// JSON may escape the slashes of base64.
fn word_end(text: &[u8], mut at: usize) -> usize {
    loop {
        at = PADDED.end(text, at);
        if !text[at..].starts_with(b"\\/") {
            return at;
        }
        at += 2;
    }
}

/// A line that follows its header or the line before directly, or at the usual distance, needs less to count.
fn is_key_line(text: &[u8], word: Range<usize>, in_step: bool, after_another: bool) -> bool {
    let (line, rest) = (&text[word.clone()], &text[word.end..]);
    let ends_line = matches!(rest, [] | [b'\r' | b'\n' | b'\\' | b'"' | b'\'', ..]);
    let is_mixed = line.iter().skip(1).any(u8::is_ascii_uppercase) && line.iter().any(u8::is_ascii_lowercase);
    match line.len() {
        40.. if is_mixed && mixes_kinds(line) => true,
        16.. if in_step => ends_line || mixes_kinds(line),
        _ => in_step && after_another && ends_line && (is_mixed || line.ends_with(b"=")),
    }
}
