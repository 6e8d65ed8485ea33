//! How values from the log are shown.

use crate::output::{self, counted};

/// The characters of one value that a line of output shows.
const MAX_SHOWN: usize = 200;

/// A value from the log, harmless and on one line, and cut if it is long.
pub(super) fn shown(text: &str) -> String {
    let cut = text.char_indices().nth(MAX_SHOWN).map(|(end, _)| format!("{}…", &text[..end]));
    output::cell(&toolmoat_redact::printable(cut.as_deref().unwrap_or(text)))
}

pub(super) fn warn_of_unreadable(lines: u64) {
    if lines > 0 {
        output::warning(format!("skipped {} with no record; run `toolmoat audit verify`", counted(lines, "line")));
    }
}
