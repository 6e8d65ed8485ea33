//! What is hidden and what is protected, whatever a tool is granted: [`Rules`].

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::pattern::{Pattern, fold};

/// Files that usually hold credentials. A policy's `hide` list comes after these, and may bring one back with `!`.
#[rustfmt::skip]
pub const BUILTIN_HIDE: &[&str] = &[
    ".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template",
    "!.env.*.example", "!.env.*.sample", "!.env.*.template", ".dev.vars",
    "*.pem", "!**/certifi/cacert.pem",
    "*.key", "*.p8", "*.p12", "*.pfx", "*.ppk", "*.jks", "*.keystore", "*.kdbx", "*.keytab",
    "id_rsa", "id_dsa", "id_ecdsa", "id_ecdsa_sk", "id_ed25519", "id_ed25519_sk",
    ".ssh", ".aws", ".azure", ".gnupg", ".kube", ".password-store",
    ".netrc", "_netrc", ".npmrc", ".pypirc", ".git-credentials", ".pgpass", ".my.cnf", ".htpasswd",
    ".vault-token", ".s3cfg", ".boto", ".dockercfg", ".terraformrc", "credentials.tfrc.json",
    "*.tfstate", "*.tfstate.backup",
    "**/.docker/config.json", "**/.config/gcloud", "**/.config/gh/hosts.yml", "**/.gem/credentials",
    "**/.cargo/credentials", "**/.cargo/credentials.toml", "**/.claude/.credentials.json", "**/.codex/auth.json",
];

/// Files that other programs run or obey later. A policy's `protect` list comes after these.
#[rustfmt::skip]
pub const BUILTIN_PROTECT: &[&str] = &[
    ".git", "/.gitmodules", "/.husky", "/.githooks", "/.pre-commit-config.yaml",
    "/.mcp.json", "/.envrc", "/.vscode", "/.idea", "/.zed", "/.devcontainer", "/.devcontainer.json",
    "/.github/workflows", "/.github/actions", "/.gitlab-ci.yml", "/.circleci",
    "/.claude", "/.codex", "/.cursor", "/.gemini", "/.windsurf", "/.continue", "/.roo", "/.kiro", "/.amazonq",
    "/.opencode", "/opencode.json", "/.aider.conf.yml",
    "/.bashrc", "/.bash_profile", "/.profile", "/.zshrc", "/.zshenv", "/.zprofile", "/.gitconfig",
];

/// Protected at any depth. No `!` brings these back.
const POLICY_FILES: [&str; 2] = ["toolmoat.toml", "toolmoat.lock"];

pub(crate) static HIDE: LazyLock<Vec<Pattern>> = LazyLock::new(|| builtin(BUILTIN_HIDE));
pub(crate) static PROTECT: LazyLock<Vec<Pattern>> = LazyLock::new(|| builtin(BUILTIN_PROTECT));

fn builtin(texts: &[&str]) -> Vec<Pattern> {
    texts.iter().map(|text| Pattern::new(text).expect("the built-in patterns are valid")).collect()
}

/// The `[workspace]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// The root, if the file names one.
    pub root: Option<PathBuf>,
    /// Applied after [`BUILTIN_HIDE`].
    pub hide: Vec<Pattern>,
    /// Applied after [`BUILTIN_PROTECT`].
    pub protect: Vec<Pattern>,
}

/// The host's own files and directories, which no `!` pattern brings back.
///
/// Each is a path from the workspace root, or an absolute path, which counts if it lies beneath the root.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct HostPaths {
    /// What no tool may read: secret files, the audit log and the cache.
    pub hidden: Vec<PathBuf>,
    /// What no tool may change: the policy, its ceilings and lock file, and the components and keys that it names.
    pub protected: Vec<PathBuf>,
}

/// The `hide` and `protect` lists of one workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rules {
    hide: List,
    protect: List,
}

#[derive(Clone, Debug, PartialEq, Eq)]
struct List {
    builtin: &'static [Pattern],
    own: Vec<Pattern>,
    /// Folded paths from the root, which no `!` brings back.
    fixed: Vec<PathBuf>,
}

impl Rules {
    /// The built-in lists, then those of `settings`, and the paths of `host` that lie beneath `settings.root`.
    pub fn new(settings: &Settings, host: &HostPaths) -> Self {
        let inside = |path: &PathBuf| {
            let path = if path.is_absolute() { path.strip_prefix(settings.root.as_ref()?).ok()? } else { path };
            Some(PathBuf::from(&*fold(&path.to_string_lossy())))
        };
        let list = |builtin: &'static [Pattern], own: &[Pattern], extra: &[PathBuf]| List {
            builtin,
            own: own.to_vec(),
            fixed: extra.iter().filter_map(inside).collect(),
        };
        Self {
            hide: list(&HIDE, &settings.hide, &host.hidden),
            protect: list(&PROTECT, &settings.protect, &host.protected),
        }
    }

    /// Whether the entry at `path` from the root, or a directory above it, is hidden.
    pub fn is_hidden(&self, path: &Path, is_dir: bool) -> bool {
        self.hide.holds(&fold(&path.to_string_lossy()), is_dir)
    }

    /// Whether the entry at `path` from the root, or a directory above it, is protected.
    pub fn is_protected(&self, path: &Path, is_dir: bool) -> bool {
        let path = path.to_string_lossy();
        let path = fold(&path);
        names(&path).any(|name| POLICY_FILES.contains(&name)) || self.protect.holds(&path, is_dir)
    }

    /// The depth of the one directory or file on `path` that a `protect` pattern matches, if nothing else protects it.
    pub(crate) fn only_protected_at(&self, path: &Path, is_dir: bool) -> Option<usize> {
        let path = path.to_string_lossy();
        let path = fold(&path);
        let names: Vec<_> = names(&path).collect();
        let is_fixed = names.iter().any(|name| POLICY_FILES.contains(name)) || self.protect.is_fixed(&path);
        let mut depths = self.protect.held_depths(&names, is_dir);
        depths.next().filter(|_| !is_fixed && depths.next().is_none())
    }

    /// Whether a rule names something by way of `path`, as `/.github/workflows` does by way of `.github`.
    pub fn leads_to_guarded(&self, path: &Path) -> bool {
        let path = path.to_string_lossy();
        let path = fold(&path);
        self.hide.passes_through(&path) || self.protect.passes_through(&path)
    }
}

impl List {
    fn passes_through(&self, folded: &str) -> bool {
        let names: Vec<_> = names(folded).collect();
        self.fixed.iter().any(|fixed| fixed.starts_with(folded))
            || self.builtin.iter().chain(&self.own).any(|pattern| !pattern.negated && pattern.passes_through(&names))
    }

    /// As in git, the last pattern that matches an entry decides, and nothing comes back from a directory that is held.
    fn holds(&self, folded: &str, is_dir: bool) -> bool {
        let names: Vec<_> = names(folded).collect();
        self.is_fixed(folded) || self.held_depths(&names, is_dir).next().is_some()
    }

    fn is_fixed(&self, folded: &str) -> bool {
        self.fixed.iter().any(|fixed| Path::new(folded).starts_with(fixed))
    }

    /// The lengths of the beginnings of `names` that a pattern holds.
    fn held_depths(&self, names: &[&str], is_dir: bool) -> impl Iterator<Item = usize> {
        (1..=names.len()).filter(move |&depth| {
            let mut patterns = self.builtin.iter().chain(&self.own).rev();
            let last = patterns.find(|pattern| pattern.matches(&names[..depth], is_dir || depth < names.len()));
            last.is_some_and(|pattern| !pattern.negated)
        })
    }
}

fn names(path: &str) -> impl Iterator<Item = &str> {
    path.split(std::path::is_separator).filter(|name| !matches!(*name, "" | "."))
}
