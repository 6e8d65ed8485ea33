//! [`Lines`]: redacted output that is kept in bounded memory, and read by line.

use std::fmt::Write;

use regex::bytes::{Regex, RegexBuilder};

/// Bytes that are kept of one output. Past that, the first half is dropped.
const MAX_KEPT: usize = 8 << 20;
/// Bytes in a pattern once it is compiled. Its text may have a 256th of that.
const MAX_PATTERN: usize = 1 << 20;

#[derive(Default)]
pub(super) struct Lines {
    bytes: Vec<u8>,
    /// The lines before `bytes`.
    dropped: u64,
}

/// Some lines of an output.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Page {
    /// The lines. Those that a pattern chose start with their numbers.
    pub text: String,
    /// The number of the line to go on from.
    pub next: u64,
    /// Whether there are more lines already.
    pub more: bool,
    /// How many lines at the start are no longer kept.
    pub dropped: u64,
    /// `None` while the command runs.
    pub exit_code: Option<i32>,
}

/// Which lines to read.
#[derive(Debug, Clone, Copy)]
pub struct Query<'a> {
    /// The number of the first, counted from 1.
    pub offset: u64,
    /// The most lines.
    pub limit: u64,
    /// A regular expression that each must match.
    pub pattern: Option<&'a str>,
}

impl Query<'_> {
    pub(super) fn compile(&self) -> Result<Option<Regex>, regex::Error> {
        if self.pattern.is_some_and(|pattern| pattern.len() > MAX_PATTERN >> 8) {
            return Err(regex::Error::Syntax(format!("it is longer than {} bytes", MAX_PATTERN >> 8)));
        }
        self.pattern.map(|pattern| RegexBuilder::new(pattern).size_limit(MAX_PATTERN).build()).transpose()
    }
}

impl Lines {
    pub(super) fn push(&mut self, redacted: &[u8]) {
        self.bytes.extend_from_slice(redacted);
        if self.bytes.len() > MAX_KEPT {
            let excess = self.bytes.len() - MAX_KEPT / 2;
            let end = memchr::memchr(b'\n', &self.bytes[excess..]).map_or(excess, |end| excess + end + 1);
            self.dropped += memchr::memchr_iter(b'\n', &self.bytes[..end]).count() as u64;
            self.bytes.drain(..end);
        }
    }

    /// Adds the lines of `other`, starting on a line of their own.
    pub(super) fn append(&mut self, other: &Self) {
        if !other.bytes.is_empty() && self.bytes.last().is_some_and(|last| *last != b'\n') {
            self.push(b"\n");
        }
        self.push(&other.bytes);
    }

    pub(super) fn size(&self) -> usize {
        self.bytes.len()
    }

    /// These lines and then `rest`, to be read while more are added.
    pub(super) fn with(&self, rest: &[u8]) -> Self {
        Self { bytes: [&self.bytes, rest].concat(), dropped: self.dropped }
    }

    /// Reads as many lines as fit in `room` bytes, or the start of one that is longer. It stops early unless `keep_going`.
    pub(super) fn read(
        &self,
        query: Query,
        pattern: Option<&Regex>,
        room: usize,
        keep_going: impl Fn() -> bool,
    ) -> Page {
        let (dropped, next) = (self.dropped, query.offset.max(self.dropped + 1));
        let mut page = Page { text: String::new(), next, more: false, dropped, exit_code: None };
        let lines = (dropped + 1..).zip(self.bytes.split_inclusive(|byte| *byte == b'\n'));
        let mut left = query.limit;
        for (number, line) in lines.skip_while(|(number, _)| *number < next) {
            let line = line.strip_suffix(b"\n").unwrap_or(line);
            if pattern.is_none_or(|pattern| pattern.is_match(line.strip_suffix(b"\r").unwrap_or(line))) {
                let (label, line) = (pattern.map(|_| format!("{number}:")), String::from_utf8_lossy(line));
                let label = label.unwrap_or_default();
                let free = room.saturating_sub(page.text.len() + label.len() + 1);
                page.more = left == 0 || (line.len() > free && !page.text.is_empty());
                if page.more {
                    break;
                }
                let (shown, cut) = line.split_at(line.floor_char_boundary(free));
                let _ = writeln!(page.text, "{label}{shown}{}", if cut.is_empty() { "" } else { "…" });
                left -= 1;
            }
            page.next = number + 1;
            page.more = pattern.is_some() && !keep_going();
            if page.more {
                break;
            }
        }
        page
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(lines: &Lines, offset: u64, limit: u64, pattern: Option<&str>, room: usize) -> (String, u64, bool) {
        let query = Query { offset, limit, pattern };
        let page = lines.read(query, query.compile().unwrap().as_ref(), room, || true);
        (page.text, page.next, page.more)
    }

    #[test]
    fn a_page_ends_at_its_limit_or_its_room_and_says_where_to_go_on() {
        let lines = Lines::default().with("one\ntwo\r\nthréé".as_bytes());
        assert_eq!(read(&lines, 0, 9, None, 99), ("one\ntwo\r\nthréé\n".into(), 4, false));
        assert_eq!(read(&lines, 1, 1, None, 99), ("one\n".into(), 2, true));
        assert_eq!(read(&lines, 1, 9, None, 6), ("one\n".into(), 2, true));
        assert_eq!(read(&lines, 3, 9, None, 5), ("thr…\n".into(), 4, false));
        assert_eq!(read(&lines, 1, 9, Some("o$"), 99), ("2:two\r\n".into(), 4, false));
        assert_eq!(read(&lines, u64::MAX, 9, None, 99), (String::new(), u64::MAX, false));
    }

    #[test]
    fn lines_keep_their_numbers_when_the_first_are_dropped() {
        let mut lines = Lines::default();
        (1..=9000).for_each(|number| lines.push(format!("{number:01023}\n").as_bytes()));
        assert!(lines.size() <= MAX_KEPT);
        assert_eq!(read(&lines, 1, 1, Some("8999$"), 9999).0, format!("8999:{:01023}\n", 8999));
        assert_eq!(read(&lines, 1, 1, None, 9999).1, lines.dropped + 2);
    }
}
