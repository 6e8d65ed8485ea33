//! [`Page`]: a result that stays within the output limit, and says what it left out and how to go on.

use toolmoat_sdk::{Output, context};

/// The bytes of the output limit that are kept free for notes.
const NOTES: usize = 512;

/// How many bytes of text fit in a result beside its notes.
pub fn room() -> usize {
    let limit = context::output_limit();
    (limit - NOTES.min(limit / 2)).max(1)
}

/// `1 line`, or `2 lines`.
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// One window on a sequence of results.
pub struct Page {
    text: String,
    room: usize,
    /// How many results come before the window.
    skip: u64,
    most: u64,
    /// How many results were passed over or taken.
    seen: u64,
    full: bool,
}

impl Page {
    /// `offset` counts from 1.
    pub fn new(offset: Option<u64>, limit: Option<u64>) -> Self {
        let skip = offset.unwrap_or(1).saturating_sub(1);
        Self { text: String::new(), room: room(), skip, most: limit.unwrap_or(u64::MAX).max(1), seen: 0, full: false }
    }

    /// Offers the next result, which `write` appends to the text if it falls in the window. Returns whether it did.
    pub fn offer(&mut self, write: impl FnOnce(&mut String)) -> bool {
        if self.seen < self.skip {
            self.seen += 1;
            return false;
        }
        self.full = self.full || self.seen - self.skip >= self.most || !self.append(write);
        self.seen += u64::from(!self.full);
        !self.full
    }

    /// Adds to the last result, if there is room. The first result is kept at any size, so that paging always advances.
    pub fn append(&mut self, write: impl FnOnce(&mut String)) -> bool {
        let before = self.text.len();
        write(&mut self.text);
        let fits = self.text.len() <= self.room || before == 0;
        if !fits {
            self.text.truncate(before);
        }
        fits
    }

    pub fn has_results(&self) -> bool {
        !self.text.is_empty()
    }

    /// Whether a result was turned away, so that there is no use in looking for more.
    pub fn is_full(&self) -> bool {
        self.full
    }

    /// `none` is what to say if there was no result at all. `gaps` names what the search could not cover.
    pub fn finish(self, none: &str, gaps: Option<String>) -> Output {
        let Self { text, skip, seen, full, .. } = self;
        let truncated = full || gaps.is_some();
        let output = Output::new().truncated(truncated).text(match seen {
            0 => format!("[{none}]"),
            _ if seen <= skip => {
                format!("[Nothing at offset={}: it ends after {}.]", skip + 1, counted(seen, "result"))
            }
            _ => text,
        });
        let more =
            full.then(|| format!("Results {} to {seen}. There are more: go on with offset={}.", skip + 1, seen + 1));
        let notes: Vec<String> = more.into_iter().chain(gaps).collect();
        if notes.is_empty() { output } else { output.text(format!("[{}]", notes.join(" "))) }
    }
}
