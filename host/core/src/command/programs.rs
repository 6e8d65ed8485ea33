//! The files that a tool's rules name, found once when the policy loads.

use std::collections::BTreeMap;
use std::ffi::OsString;
use std::path::{Path, PathBuf};

use toolmoat_policy::command::Rule;

use crate::ambient::programs::{SYSTEM_PATH, find, is_in_system_dir, is_installed, search_path};

pub(super) struct Programs {
    /// By the first word of a rule.
    found: BTreeMap<String, Result<PathBuf, Missing>>,
    search: Vec<PathBuf>,
    /// Second copies by which those programs start themselves.
    helpers: Vec<PathBuf>,
}

/// Why a rule has no program.
#[derive(Clone, Copy)]
pub(super) enum Missing {
    NotInstalled,
    InWorkspace,
}

impl Missing {
    pub(super) fn explain(self, name: &str) -> String {
        match self {
            Self::NotInstalled => format!(
                "{name:?} was not installed outside the workspace, on the host's PATH, when the policy was loaded"
            ),
            Self::InWorkspace => format!(
                "{name:?} would be taken from the workspace, where a tool may have written it; the policy has to say \
                 so by starting it through `env` or its interpreter, with `subprocesses = true`"
            ),
        }
    }
}

impl Programs {
    pub(super) fn find<'a>(rules: impl Iterator<Item = &'a Rule>, workspace: &Path) -> Self {
        let mut search = search_path();
        search.retain(|dir| !dir.starts_with(workspace));
        let mut found = BTreeMap::new();
        for name in rules.map(|rule| &rule.words[0]) {
            found.entry(name.clone()).or_insert_with(|| locate(name, &search, workspace));
        }
        let helpers = found.values().flatten().flat_map(|program| helper_binaries(program));
        let helpers = helpers.filter(|helper| is_installed(helper, workspace)).collect();
        Self { found, search, helpers }
    }

    pub(super) fn of(&self, rule: &Rule) -> Result<&Path, Missing> {
        self.found.get(&rule.words[0]).map_or(Err(Missing::NotInstalled), |found| found.as_deref().map_err(|why| *why))
    }

    /// What a command without `subprocesses` may start.
    pub(super) fn startable(&self) -> Vec<PathBuf> {
        self.all().chain(&self.helpers).cloned().collect()
    }

    fn all(&self) -> impl Iterator<Item = &PathBuf> {
        self.found.values().flatten()
    }

    /// The `PATH` of a command: the host's entries that it can see, and then the homes of the tool's own programs.
    pub(super) fn path_for(&self, rule: &Rule) -> OsString {
        let visible = |dir: &&PathBuf| is_in_system_dir(dir) || rule.uses.iter().any(|used| dir.starts_with(used));
        let mut dirs: Vec<&Path> = Vec::new();
        let own = self.all().filter_map(|program| program.parent());
        for dir in self.search.iter().filter(visible).map(PathBuf::as_path).chain(own) {
            if !dirs.contains(&dir) && !dir.as_os_str().as_encoded_bytes().contains(&b':') {
                dirs.push(dir);
            }
        }
        std::env::join_paths(dirs).unwrap_or_else(|_| SYSTEM_PATH.join(":").into())
    }
}

/// Whether the system has a program of this name.
pub(super) fn is_system_program(name: &str, workspace: &Path) -> bool {
    !name.contains('/') && SYSTEM_PATH.iter().any(|dir| is_installed(&Path::new(dir).join(name), workspace))
}

/// Git runs itself for each submodule, by way of a copy among its helpers.
fn helper_binaries(program: &Path) -> Vec<PathBuf> {
    let real = program.ends_with("git").then(|| crate::ambient::real_path(program));
    let Some(prefix) = real.as_deref().and_then(|real| real.ancestors().nth(2)) else { return Vec::new() };
    ["lib/git-core/git", "libexec/git-core/git"].map(|helper| prefix.join(helper)).into()
}

fn locate(name: &str, search: &[PathBuf], workspace: &Path) -> Result<PathBuf, Missing> {
    let path = Path::new(name);
    if !name.contains('/') {
        find(name, search, workspace).ok_or(Missing::NotInstalled)
    } else if path.is_relative() || crate::ambient::real_path(path).starts_with(workspace) {
        Err(Missing::InWorkspace)
    } else {
        is_installed(path, workspace).then(|| path.to_owned()).ok_or(Missing::NotInstalled)
    }
}
