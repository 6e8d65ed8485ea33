//! Finds the project around the current directory: its root, and the directories that hold its manifests.

use std::path::{Path, PathBuf};

use toolmoat_core::ambient::holds_home;
use toolmoat_policy::MAX_BYTES;

use crate::input;
use crate::policy::survey::git;

/// A directory with one of these is where a toolchain is run.
#[rustfmt::skip]
const MANIFESTS: &[&str] = &[
    "Cargo.toml", "package.json", "pyproject.toml", "setup.py", "requirements.txt", "go.mod", "Makefile", "CMakeLists.txt",
];
/// Directories whose name says that they hold what an agent is asked to edit.
const SOURCES: &[&str] = &[
    "src", "lib", "app", "crates", "packages", "test", "tests", "spec", "benches", "examples", "doc", "docs",
    "include", "cmd", "internal", "pkg",
];
/// Other people's code, and build output.
const NOT_OURS: &[&str] = &["node_modules", "vendor", "target", "dist", "build"];
/// The most directories beneath the root in which manifests are looked for.
const MAX_DIRS: usize = 2000;

pub(super) struct Project {
    pub(super) root: PathBuf,
    /// The package that `init` was run in: the root, or a directory beneath it.
    pub(super) package: PathBuf,
}

impl Project {
    /// The root is the top of the repository that tracks `dir`. Outside a repository, it is the nearest directory with
    /// a manifest for which `dir` holds sources. A directory that holds the home directory is never taken.
    pub(super) fn around(dir: &Path) -> Self {
        let mut above = dir.ancestors().take_while(|dir| !holds_home(dir));
        let top = above.clone().find(|dir| dir.join(".git").exists());
        let top = top.filter(|top| *top == dir || git(dir, &["ls-files"]).is_some_and(|files| !files.is_empty()));
        let is_ours = |package: &Path| match top {
            Some(top) => package.starts_with(top),
            None => dir
                .strip_prefix(package)
                .is_ok_and(|rest| rest.iter().take(1).all(|name| SOURCES.iter().any(|it| name == *it))),
        };
        let package = above.find(|dir| has_manifest(dir)).filter(|package| is_ours(package)).or(top).unwrap_or(dir);
        Self { root: top.unwrap_or(package).to_owned(), package: package.to_owned() }
    }

    /// The package, and each directory above it up to the root.
    pub(super) fn own_dirs(&self) -> Vec<PathBuf> {
        self.package.ancestors().take_while(|dir| dir.starts_with(&self.root)).map(Path::to_owned).collect()
    }

    /// Those, and the other packages within two levels of the root.
    pub(super) fn all_dirs(&self) -> Vec<PathBuf> {
        let beneath = subdirs(&self.root).flat_map(|dir| [dir.clone()].into_iter().chain(subdirs(&dir)));
        let mut others: Vec<_> = beneath.take(MAX_DIRS).filter(|dir| has_manifest(dir)).collect();
        others.sort();
        [self.own_dirs(), others].concat()
    }

    /// The package's directories of sources, from the root.
    pub(super) fn source_dirs(&self) -> Vec<String> {
        let is_source = |dir: &PathBuf| {
            SOURCES.iter().any(|name| dir.ends_with(name))
                || ["__init__.py", "Cargo.toml", "package.json"].iter().any(|name| dir.join(name).is_file())
                || subdirs(dir).any(|inner| inner.join("Cargo.toml").is_file())
        };
        let mut found: Vec<_> = subdirs(&self.package).filter(is_source).filter_map(|dir| self.spell(&dir)).collect();
        found.sort();
        found
    }

    /// `path` from the root, if `read` and `write` can name it.
    pub(super) fn spell(&self, path: &Path) -> Option<String> {
        let text = path.strip_prefix(&self.root).ok()?.to_str()?;
        (!text.contains(|c: char| c.is_control() || "*\\$".contains(c))).then(|| text.to_owned())
    }
}

fn has_manifest(dir: &Path) -> bool {
    MANIFESTS.iter().any(|name| dir.join(name).is_file())
}

/// The directories in `dir` that may hold the project's own code.
fn subdirs(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let is_ours = |name: &str| name.starts_with(char::is_alphanumeric) && !NOT_OURS.contains(&name);
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    let dirs = entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
    dirs.filter(move |entry| entry.file_name().to_str().is_some_and(is_ours)).map(|entry| entry.path())
}

/// The start of a regular file as text, or nothing.
pub(super) fn read(file: &Path) -> String {
    toolmoat_text::decode(&input::start_of(file, MAX_BYTES as u64)).text.into_owned()
}
