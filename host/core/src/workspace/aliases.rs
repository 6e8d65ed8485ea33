//! Extends a rule from a link to what the link stands for.
//!
//! Where `.git/hooks` is a link to `scripts/hooks`, git runs what is in `scripts/hooks`, and where `.env` is a link to
//! `config/dev`, the secrets are in `config/dev`. The view judges real paths, so it has to know those too.

use std::fs::File;
use std::path::{Path, PathBuf};

use rustix::fs::FileType;
use toolmoat_policy::HostPaths;
use toolmoat_policy::flow::FileLabels;
use toolmoat_policy::workspace::{Rules, Settings};

use super::beneath::{self, LIST, type_of_entry};
use crate::ambient;
use crate::git::Repository;

/// Where such links are looked for when a workspace is opened. A search of the whole tree would delay every start.
const PLACES: [&str; 3] = ["", ".git", ".git/hooks"];
/// Directories in the root that are looked at for a repository of their own.
const MAX_CHECKOUTS: usize = 256;
/// Entries looked at in each of those directories.
const MAX_ENTRIES: usize = 10_000;

/// The rules of the workspace at `settings.root`, which is the real path of `root`.
pub(super) fn rules(root: &File, settings: &Settings, host_paths: &HostPaths) -> Rules {
    let Some(real_root) = &settings.root else { return Rules::new(settings, host_paths) };
    let mut wider = host_paths.clone();
    // Under a root of `/`, the host's own environment and memory would be regular files.
    wider.hidden.push("/proc".into());
    // The user's git runs what its configuration names, such as `core.hooksPath`, wherever that is.
    let dirs = entries_in(root, Path::new(""), FileType::Directory).into_iter().take(MAX_CHECKOUTS);
    let repositories =
        Repository::around(real_root).into_iter().chain(dirs.filter_map(|dir| Repository::at(&real_root.join(dir))));
    let trusted =
        repositories.flat_map(|repository| repository.trusted_paths()).flat_map(|path| ambient::symlink_aliases(&path));
    let trusted: Vec<_> = trusted.filter_map(|path| Some(path.strip_prefix(real_root).ok()?.to_owned())).collect();
    // The built-in list has the root's own `.git`, in a way that a command's rule can unlock.
    wider.protected.extend(trusted.iter().filter(|path| !matches!(path.to_str(), Some("" | ".git"))).cloned());
    let rules = Rules::new(settings, &wider);

    let places = PLACES.iter().map(Path::new).chain(trusted.iter().map(PathBuf::as_path));
    for link in places.flat_map(|place| entries_in(root, place, FileType::Symlink)) {
        let list = match (rules.is_hidden(&link, true), rules.is_protected(&link, true)) {
            (true, _) => &mut wider.hidden,
            (_, true) => &mut wider.protected,
            _ => continue,
        };
        list.extend(ambient::symlink_aliases(&real_root.join(link)).into_iter().filter(|target| target != real_root));
    }
    let mut wider = Rules::new(settings, &wider);
    if !settings.ask.is_empty() {
        let links =
            entries_in(root, Path::new(""), FileType::Symlink).into_iter().filter(|link| rules.asks(link, true));
        for named in links.chain(rules.named_by_ask()) {
            targets(real_root, &named).iter().for_each(|target| wider.also_ask(target));
        }
    }
    wider
}

/// `labels`, extended to the targets of the labelled links in the root and of those that a pattern spells out.
pub(super) fn labels(root: &File, real_root: &Path, labels: FileLabels) -> FileLabels {
    let mut wider = labels.clone();
    for link in entries_in(root, Path::new(""), FileType::Symlink) {
        targets(real_root, &link).iter().for_each(|target| wider.alias(labels.of(&link, true), target));
    }
    for (named, label) in labels.named_paths() {
        targets(real_root, &named).iter().for_each(|target| wider.alias(label.into(), target));
    }
    wider
}

/// The other paths from the root by which `path` is reached, if there is a link on its way.
fn targets(real_root: &Path, path: &Path) -> Vec<PathBuf> {
    let aliases = ambient::symlink_aliases(&real_root.join(path));
    let inside = aliases.iter().filter_map(|alias| alias.strip_prefix(real_root).ok());
    inside.filter(|alias| *alias != path).map(Path::to_owned).collect()
}

fn entries_in(root: &File, place: &Path, wanted: FileType) -> Vec<PathBuf> {
    let Ok(mut dir) = beneath::open(root, place, LIST).and_then(rustix::fs::Dir::new) else { return Vec::new() };
    let mut found = Vec::new();
    for _ in 0..MAX_ENTRIES {
        let Some(Ok(entry)) = dir.read() else { break };
        if type_of_entry(&dir, &entry) == Ok(Some(wanted)) {
            let name = entry.file_name().to_str().ok().filter(|name| !matches!(*name, "." | ".."));
            found.extend(name.map(|name| place.join(name)));
        }
    }
    found
}
