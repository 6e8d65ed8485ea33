//! The two policies of a comparison.

use std::collections::HashSet;
use std::path::Path;

use crate::model::Policy;

/// The two policies that are being compared.
#[derive(Clone, Copy)]
pub(super) struct Pair<'a> {
    pub(super) old: &'a Policy,
    pub(super) new: &'a Policy,
    /// The way from the old root down to the new one.
    pub(super) shift: &'a Path,
}

/// Whether `path` is one of `granted`, or lies beneath one.
pub(super) fn is_beneath(path: &Path, granted: &HashSet<&Path>) -> bool {
    path.ancestors().any(|above| granted.contains(above))
}
