//! The marker that stands in for a credential, `[REDACTED:kind]`.

use std::ops::Range;

use crate::shapes;

/// How every marker starts.
pub const MARKER_START: &str = "[REDACTED:";
/// No marker is longer than this.
pub(crate) const MAX_MARKER: usize = 48;
/// The kind of a match of a policy's own pattern.
pub(crate) const PATTERN_KIND: &str = "pattern";
/// The kind of a declared secret.
pub(crate) const SECRET_KIND: &str = "secret";

/// Text passes the redactor more than once, and a pattern such as `[A-Z]{8}` must not take its markers apart.
pub(crate) fn is_inside_marker(bytes: &[u8], found: &Range<usize>) -> bool {
    let earliest = found.start.saturating_sub(MAX_MARKER);
    let Some(open) = memchr::memrchr(b'[', &bytes[earliest..found.start]) else { return false };
    let so_far = &bytes[earliest + open..found.end];
    shapes::kinds().chain([PATTERN_KIND, SECRET_KIND]).any(|kind| {
        let marker = MARKER_START.bytes().chain(kind.bytes()).chain(*b"]");
        marker.take(so_far.len()).eq(so_far.iter().copied())
    })
}
