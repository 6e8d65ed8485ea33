//! `list_directory` and `search_files`: paths from the root, one on each line, in pages.

use std::num::NonZeroU64;

use schemars::JsonSchema;
use serde::Deserialize;
use toolmoat_sdk::{Error, Output, Result, workspace};

use crate::disk::{DescriptorType, Disk};
use crate::glob::Glob;
use crate::page::Page;
use crate::walk::{Entry, Walk};
use crate::{info, paths};

/// Lists a directory in order of name: one path on each line, relative to the workspace root. A directory ends in `/`.
/// If there is more than is shown, a second block gives the `offset` to go on from.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct ListDirectory {
    /// The directory, relative to the workspace root or absolute. By default, the root.
    path: Option<String>,
    /// How many levels to list. By default, 1. A deeper tree leaves out `.git` and what `.gitignore` excludes.
    depth: Option<NonZeroU64>,
    /// Adds each file's size in bytes and time of last change, after tabs.
    #[serde(default)]
    details: bool,
    /// The first entry to show, counted from 1.
    offset: Option<u64>,
    /// The most entries to show. By default, as many as fit.
    limit: Option<NonZeroU64>,
}

pub fn list_directory(args: ListDirectory) -> Result<Output> {
    let (disk, start) = directory(args.path.as_deref())?;
    let depth = args.depth.map_or(1, |depth| depth.get().try_into().unwrap_or(usize::MAX));
    let mut walk = Walk::new(&disk, &start, depth, depth > 1)?;
    let mut page = Page::new(args.offset, args.limit.map(NonZeroU64::get));
    fill(&mut page, &mut walk, args.details.then_some(&disk));
    let none =
        if walk.gaps.ignored { "Everything here is ignored; depth=1 shows it." } else { "The directory is empty." };
    Ok(page.finish(none, walk.gaps.note()))
}

/// Finds files and directories by a glob, such as `*.rs`, `*config*` or `src/**/*.{ts,tsx}`. Gives one path on each line,
/// relative to the workspace root, in order of name. Leaves out `.git` and what `.gitignore` excludes. To search
/// the text of files, use grep.
#[derive(Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct SearchFiles {
    /// Without `/` it matches a whole name at any depth; with `/`, a path beneath `path`. `**` spans directories.
    pattern: String,
    /// The directory to search, relative to the workspace root or absolute. By default, the root.
    path: Option<String>,
    /// Takes upper and lower case for the same.
    #[serde(default)]
    ignore_case: bool,
    /// Also searches what `.gitignore` excludes.
    #[serde(default)]
    include_ignored: bool,
    /// The first result to show, counted from 1.
    offset: Option<u64>,
    /// The most results to show. By default, as many as fit.
    limit: Option<NonZeroU64>,
}

pub fn search_files(args: SearchFiles) -> Result<Output> {
    let (disk, start) = directory(args.path.as_deref())?;
    let glob = Glob::new(&disk, &start, &args.pattern, args.ignore_case)?;
    let mut walk = Walk::new(&disk, &start, usize::MAX, !args.include_ignored)?;
    let mut page = Page::new(args.offset, args.limit.map(NonZeroU64::get));
    let mut link = None;
    let entries = walk.by_ref().inspect(|entry| link = link.take().or_else(|| glob.link_hint(entry)));
    fill(&mut page, &mut entries.filter(|entry| glob.admits(&start, entry)), None);
    let is_plain = !args.pattern.contains(['*', '?', '[', '{']);
    let none = if is_plain { "No matches. For a part of a name, put * on both sides." } else { "No matches." };
    Ok(page.finish(&(walk.gaps.nothing(none) + &link.unwrap_or_default()), walk.gaps.note()))
}

fn directory(typed: Option<&str>) -> Result<(Disk, String)> {
    let path = paths::locate(&workspace::open(), &paths::meant(typed.unwrap_or_default()))?;
    let disk = Disk::open()?;
    if disk.stat(&path).is_ok_and(|stat| stat.type_ != DescriptorType::Directory) {
        return Err(Error::invalid(format!("{path:?} is not a directory; read_file reads a file")));
    }
    Ok((disk, path))
}

/// `details` is where to look up sizes and times, if they are wanted.
fn fill(page: &mut Page, entries: &mut dyn Iterator<Item = Entry>, details: Option<&Disk>) {
    for Entry { mut path, kind } in entries {
        page.offer(|text| {
            if kind == DescriptorType::Directory {
                path.push('/');
            }
            text.push_str(&paths::show(&path));
            if let Some(Ok(stat)) = details.filter(|_| kind == DescriptorType::RegularFile).map(|disk| disk.stat(&path))
            {
                text.extend(["\t", &stat.size.to_string(), "\t", &info::modified(&stat).unwrap_or_default()]);
            }
            text.push('\n');
        });
        if page.is_full() {
            break;
        }
    }
}
