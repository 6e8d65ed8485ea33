//! `grep`: the lines that match a regular expression.
//!
//! Every line that is shown, or that decides what is shown, comes from the redacted text. The raw bytes serve only to
//! pass over files that cannot match, and [`pattern`] sees to it that this changes no result.

mod lines;
mod pattern;
mod words;

use std::num::NonZeroU64;

use memchr::memrchr;
use schemars::JsonSchema;
use serde::Deserialize;
use toolmoat_sdk::workspace::{self, View};
use toolmoat_sdk::{Error, Output, Result, context};

use self::lines::Lines;
use self::pattern::Pattern;
use crate::disk::{DescriptorType, Disk, ErrorCode};
use crate::glob::Glob;
use crate::page::Page;
use crate::paths;
use crate::sniff::has_early_nul;
use crate::walk::{Gaps, Walk};

const DEFAULT_MATCHES: u64 = 500;
const MAX_CONTEXT: usize = 100;
/// How many raw bytes are read at a time. A file with a longer line is searched as text.
const BLOCK: u64 = 256 * 1024;
/// After how many files to report progress.
const PROGRESS_FILES: usize = 1024;

/// Searches the text of files for a regular expression, line by line, and gives `path:line:text` for each match in
/// order of path. Leaves out binary files, `.git` and what `.gitignore` excludes. If there are more matches than are
/// shown, a second block gives the `offset` to go on from.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Grep {
    /// A regular expression in the syntax of ripgrep, which has no look-around and no backreferences.
    pattern: String,
    /// The directory or file to search, relative to the workspace root or absolute. By default, the root.
    path: Option<String>,
    /// Searches only files that match this, such as `*.py` or `src/**/*.{ts,tsx}`. A leading `!` excludes them.
    glob: Option<String>,
    /// Takes upper and lower case for the same.
    #[serde(default)]
    ignore_case: bool,
    /// Takes `pattern` as plain text.
    #[serde(default)]
    literal: bool,
    /// How many lines to show before and after each match, as `path-line-text`. At most 100.
    #[serde(default)]
    context: usize,
    /// Gives only the path of each file that matches.
    #[serde(default)]
    files_only: bool,
    /// Also searches what `.gitignore` excludes.
    #[serde(default)]
    include_ignored: bool,
    /// The first match to show, counted from 1.
    offset: Option<u64>,
    /// The most matches to show. By default, 500.
    limit: Option<NonZeroU64>,
}

pub fn grep(args: Grep) -> Result<Output> {
    let view = workspace::open();
    let start = paths::locate(&view, &paths::meant(args.path.as_deref().unwrap_or_default()))?;
    if args.context > MAX_CONTEXT {
        return Err(Error::invalid(format!("`context` may be at most {MAX_CONTEXT}; read_file shows more")));
    }
    let (disk, glob) = (Disk::open()?, args.glob.as_deref().filter(|glob| !glob.is_empty()));
    let glob = glob.map(|glob| Glob::new(&disk, &start, glob, false)).transpose()?;
    let pattern = Pattern::new(&args.pattern, args.literal, args.ignore_case)?;
    let mut page = Page::new(args.offset, Some(args.limit.map_or(DEFAULT_MATCHES, NonZeroU64::get)));
    let search = Search { view, disk, pattern, args };
    if search.disk.stat(&start).is_ok_and(|stat| stat.type_ != DescriptorType::Directory) {
        let mut gaps = Gaps::new();
        let is_text = search.text(&start, &mut page, &mut gaps)?;
        return Ok(page.finish(if is_text { "No matches." } else { "That file is binary: not searched." }, gaps.note()));
    }
    let mut walk = Walk::new(&search.disk, &start, usize::MAX, !search.args.include_ignored)?;
    let (mut searched, mut link) = (0, None);
    while let Some(entry) = walk.next() {
        link = link.or_else(|| glob.as_ref()?.link_hint(&entry));
        if entry.kind != DescriptorType::RegularFile || glob.as_ref().is_some_and(|glob| !glob.admits(&start, &entry)) {
            continue;
        }
        let may_match = search.may_match(&entry.path, &mut walk.gaps).unwrap_or(true);
        if may_match && search.text(&entry.path, &mut page, &mut walk.gaps).is_err() {
            walk.gaps.unreadable(&entry.path);
        }
        if page.is_full() || walk.gaps.is_out_of_time(&entry.path) {
            break;
        }
        searched += 1;
        if searched % PROGRESS_FILES == 0 {
            context::progress(searched as f64, None, Some("files searched"));
        }
    }
    let none = if searched == 0 { "No matches: there was no file to search." } else { "No matches." };
    Ok(page.finish(&(walk.gaps.nothing(none) + &link.unwrap_or_default()), walk.gaps.note()))
}

struct Search {
    view: View,
    disk: Disk,
    pattern: Pattern,
    args: Grep,
}

impl Search {
    /// Whether the raw bytes of a file leave it open that its text matches.
    fn may_match(&self, path: &str, gaps: &mut Gaps) -> Result<bool, ErrorCode> {
        let Some(prefilter) = self.pattern.prefilter().filter(|_| !self.pattern.is_slow()) else { return Ok(true) };
        let file = self.disk.file(path)?;
        let mut offset = 0;
        loop {
            let (block, is_last) = file.read(BLOCK, offset)?;
            // UTF-16 and UTF-32 hold no ASCII as such. The host tells them from binary files.
            if offset == 0 && (matches!(block[..], [0xff, 0xfe, ..] | [0xfe, 0xff, ..]) || has_early_nul(&block)) {
                return Ok(true);
            }
            let end = if is_last { Some(block.len()) } else { memrchr(b'\n', &block).map(|at| at + 1) };
            let Some(end) = end else { return Ok(true) };
            if prefilter.admits(&block[..end]) {
                return Ok(true);
            }
            if is_last || gaps.is_out_of_time(path) {
                return Ok(false);
            }
            offset += end as u64;
        }
    }

    /// Searches the redacted text of a file. Returns whether the file is text.
    fn text(&self, path: &str, page: &mut Page, gaps: &mut Gaps) -> Result<bool> {
        let file = self.view.open_text(path)?;
        if file.encoding().is_none() {
            return Ok(false);
        }
        let name = paths::show(path);
        Lines::new(&self.pattern, &name, self.args.context, self.args.files_only).search(&file, page, gaps)?;
        Ok(true)
    }
}
