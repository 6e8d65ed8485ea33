//! Lists a project's own files.

use std::path::{Path, PathBuf};

use ignore::{DirEntry, WalkBuilder};

use crate::Failure;

const MAX_FILES: usize = 20_000;

/// Each regular file beneath `dir`, relative to it and sorted, but for hidden ones, packages and the output of builds.
pub fn all(dir: &Path) -> Result<Vec<PathBuf>, Failure> {
    list(dir, false)
}

/// As [`all`], without what a `.gitignore` in or beneath `dir` names.
pub fn not_ignored(dir: &Path) -> Result<Vec<PathBuf>, Failure> {
    list(dir, true)
}

fn list(dir: &Path, obeys_gitignore: bool) -> Result<Vec<PathBuf>, Failure> {
    let mut walk = WalkBuilder::new(dir);
    walk.standard_filters(false).hidden(true).git_ignore(obeys_gitignore).require_git(false);
    let entries = walk.filter_entry(|entry| !is_generated(entry)).build().flatten();
    let files = entries.filter(|entry| entry.file_type().is_some_and(|kind| kind.is_file()));
    let relative = files.filter_map(|entry| Some(entry.path().strip_prefix(dir).ok()?.to_owned()));
    let mut paths = Vec::from_iter(relative.take(MAX_FILES + 1));
    if paths.len() > MAX_FILES {
        return Err(Failure::failed(format!("{dir:?} has more than {MAX_FILES} files; move the data out of it")));
    }
    paths.sort();
    Ok(paths)
}

fn is_generated(entry: &DirEntry) -> bool {
    let path = entry.path();
    if !entry.file_type().is_some_and(|kind| kind.is_dir()) {
        return path.extension().is_some_and(|it| it == "wasm");
    }
    // A virtual environment and cargo's `target` each mark themselves.
    ["node_modules", "__pycache__"].iter().any(|name| entry.file_name() == *name)
        || ["pyvenv.cfg", "CACHEDIR.TAG"].iter().any(|mark| path.join(mark).exists())
}
