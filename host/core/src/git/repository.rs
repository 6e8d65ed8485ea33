//! [`Repository`]: where a working tree's git directory is, and which files outside it git would run.

use std::path::{Path, PathBuf};

use super::config::{self, Config, path_from};
use crate::ambient;

/// Bytes in an index that is searched for a name.
const MAX_INDEX: u64 = 64 << 20;
/// Submodules whose configuration is read.
const MAX_SUBMODULES: usize = 64;

/// The hooks that git runs in a working tree.
#[rustfmt::skip]
const HOOKS: &[&str] = &[
    "applypatch-msg", "pre-applypatch", "post-applypatch", "pre-commit", "pre-merge-commit", "prepare-commit-msg",
    "commit-msg", "post-commit", "pre-rebase", "post-checkout", "post-merge", "pre-push", "pre-auto-gc", "post-rewrite",
    "reference-transaction", "post-index-change", "sendemail-validate",
];
/// The last parts of the keys whose values git runs.
#[rustfmt::skip]
const PROGRAMS: &[&str] = &[
    "fsmonitor", "sshcommand", "askpass", "editor", "pager", "external", "command", "cmd", "textconv", "driver",
    "clean", "smudge", "process", "helper", "program",
];

/// One working tree of a repository. Every path is absolute.
#[derive(Debug, Clone)]
pub struct Repository {
    /// The root of the working tree.
    pub top: PathBuf,
    /// The real path of its own git directory.
    pub git_dir: PathBuf,
    /// The real path of the directory with the objects, which differs for a linked worktree.
    pub common_dir: PathBuf,
}

impl Repository {
    /// The one that holds the real path `dir`.
    pub fn around(dir: &Path) -> Option<Self> {
        dir.ancestors().find_map(Self::at)
    }

    /// The one whose working tree starts at `top`.
    pub fn at(top: &Path) -> Option<Self> {
        let entry = Some(top.join(".git")).filter(|entry| ambient::is_entry(entry))?;
        let named = |text: &str, from: &Path| ambient::real_path(&from.join(text.trim()));
        let link = config::read_text(&entry);
        let git_dir = named(link.as_deref().map_or(Some(".git"), |text| text.strip_prefix("gitdir:"))?, top);
        let common = config::read_text(&git_dir.join("commondir"));
        let common_dir = common.map_or_else(|| git_dir.clone(), |text| named(&text, &git_dir));
        Some(Self { top: top.to_owned(), git_dir, common_dir })
    }

    /// Whether this is a linked worktree that its repository knows. A `.git` file alone could name anyone's repository.
    pub fn is_linked_worktree(&self) -> bool {
        let back = config::read_text(&self.git_dir.join("gitdir"));
        self.git_dir.parent() == Some(&self.common_dir.join("worktrees"))
            && back.is_some_and(|text| ambient::real_path(&self.git_dir.join(text.trim())) == self.top.join(".git"))
    }

    /// Whether the index may list the file at the absolute `path`. In doubt, it may.
    pub fn may_track(&self, path: &Path) -> bool {
        let (Ok(name), file) = (path.strip_prefix(&self.top), self.git_dir.join("index")) else { return false };
        let Some(index) = config::read(&file, MAX_INDEX) else { return ambient::is_entry(&file) };
        // A split index has a `link` extension, and keeps most of its names in another file.
        if memchr::memmem::find(&index, b"link").is_some() && ambient::has_name_starting(&self.git_dir, "sharedindex.")
        {
            return true;
        }
        // Versions 2 and 3 spell each name out, after two or four bytes of flags that start with its length.
        let name = name.as_os_str().as_encoded_bytes();
        let has_length = |end: Option<usize>| {
            let flags = end.and_then(|end| index[..end].last_chunk());
            flags.is_some_and(|flags| usize::from(u16::from_be_bytes(*flags) & 0xfff) == name.len().min(0xfff))
        };
        let is_entry = |at: usize| {
            index.get(at + name.len()) == Some(&0) && (has_length(Some(at)) || has_length(at.checked_sub(2)))
        };
        !matches!(index.get(4..8), Some([0, 0, 0, 2 | 3])) || memchr::memmem::find_iter(&index, name).any(is_entry)
    }

    /// Adds this working tree's own files to `config`.
    pub(super) fn add_config(&self, config: &mut Config) {
        config.add(&self.common_dir.join("config"), &|_| true);
        config.add(&self.git_dir.join("config.worktree"), &|_| true);
    }

    /// What the user's git would run or obey for this tree and its submodules: the directory of hooks, the files of its
    /// configuration, and the scripts that those name.
    pub fn trusted_paths(&self) -> Vec<PathBuf> {
        let (user, mut paths, mut pending) = (Config::of_user(&|_| true), Vec::new(), vec![self.clone()]);
        for _ in 0..=MAX_SUBMODULES {
            let Some(tree) = pending.pop() else { break };
            let mut own = Config::default();
            tree.add_config(&mut own);
            paths.extend(own.settings.iter().chain(&user.settings).flat_map(|it| tree.named_by(&it.key, &it.value)));
            paths.extend(own.files);
            paths.extend(Some(tree.top.join(".git")).filter(|entry| config::read_text(entry).is_some()));
            // A git directory may lie in the working tree under any name.
            paths.extend(
                [tree.git_dir, tree.common_dir].into_iter().filter(|dir| dir.iter().all(|name| name != ".git")),
            );

            let mut modules = Config::default();
            modules.add(&tree.top.join(".gitmodules"), &|_| false);
            let places = modules.settings.iter().filter(|setting| setting.key.ends_with(".path")).take(MAX_SUBMODULES);
            pending.extend(places.filter_map(|setting| Self::at(&tree.top.join(&setting.value))));
        }
        paths.extend(user.files);
        paths
    }

    fn named_by(&self, key: &str, value: &str) -> Vec<PathBuf> {
        if key == "core.hookspath" {
            let dir = path_from(&self.top, value);
            let is_top = ambient::real_path(&dir) == self.top;
            return if is_top { HOOKS.iter().map(|hook| dir.join(hook)).collect() } else { vec![dir] };
        }
        let runs = key.rsplit('.').next().is_some_and(|name| PROGRAMS.contains(&name));
        let is_shell_alias = key.starts_with("alias.") && value.starts_with('!');
        if !runs && !is_shell_alias {
            return Vec::new();
        }
        // The program, or the script that an interpreter is given.
        let words = value.trim_start_matches('!').split_whitespace().map(|word| word.trim_matches(['"', '\'']));
        let mut words = words.filter(|word| !word.starts_with('-')).map(|word| (word, path_from(&self.top, word)));
        let program = words.next().filter(|(word, _)| word.contains('/'));
        let is_file = |path: &Path| ambient::file_size(path).is_some();
        program.or_else(|| words.next().filter(|(_, path)| is_file(path))).map(|(_, path)| path).into_iter().collect()
    }
}
