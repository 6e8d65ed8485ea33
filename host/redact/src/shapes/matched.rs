//! [`Match`]: what every matcher returns.

use std::ops::Range;

/// What a matcher found in its window, and of which kind.
pub(super) type Match = (Range<usize>, &'static str);
