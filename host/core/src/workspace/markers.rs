//! Notices a write that would put a redaction marker where a credential was.
//!
//! A model that copies what it read back into a file would otherwise destroy the real key without anyone noticing.

use std::collections::{HashMap, HashSet};

use memchr::memmem;
use toolmoat_redact::Redactor;
use toolmoat_text::decode;

/// The largest file that is watched when a tool writes it through `wasi:filesystem`.
pub(super) const MAX_WATCHED: u64 = 4 << 20;
/// The bytes that the start of a marker takes up, in UTF-32.
pub(super) const REACH: u64 = 4 * MARKER.len() as u64;
/// Credentials that seem to be gone and are searched for one by one. With more, some are taken to be lost.
const MAX_SOUGHT: usize = 64;

/// Any kind, or none: a model may well misquote it.
const MARKER: &[u8] = b"[REDACTED";

pub(super) const LOSES_SECRET: &str = "holds a real credential, which would be lost because the new \
    contents have a [REDACTED] marker in its place; change only the lines around it, and leave that one as it is";

/// Whether `bytes` may hold a marker. They can be any stretch of a file, which cannot be decoded by itself, so this
/// passes over the NULs that UTF-16 and UTF-32 put between ASCII letters.
pub(super) fn has_marker(bytes: &[u8]) -> bool {
    memchr::memchr_iter(MARKER[0], bytes)
        .any(|at| bytes[at..].iter().take(REACH as usize).filter(|byte| **byte != 0).take(MARKER.len()).eq(MARKER))
}

pub(super) fn has_secret(redactor: &Redactor, contents: &[u8]) -> bool {
    !redactor.find(decode(contents).text.as_bytes()).is_empty()
}

/// Whether `new` both gains a marker and drops a credential. Either alone is an ordinary edit.
pub(super) fn loses_secret(redactor: &Redactor, old: &[u8], new: &[u8]) -> bool {
    let (old, new) = (decode(old).text, decode(new).text);
    let (old, new) = (old.as_bytes(), new.as_bytes());
    gains_marker(old, new) && drops_secret(redactor, old, new)
}

fn gains_marker(old: &[u8], new: &[u8]) -> bool {
    let count = |text| memmem::find_iter(text, MARKER).count();
    if count(new) > count(old) {
        return true;
    }
    let known: HashSet<&[u8]> = marked_lines(old).map(<[u8]>::trim_ascii).collect();
    // The last line may be cut short, because more is yet to be written.
    let is_begun = |line: &[u8]| !line.ends_with(b"\n") && known.iter().any(|old| old.starts_with(line.trim_ascii()));
    marked_lines(new).any(|line| !known.contains(line.trim_ascii()) && !is_begun(line))
}

fn marked_lines(text: &[u8]) -> impl Iterator<Item = &[u8]> {
    let marker = memmem::Finder::new(MARKER);
    text.split_inclusive(|&byte| byte == b'\n').filter(move |line| marker.find(line).is_some())
}

fn drops_secret(redactor: &Redactor, old: &[u8], new: &[u8]) -> bool {
    let (before, after) = (secrets(redactor, old), secrets(redactor, new));
    let gone: Vec<_> = before.iter().filter(|(secret, count)| after.get(*secret).unwrap_or(&0) < count).collect();
    // One that is known only by the words around it may still be there, with other words around it.
    gone.len() > MAX_SOUGHT || gone.iter().any(|(secret, count)| memmem::find_iter(new, secret).count() < **count)
}

fn secrets<'a>(redactor: &Redactor, text: &'a [u8]) -> HashMap<&'a [u8], usize> {
    let mut counts = HashMap::new();
    for secret in redactor.find(text).into_iter().filter_map(|found| text.get(found.range)) {
        *counts.entry(secret).or_default() += 1;
    }
    counts
}
