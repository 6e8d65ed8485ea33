//! What one command may see: absolute paths with a level each, of which the deepest applies.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Component, Path, PathBuf};

use super::scanner::{Marked, beneath};
use super::workspace::Workspace;
use crate::error::Error;
use crate::marks::Kind;
use crate::plan::{Access, Plan};

/// As many links as the kernel follows in one path.
const MAX_LINKS: usize = 40;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Level {
    Hidden,
    Read,
    /// The broker may change it. Its mount is writable, so that `access` says so, but Landlock refuses every change.
    Write,
}

/// The access to one path, and to everything beneath it that has no rule of its own.
#[derive(Debug, Clone, Copy)]
pub struct PathRule {
    pub level: Level,
    pub kind: Kind,
}

#[derive(Debug, Clone, Default)]
pub struct View {
    /// By paths that pass through no link. A directory comes just before what it holds.
    pub rules: BTreeMap<PathBuf, PathRule>,
    /// The links on the way to paths outside the workspace, and what each says.
    pub links: BTreeMap<PathBuf, PathBuf>,
}

impl View {
    pub fn level(&self, path: &Path) -> Level {
        self.nearest(path).map_or(Level::Hidden, |(_, rule)| rule.level)
    }

    /// The rule that decides for `path`.
    pub fn nearest<'a>(&self, path: &'a Path) -> Option<(&'a Path, PathRule)> {
        path.ancestors().find_map(|dir| Some((dir, *self.rules.get(dir)?)))
    }

    /// The deepest writable directory above `path`.
    pub fn writable_above<'a>(&self, path: &'a Path) -> Option<&'a Path> {
        path.ancestors().skip(1).find(|dir| self.rules.get(*dir).is_some_and(|rule| rule.level == Level::Write))
    }

    /// Whether anything visible is at `path` or beneath it.
    pub fn has_visible_beneath(&self, path: &Path) -> bool {
        beneath(&self.rules, path).any(|key| self.rules[key].level != Level::Hidden)
    }

    /// The real path and kind of what an absolute `path` names. The links on the way are remembered.
    pub fn follow(&mut self, path: &Path) -> Option<(PathBuf, Kind)> {
        let names = |path: &Path| -> Vec<OsString> { path.iter().rev().map(OsString::from).collect() };
        let (mut real, mut kind, mut left, mut links) = (PathBuf::new(), Kind::Dir, names(path), Vec::new());
        while let Some(name) = left.pop() {
            if name == ".." {
                real.pop();
            } else if name != "." {
                real.push(name);
                let found = real.symlink_metadata().ok()?;
                kind = if found.is_dir() { Kind::Dir } else { Kind::File };
                if found.is_symlink() {
                    let target = real.read_link().ok().filter(|_| links.len() < MAX_LINKS)?;
                    left.extend(names(&target));
                    links.push((real.clone(), target));
                    real.pop();
                    kind = Kind::Dir;
                }
            }
        }
        self.links.extend(links);
        Some((real, kind))
    }

    /// Makes a real path readable.
    pub fn show(&mut self, path: PathBuf, kind: Kind) {
        self.raise(path, PathRule { level: Level::Read, kind });
    }

    /// Makes a real path unreadable, until something beneath it is shown.
    pub fn hide(&mut self, path: PathBuf, kind: Kind) {
        for inside in Vec::from_iter(beneath(&self.rules, &path).cloned()) {
            self.rules.remove(&inside);
        }
        if path.parent().is_some_and(|dir| self.level(dir) != Level::Hidden) {
            self.rules.insert(path, PathRule { level: Level::Hidden, kind });
        }
    }

    /// Gives `path` and all beneath it at least this level.
    fn raise(&mut self, path: PathBuf, rule: PathRule) {
        if self.level(&path) < rule.level {
            self.rules.retain(|other, old| old.level > rule.level || !other.starts_with(&path));
            self.rules.insert(path, rule);
        }
    }

    /// Adds what lies outside the workspace, and returns the real paths of `programs`.
    pub fn add_outside(
        &mut self,
        workspace: &Workspace,
        plan: &Plan,
        programs: &[PathBuf],
    ) -> Result<Vec<PathBuf>, Error> {
        check_grantable(&workspace.path)?;
        for path in &plan.uses {
            let Some((real, kind)) = self.follow_outside(workspace, path)? else { continue };
            self.show(real, kind);
        }
        let mut executable = Vec::new();
        for path in programs {
            if let Some((real, Kind::File)) = self.follow_outside(workspace, path)? {
                self.show(real.clone(), Kind::File);
                executable.push(real);
            }
        }
        for path in &plan.private {
            // The host lists its files by their real paths too, so one that is out of view needs no following.
            if self.level(path) == Level::Hidden && !self.has_visible_beneath(path) {
                continue;
            }
            let Some((real, kind)) = Self::default().follow(path) else { continue };
            self.hide(real, kind);
        }
        // The workspace may lie inside one of those directories, as `/usr/share/nginx/html` does.
        self.hide(workspace.path.clone(), Kind::Dir);
        Ok(executable)
    }

    fn follow_outside(&mut self, workspace: &Workspace, path: &Path) -> Result<Option<(PathBuf, Kind)>, Error> {
        let unfit = |reason| Err(Error::Unfit { path: path.to_owned(), reason });
        if !path.is_absolute() {
            return unfit("it is not an absolute path");
        }
        let found = self.follow(path);
        // A link inside the workspace says whatever the last command made it say.
        if found.iter().map(|(real, _)| real).chain(self.links.keys()).any(|step| step.starts_with(&workspace.path)) {
            return unfit("it leads into the workspace, which only `read` and `write` open");
        }
        found.iter().try_for_each(|(real, _)| check_grantable(real))?;
        Ok(found)
    }

    /// Adds the grants, less what is hidden.
    pub fn add_workspace(&mut self, workspace: &Workspace, grants: &[(PathBuf, Access)], marked: &Marked) {
        for (path, access) in grants {
            let Some(path) = plain(path).filter(|path| !path.ancestors().any(|dir| marked.contains_key(dir))) else {
                continue;
            };
            let Ok(kind @ (Kind::Dir | Kind::File)) = workspace.kind_of(&path) else { continue };
            let level = if *access == Access::Read { Level::Read } else { Level::Write };
            self.raise(workspace.absolute(&path), PathRule { level, kind });
        }
        for (path, entry) in marked.iter() {
            self.hide(workspace.absolute(path), entry.kind);
        }
    }
}

/// `path` as plain names from the root, if it is one.
pub fn plain(path: &Path) -> Option<PathBuf> {
    let names = path.components().filter(|part| *part != Component::CurDir);
    names.map(|part| matches!(part, Component::Normal(_)).then_some(part)).collect()
}

fn check_grantable(path: &Path) -> Result<(), Error> {
    let is_device = path.starts_with("/dev") && !path.starts_with("/dev/shm");
    if path.parent().is_none() || path.starts_with("/proc") || is_device {
        return Err(Error::Unfit { path: path.to_owned(), reason: "it would open the host's processes or devices" });
    }
    Ok(())
}
