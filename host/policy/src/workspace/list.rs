//! A list of gitignore patterns. Its methods take paths from the root that have been folded.

use std::path::{Path, PathBuf};

use super::pattern::{Pattern, fold};

#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct List {
    builtin: &'static [Pattern],
    own: Vec<Pattern>,
    /// Folded paths from the root, which no `!` brings back.
    fixed: Vec<PathBuf>,
}

impl List {
    /// `builtin`, and then `own`.
    pub(crate) fn new(builtin: &'static [Pattern], own: Vec<Pattern>) -> Self {
        Self { builtin, own, fixed: Vec::new() }
    }

    /// Matches `path` from the root and all beneath it, whatever the patterns say.
    pub(crate) fn always_match(&mut self, path: &Path) {
        self.fixed.push(PathBuf::from(&*fold(&path.to_string_lossy())));
    }

    pub(crate) fn without_builtin(&self) -> Self {
        Self { builtin: &[], ..self.clone() }
    }

    pub(crate) fn patterns(&self) -> impl Iterator<Item = &Pattern> {
        self.builtin.iter().chain(&self.own)
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.builtin.is_empty() && self.own.is_empty() && self.fixed.is_empty()
    }

    /// The paths with which the policy's own patterns start.
    pub(crate) fn named_paths(&self) -> impl Iterator<Item = PathBuf> {
        self.own.iter().filter(|pattern| !pattern.negated).filter_map(Pattern::literal_start)
    }

    /// Whether a pattern matches the directory `folded` by spelling out its name.
    pub(crate) fn spells_out(&self, folded: &str) -> bool {
        let names: Vec<_> = names(folded).collect();
        self.own.iter().any(|pattern| !pattern.negated && pattern.ends_literally() && pattern.matches(&names, true))
    }

    /// Whether the list may hold `folded` or anything beneath it. A `!` pattern that applies beneath is not counted.
    pub(crate) fn reaches_into(&self, folded: &str) -> bool {
        let names: Vec<_> = names(folded).collect();
        self.holds(folded, true)
            || self.fixed.iter().any(|fixed| fixed.starts_with(folded))
            || self.builtin.iter().chain(&self.own).any(|pattern| !pattern.negated && pattern.may_match_beneath(&names))
    }

    /// Whether a pattern names something by way of `folded`.
    pub(crate) fn passes_through(&self, folded: &str) -> bool {
        let names: Vec<_> = names(folded).collect();
        self.fixed.iter().any(|fixed| fixed.starts_with(folded))
            || self.builtin.iter().chain(&self.own).any(|pattern| !pattern.negated && pattern.passes_through(&names))
    }

    /// As in git, the last pattern that matches an entry decides, and nothing comes back from a directory that is held.
    pub(crate) fn holds(&self, folded: &str, is_dir: bool) -> bool {
        let names: Vec<_> = names(folded).collect();
        self.is_fixed(folded) || self.held_depths(&names, is_dir).next().is_some()
    }

    pub(crate) fn is_fixed(&self, folded: &str) -> bool {
        self.fixed.iter().any(|fixed| Path::new(folded).starts_with(fixed))
    }

    /// The lengths of the beginnings of `names` that a pattern holds.
    pub(crate) fn held_depths(&self, names: &[&str], is_dir: bool) -> impl Iterator<Item = usize> {
        (1..=names.len()).filter(move |&depth| {
            let mut patterns = self.builtin.iter().chain(&self.own).rev();
            let last = patterns.find(|pattern| pattern.matches(&names[..depth], is_dir || depth < names.len()));
            last.is_some_and(|pattern| !pattern.negated)
        })
    }
}

pub(crate) fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split(std::path::is_separator).filter(|name| !matches!(*name, "" | "."))
}
