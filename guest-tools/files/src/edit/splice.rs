//! Carries a replacement in the shown text over to the file's bytes, without losing or uncovering a credential.

use std::ops::Range;

use toolmoat_sdk::{Error, Result};

use super::shown::{Secret, Shown};

/// A range of the shown text, and what takes its place. It holds no credential that is to stay.
type Change<'a> = (Range<usize>, &'a str);

/// The file with `new` in place of `old`, which stands at each of `starts` in the shown text.
pub fn replace(file: &Shown, starts: &[usize], old: &str, new: &str) -> Result<Shown> {
    let (bytes, decoded, codec) = (file.bytes(), file.decoded(), file.codec);
    let mut out = Vec::with_capacity(bytes.len() + new.len());
    // How far the old bytes and the old decoded text are dealt with, and how long the new decoded text is so far.
    let (mut raw, mut done, mut length) = (codec.mark, 0, 0);
    let (mut secrets, mut kept) = (file.secrets.iter().peekable(), Vec::new());
    out.extend_from_slice(&bytes[..raw]);
    let mut keep = |range: Range<usize>, length: usize| {
        while let Some(Secret { decoded, .. }) = secrets.next_if(|secret| secret.decoded.end <= range.end) {
            if let Some(offset) = decoded.start.checked_sub(range.start) {
                kept.push(length + offset..length + offset + decoded.len());
            }
        }
    };
    for start in starts {
        for (shown, text) in changes(file, *start..start + old.len(), new)? {
            let range = file.to_decoded(shown.start)..file.to_decoded(shown.end);
            let text = if text.contains('\n') { &text.replace('\n', file.line_end(range.start)) } else { text };
            let unchanged = codec.width(&bytes[raw..], &decoded[done..range.start])?;
            out.extend_from_slice(&bytes[raw..raw + unchanged]);
            out.extend_from_slice(&codec.encode(text)?);
            keep(done..range.start, length);
            raw += unchanged + codec.width(&bytes[raw + unchanged..], &decoded[range.clone()])?;
            (done, length) = (range.end, length + range.start - done + text.len());
        }
    }
    out.extend_from_slice(&bytes[raw..]);
    keep(done..decoded.len(), length);
    let changed = Shown::new(codec, out);
    if kept.iter().all(|range| is_covered(&changed.secrets, range)) {
        return Ok(changed);
    }
    Err(Error::failed(
        "a credential would no longer be recognised as one; leave the text that touches its marker alone",
    ))
}

fn is_covered(secrets: &[Secret], range: &Range<usize>) -> bool {
    let before = secrets.partition_point(|secret| secret.decoded.start <= range.start);
    secrets[..before].last().is_some_and(|secret| range.end <= secret.decoded.end)
}

/// Splits the replacement of `range` by `new` at the credentials whose markers `new` still has.
fn changes<'a>(file: &Shown, range: Range<usize>, new: &'a str) -> Result<Vec<Change<'a>>> {
    let text = file.text();
    let first = file.secrets.partition_point(|secret| secret.shown.end <= range.start);
    let touched: Vec<_> = file.secrets[first..].iter().take_while(|secret| secret.shown.start < range.end).collect();
    // The part of a marker that the range holds. One for a block of lines ends in line feeds.
    let part = |secret: &Secret| secret.shown.start.max(range.start)..secret.shown.end.min(range.end);
    let (mut changes, mut at, mut rest) = (Vec::new(), range.start, new);
    for secret in &touched {
        let (place, is_whole) = (part(secret), part(secret) == secret.shown);
        let marker = &text[place.clone()];
        let name = marker.trim_end_matches('\n');
        if is_whole && !new.contains(name) {
            continue;
        }
        let halves = match (place.start > secret.shown.start, place.end < secret.shown.end) {
            (true, true) => (rest == marker).then_some(("", "")),
            (true, false) => rest.strip_prefix(marker).map(|after| ("", after)),
            (false, true) => rest.strip_suffix(marker).map(|before| (before, "")),
            (false, false) => rest.split_once(marker),
        };
        let (before, after) = halves.ok_or_else(|| unclear(name))?;
        // Markers look alike, so only the line that each stands in tells which credential it is.
        let alike = text[range.clone()].matches(name).count();
        let is_in_place =
            || line_start(&text[range.start..place.start]) == line_start(&new[..new.len() - rest.len() + before.len()]);
        if is_whole && (alike != new.matches(name).count() || (alike > 1 && !is_in_place())) {
            return Err(unclear(name));
        }
        changes.extend(narrow(text, at..place.start, before));
        (at, rest) = (place.end, after);
    }
    changes.extend(narrow(text, at..range.end, rest));
    Ok(changes)
}

/// What stands on the last line of `text`, but for its indentation.
fn line_start(text: &str) -> &str {
    text.rsplit('\n').next().unwrap_or_default().trim_start()
}

fn unclear(marker: &str) -> Error {
    let advice =
        "keep it once and as it is, or remove all of it with any blank lines that follow; use one edit for each";
    Error::invalid(format!("{marker:?} stands for a credential, and the edit would split, copy or move it: {advice}"))
}

/// The change without what its two sides share at either end, so that those bytes stay as they are.
fn narrow<'a>(text: &str, range: Range<usize>, new: &'a str) -> Option<Change<'a>> {
    let old = &text[range.clone()];
    // A credential that is being removed must go whole.
    if old.contains("[REDACTED:") {
        return Some((range, new));
    }
    let front = shared(old.chars(), new.chars());
    let back = shared(old[front..].chars().rev(), new[front..].chars().rev());
    (old != new).then(|| (range.start + front..range.end - back, &new[front..new.len() - back]))
}

fn shared(old: impl Iterator<Item = char>, new: impl Iterator<Item = char>) -> usize {
    old.zip(new).take_while(|(old, new)| old == new).map(|(old, _)| old.len_utf8()).sum()
}
