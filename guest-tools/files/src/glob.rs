//! [`Glob`]: a glob as the searches take it, and the reason why one can match nothing.

use globset::{GlobBuilder, GlobMatcher};
use toolmoat_sdk::{Error, Result, workspace};

use crate::disk::{DescriptorType, Disk};
use crate::paths;
use crate::walk::{Entry, beneath};

/// The most bytes in a glob.
const MAX_GLOB: usize = 1024;

/// One without `/` is for a name at any depth, and a leading `!` turns it round.
pub struct Glob {
    /// The glob, and if it has brackets the same with those as plain characters, as in `app/[slug]/*.tsx`.
    matchers: Vec<GlobMatcher>,
    pattern: String,
    names_only: bool,
    directories_only: bool,
    negated: bool,
}

impl Glob {
    /// `start` is where the search begins.
    pub fn new(disk: &Disk, start: &str, typed: &str, ignore_case: bool) -> Result<Self> {
        if typed.len() > MAX_GLOB {
            return Err(Error::invalid(format!("a glob may have at most {MAX_GLOB} bytes")));
        }
        let pattern = typed.strip_prefix('!').unwrap_or(typed);
        let (negated, directories_only) = (pattern.len() < typed.len(), pattern.ends_with('/'));
        let pattern = pattern.trim_end_matches('/');
        let names_only = !pattern.contains('/');
        let pattern = from_root(disk, start, pattern)?;
        let pattern = pattern.trim_start_matches("./").trim_start_matches('/').to_owned();
        if pattern.split('/').any(|name| name == "..") {
            return Err(Error::invalid("a glob cannot hold `..`; name the directory as `path`"));
        }
        // The matcher panics on a glob that nests deeper than its regex may.
        if pattern.matches('{').count() > 32 {
            return Err(Error::invalid("a glob may have at most 32 pairs of braces"));
        }
        let compile = |pattern: &str| {
            let mut builder = GlobBuilder::new(pattern);
            builder.literal_separator(true).empty_alternates(true).case_insensitive(ignore_case).backslash_escape(true);
            builder.build().map(|glob| glob.compile_matcher())
        };
        let is_literal = pattern.contains('[') && pattern.contains(']') && !pattern.contains('\\');
        let literal = is_literal.then(|| compile(&pattern.replace('[', "\\[").replace(']', "\\]")).ok()).flatten();
        let matchers = match compile(&pattern) {
            Err(error) if literal.is_none() => {
                return Err(Error::invalid(format!("{typed:?} is not a glob: {}", error.kind())));
            }
            compiled => compiled.into_iter().chain(literal).collect(),
        };
        Ok(Self { matchers, pattern, names_only, directories_only, negated })
    }

    /// A glob with `/` may be spelled from `start`, where the search began, or from the root.
    pub fn admits(&self, start: &str, entry: &Entry) -> bool {
        let is_match = |path: &str| self.matchers.iter().any(|matcher| matcher.is_match(path));
        let matches = if self.names_only {
            is_match(paths::split(&entry.path).1)
        } else {
            is_match(beneath(start, &entry.path)) || (start != "." && is_match(&entry.path))
        };
        (matches && (!self.directories_only || entry.kind == DescriptorType::Directory)) != self.negated
    }

    /// What to add when nothing was found, if the glob names `entry` as a directory and that is a link.
    pub fn link_hint(&self, entry: &Entry) -> Option<String> {
        let is_named = || paths::split(&self.pattern).0.split('/').any(|name| name == paths::split(&entry.path).1);
        (entry.kind == DescriptorType::SymbolicLink && is_named())
            .then(|| format!(" {:?} is a link, which a search does not follow; name it as `path`.", entry.path))
    }
}

/// A leading `/` stands for the root if the first name is there. Otherwise the glob starts with an absolute path.
fn from_root(disk: &Disk, start: &str, pattern: &str) -> Result<String> {
    let fixed = &pattern[..pattern.find(['*', '?', '[', '{']).unwrap_or(pattern.len())];
    let Some((directory, _)) = fixed.rsplit_once('/').filter(|(directory, _)| directory.starts_with('/')) else {
        return Ok(pattern.to_owned());
    };
    let first = directory.split('/').nth(1).unwrap_or_default();
    let has_first = |place| disk.list(place).is_ok_and(|entries| entries.iter().any(|entry| entry.name == first));
    if has_first(".") || has_first(start) {
        return Ok(pattern.to_owned());
    }
    let real = paths::locate(&workspace::open(), directory)?;
    Ok(format!("{}{}", globset::escape(&real), &pattern[directory.len()..]))
}
