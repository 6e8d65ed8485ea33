//! [`Walk`]: the entries beneath a directory, depth first and by name, less what ignore files exclude.
//!
//! It opens only what a listing has shown, and follows no link, so it meets no denial and no loop.

use std::time::Duration;
use std::vec;

use ignore::gitignore::{Gitignore, GitignoreBuilder};
use toolmoat_sdk::{Result, context, workspace};

use crate::disk::{self, DescriptorType, DirectoryEntry, Disk};
use crate::page::counted;
use crate::paths;

/// The named classes of git's patterns, which `ignore` lacks.
const CLASSES: [(&str, &str); 7] = [
    ("[:alnum:]", "a-zA-Z0-9"),
    ("[:alpha:]", "a-zA-Z"),
    ("[:digit:]", "0-9"),
    ("[:lower:]", "a-z"),
    ("[:upper:]", "A-Z"),
    ("[:xdigit:]", "0-9a-fA-F"),
    ("[:space:]", " \t"),
];
/// The most characters of a path that a note quotes.
const QUOTED: usize = 120;

/// A file, directory or link, by its path from the root.
pub struct Entry {
    pub path: String,
    pub kind: DescriptorType,
}

struct Level {
    path: String,
    entries: vec::IntoIter<DirectoryEntry>,
    /// The rules that this directory adds.
    rules: Option<Gitignore>,
    /// The rules of the directories above a repository do not reach into it.
    is_repository: bool,
}

pub struct Walk<'a> {
    disk: &'a Disk,
    /// The first `above` of these are the directories above the start, which are there for their rules alone.
    levels: Vec<Level>,
    above: usize,
    depth: usize,
    heed_ignores: bool,
    /// The directory that was yielded last, to be entered only if the walk goes on.
    pending: Option<String>,
    pub gaps: Gaps,
}

impl<'a> Walk<'a> {
    /// `start` is a path from the root. It is entered even if it is ignored itself.
    pub fn new(disk: &'a Disk, start: &str, depth: usize, heed_ignores: bool) -> Result<Self> {
        let mut walk =
            Self { disk, levels: Vec::new(), above: 0, depth, heed_ignores, pending: None, gaps: Gaps::new() };
        if heed_ignores && start != "." {
            for path in ["."].into_iter().chain(start.match_indices('/').map(|(at, _)| &start[..at])) {
                walk.above += usize::from(walk.enter(path).is_ok());
            }
        }
        walk.enter(start).map_err(|code| disk::failure("list", start, code))?;
        Ok(walk)
    }

    fn enter(&mut self, path: &str) -> Result<(), disk::ErrorCode> {
        let entries = self.disk.list(path)?;
        let rules = if self.heed_ignores { rules(self.disk, path, &entries) } else { None };
        let is_repository = kind_of(&entries, ".git").is_some();
        self.levels.push(Level { path: path.to_owned(), entries: entries.into_iter(), rules, is_repository });
        Ok(())
    }

    fn is_ignored(&self, entry: &Entry) -> bool {
        for level in self.levels.iter().rev() {
            if let Some(rules) = &level.rules {
                let verdict = rules.matched(beneath(&level.path, &entry.path), entry.kind == DescriptorType::Directory);
                if !verdict.is_none() {
                    return verdict.is_ignore();
                }
            }
            if level.is_repository {
                break;
            }
        }
        false
    }
}

impl Iterator for Walk<'_> {
    type Item = Entry;

    fn next(&mut self) -> Option<Entry> {
        if let Some(path) = self.pending.take() {
            if self.gaps.is_out_of_time(&path) {
                return None;
            }
            if self.enter(&path).is_err() {
                self.gaps.unreadable(&path);
            }
        }
        while self.levels.len() > self.above {
            let level = self.levels.last_mut()?;
            let Some(DirectoryEntry { name, type_: kind }) = level.entries.next() else {
                self.levels.pop();
                continue;
            };
            let entry = Entry { path: paths::join(&level.path, &name), kind };
            if self.heed_ignores && (name == ".git" || self.is_ignored(&entry)) {
                self.gaps.ignored = true;
                continue;
            }
            if kind == DescriptorType::Directory && self.levels.len() - self.above < self.depth {
                self.pending = Some(entry.path.clone());
            }
            return Some(entry);
        }
        None
    }
}

/// The part of `path` that follows `directory`.
pub fn beneath<'a>(directory: &str, path: &'a str) -> &'a str {
    if directory == "." { path } else { &path[directory.len() + 1..] }
}

fn kind_of(entries: &[DirectoryEntry], name: &str) -> Option<DescriptorType> {
    entries.binary_search_by(|entry| entry.name.as_str().cmp(name)).ok().map(|at| entries[at].type_)
}

/// The rules in a directory's ignore files, of which a later one overrides an earlier one. As in git, a line that is
/// no pattern is passed over.
fn rules(disk: &Disk, directory: &str, entries: &[DirectoryEntry]) -> Option<Gitignore> {
    let files = [".git/info/exclude", ".gitignore", ".ignore"].into_iter();
    let mut builder = None;
    for file in files.filter(|file| is_listed(disk, directory, entries, file)) {
        let builder = builder.get_or_insert_with(|| GitignoreBuilder::new(".")).allow_unclosed_class(false);
        for line in workspace::read_text(&paths::join(directory, file)).unwrap_or_default().lines() {
            builder.add_line(None, &as_git_reads(line)).ok();
        }
    }
    builder?.build().ok()
}

/// A line of an ignore file, spelt so that `ignore` gives it git's meaning. To git, braces are plain characters.
fn as_git_reads(line: &str) -> String {
    let line = CLASSES.iter().fold(line.to_owned(), |line, (name, ranges)| line.replace(name, ranges));
    let (mut out, mut is_escaped, mut in_class) = (String::new(), false, false);
    for character in line.chars() {
        match character {
            '{' | '}' if !is_escaped && !in_class => out.push('\\'),
            '[' | ']' if !is_escaped => in_class = character == '[',
            _ => {}
        }
        is_escaped = character == '\\' && !is_escaped;
        out.push(character);
    }
    out
}

/// Whether the listings from `directory` down show a regular file at `path`.
fn is_listed(disk: &Disk, directory: &str, entries: &[DirectoryEntry], path: &str) -> bool {
    let Some((name, rest)) = path.split_once('/') else {
        return kind_of(entries, path) == Some(DescriptorType::RegularFile);
    };
    kind_of(entries, name) == Some(DescriptorType::Directory) && {
        let inner = paths::join(directory, name);
        disk.list(&inner).is_ok_and(|entries| is_listed(disk, &inner, &entries, rest))
    }
}

/// What a search could not cover.
pub struct Gaps {
    /// The milliseconds left at which to stop, in order to reply in time.
    reserve: u128,
    stopped_at: Option<String>,
    unreadable: u64,
    first_unreadable: Option<String>,
    /// An ignore file excluded something.
    pub ignored: bool,
}

impl Gaps {
    pub fn new() -> Self {
        let reserve = context::time_left().as_millis() / 10;
        Self { reserve, stopped_at: None, unreadable: 0, first_unreadable: None, ignored: false }
    }

    pub fn is_out_of_time(&mut self, path: &str) -> bool {
        self.lacks_time_for(Duration::ZERO, path)
    }

    /// Whether the search must stop at `path`, because a step that may take `step` would leave no time to reply.
    pub fn lacks_time_for(&mut self, step: Duration, path: &str) -> bool {
        if self.stopped_at.is_none() && context::time_left().saturating_sub(step).as_millis() < self.reserve {
            self.stopped_at = Some(path.chars().take(QUOTED).collect());
        }
        self.stopped_at.is_some()
    }

    pub fn unreadable(&mut self, path: &str) {
        self.unreadable += 1;
        self.first_unreadable.get_or_insert_with(|| path.chars().take(QUOTED).collect());
    }

    /// What to say when nothing was found.
    pub fn nothing(&self, what: &str) -> String {
        let hint = if self.ignored { " Ignored files were left out; include_ignored=true covers them." } else { "" };
        format!("{what}{hint}")
    }

    pub fn note(&self) -> Option<String> {
        let late = self.stopped_at.iter().map(|path| format!("Time ran out at {path:?}: name a narrower `path`."));
        let count = counted(self.unreadable, "path");
        let unread = self.first_unreadable.iter().map(|path| format!("{count} could not be read, first {path:?}."));
        late.chain(unread).reduce(|late, unread| format!("{late} {unread}"))
    }
}
