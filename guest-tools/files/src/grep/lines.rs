//! [`Lines`]: searches the text of one file a window at a time, and writes matches and their context to the page.

use std::collections::VecDeque;
use std::fmt::Write;
use std::ops::ControlFlow;

use memchr::{memchr, memchr_iter, memrchr};
use toolmoat_sdk::Result;
use toolmoat_sdk::workspace::TextFile;

use super::pattern::Pattern;
use crate::page::Page;
use crate::walk::Gaps;

/// How much text to ask the host for at a time.
const PIECE: u32 = 256 * 1024;
/// The same for a slow pattern, so that the clock is looked at after nearly every line.
const SLOW_PIECE: u32 = 1024;
/// A longer line is searched in parts, each of which starts `OVERLAP` bytes before the last one ended.
const MAX_LINE: usize = 8 * 1024 * 1024;
const OVERLAP: usize = 64 * 1024;
/// How many bytes of a line are shown, and how many of them come before the match.
const EXCERPT: usize = 500;
const LEAD: usize = 150;

pub struct Lines<'a> {
    pattern: &'a Pattern,
    path: &'a str,
    context: usize,
    files_only: bool,
    /// The number of the line that comes next.
    number: u64,
    /// The last line that matched, and the last that was written.
    matched: u64,
    written: u64,
    /// Excerpts of the lines just before `number` that are not written yet.
    before: VecDeque<String>,
    /// How many lines of context the last match still needs.
    owed: usize,
}

impl<'a> Lines<'a> {
    pub fn new(pattern: &'a Pattern, path: &'a str, context: usize, files_only: bool) -> Self {
        Self { pattern, path, context, files_only, number: 1, matched: 0, written: 0, before: VecDeque::new(), owed: 0 }
    }

    pub fn search(mut self, file: &TextFile, page: &mut Page, gaps: &mut Gaps) -> Result<()> {
        let mut text = String::new();
        loop {
            let piece = file.read(if self.pattern.is_slow() { SLOW_PIECE } else { PIECE })?;
            let (is_last, old) = (piece.is_empty(), text.len());
            let line_end = memrchr(b'\n', piece.as_bytes()).map(|at| old + at + 1);
            if text.is_empty() {
                text = piece
            } else {
                text.push_str(&piece)
            }
            let (end, done) = match line_end {
                Some(end) => (end, end),
                None if is_last || text.len() > MAX_LINE => {
                    (text.len(), text.floor_char_boundary(text.len().saturating_sub(OVERLAP)))
                }
                None => continue,
            };
            // No search can be broken off, so one that might cost the matches found so far is not begun.
            if self.pattern.is_slow()
                && page.has_results()
                && gaps.lacks_time_for(self.pattern.worst_time(end), self.path)
            {
                return Ok(());
            }
            if self.window(&text[..end], is_last, page).is_break() || is_last || gaps.is_out_of_time(self.path) {
                return Ok(());
            }
            text.drain(..done);
        }
    }

    /// `text` is whole lines, or the last line of the file, or a part of a very long line.
    fn window(&mut self, text: &str, is_last: bool, page: &mut Page) -> ControlFlow<()> {
        let (mut settled, mut from) = (0, 0);
        while let Some(found) = self.pattern.find(text, from) {
            let start = memrchr(b'\n', &text.as_bytes()[..found.start]).map_or(0, |at| at + 1);
            let end = memchr(b'\n', &text.as_bytes()[found.end..]).map_or(text.len(), |at| found.end + at + 1);
            // After the last line feed there is no line for an empty match to be in.
            if start == end {
                break;
            }
            if self.pattern.accepts(&text[start..end]) {
                self.pass(&text[settled..start], page);
                self.report(&text[start..end], found.start - start, page)?;
                settled = end;
            }
            from = end;
            if from == text.len() {
                break;
            }
        }
        if is_last || text.ends_with('\n') {
            self.pass(&text[settled..], page);
        }
        ControlFlow::Continue(())
    }

    /// Goes over lines that do not match, which may be the context of those that do.
    fn pass(&mut self, text: &str, page: &mut Page) {
        let mut lines = text.split_inclusive('\n');
        let mut number = self.number;
        while self.owed > 0
            && let Some(line) = lines.next()
        {
            self.owed -= 1;
            if number > self.written {
                if page.append(|out| write_line(out, self.path, number, '-', &excerpt(line, 0))) {
                    self.written = number;
                } else {
                    self.owed = 0;
                }
            }
            number += 1;
        }
        let last: Vec<_> = lines.rev().take(self.context).collect();
        self.before.extend(last.into_iter().rev().map(|line| excerpt(line, 0)));
        self.before.drain(..self.before.len().saturating_sub(self.context));
        self.number += memchr_iter(b'\n', text.as_bytes()).count() as u64;
    }

    /// Writes a line whose first match starts at byte `at`. Breaks if the rest of the file is of no use.
    fn report(&mut self, line: &str, at: usize, page: &mut Page) -> ControlFlow<()> {
        if self.files_only {
            page.offer(|out| out.extend([self.path, "\n"]));
            return ControlFlow::Break(());
        }
        if self.number > self.matched {
            let first = self.number - self.before.len() as u64;
            let is_shown = page.offer(|out| {
                if self.context > 0 && !out.is_empty() && (self.written == 0 || first > self.written + 1) {
                    out.push_str("--\n");
                }
                (first..).zip(&self.before).for_each(|(number, text)| write_line(out, self.path, number, '-', text));
                write_line(out, self.path, self.number, ':', &excerpt(line, at));
            });
            (self.matched, self.owed) = (self.number, if is_shown { self.context } else { 0 });
            self.written = if is_shown { self.number } else { self.written };
        }
        self.before.clear();
        self.number += u64::from(line.ends_with('\n'));
        if page.is_full() { ControlFlow::Break(()) } else { ControlFlow::Continue(()) }
    }
}

fn write_line(out: &mut String, path: &str, number: u64, mark: char, text: &str) {
    writeln!(out, "{path}{mark}{number}{mark}{text}").ok();
}

/// A line without its end, or the part of a long one that lies around byte `at`.
fn excerpt(line: &str, at: usize) -> String {
    let line = line.strip_suffix('\n').map_or(line, |line| line.strip_suffix('\r').unwrap_or(line));
    if line.len() <= EXCERPT {
        return line.to_owned();
    }
    let start = line.floor_char_boundary(at.saturating_sub(LEAD).min(line.len() - EXCERPT));
    let end = line.ceil_char_boundary(start + EXCERPT);
    let cut = |is_cut| if is_cut { "[…]" } else { "" };
    [cut(start > 0), &line[start..end], cut(end < line.len())].concat()
}
