//! The unified diff that an edit returns.
//!
//! `similar` finds the changes. Its unified writer numbers lines from the start of what it is given, so it would need a
//! slice for every line of both texts. Writing the hunks here lets a small edit to a large file skip the shared ends.

use std::fmt::Write;
use std::time::{Duration, Instant};

use memchr::{memchr_iter, memrchr_iter};
use similar::DiffTag;
use similar::algorithms::{Capture, Replace, myers};

/// How many unchanged lines stand around a change.
const CONTEXT: usize = 3;
/// After this long the diff is still right, but no longer the shortest.
const MAX_DIFF_TIME: Duration = Duration::from_millis(500);

/// Empty if the texts are the same.
pub fn unified(path: &str, old: &str, new: &str) -> String {
    if old == new {
        return String::new();
    }
    let (front, back) = shared_ends(old.as_bytes(), new.as_bytes());
    let skipped = memchr_iter(b'\n', &old.as_bytes()[..front]).count();
    let [old, new] = [old, new].map(|text| text[front..text.len() - back].split_inclusive('\n').collect::<Vec<_>>());
    let mut hook = Replace::new(Capture::new());
    let deadline = Some(Instant::now() + MAX_DIFF_TIME);
    let Ok(()) = myers::diff_deadline_raw(&mut hook, &old, 0..old.len(), &new, 0..new.len(), deadline);
    let path = crate::paths::show(path);
    let mut out = format!("--- a/{path}\n+++ b/{path}\n");
    for hunk in hook.into_inner().into_grouped_ops(CONTEXT) {
        let Some(first) = hunk.first() else { continue };
        let span = |start: usize, count: usize| format!("{},{count}", skipped + start + usize::from(count > 0));
        let removed = span(first.old_range().start, hunk.iter().map(|step| step.old_range().len()).sum());
        let added = span(first.new_range().start, hunk.iter().map(|step| step.new_range().len()).sum());
        writeln!(out, "@@ -{removed} +{added} @@").ok();
        for (tag, before, after) in hunk.iter().map(|step| step.as_tag_tuple()) {
            if tag == DiffTag::Equal {
                write_lines(&mut out, " ", &old[before]);
            } else {
                write_lines(&mut out, "-", &old[before]);
                write_lines(&mut out, "+", &new[after]);
            }
        }
    }
    out
}

/// How many bytes at the front and at the back are whole lines that both have, beyond the context.
fn shared_ends(old: &[u8], new: &[u8]) -> (usize, usize) {
    let front = old.iter().zip(new).take_while(|(old, new)| old == new).count();
    let back = old[front..].iter().rev().zip(new[front..].iter().rev()).take_while(|(old, new)| old == new).count();
    let front = memrchr_iter(b'\n', &old[..front]).nth(CONTEXT).map_or(0, |at| at + 1);
    let back = memchr_iter(b'\n', &old[old.len() - back..]).nth(CONTEXT).map_or(0, |at| back - at - 1);
    (front, back)
}

fn write_lines(out: &mut String, mark: &str, lines: &[&str]) {
    for line in lines {
        out.extend([mark, line, if line.ends_with('\n') { "" } else { "\n\\ No newline at end of file\n" }]);
    }
}
