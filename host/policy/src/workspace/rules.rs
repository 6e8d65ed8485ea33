//! What is hidden and what is protected, whatever a tool is granted: [`Rules`].

use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use super::list::{List, names};
use super::pattern::{Pattern, fold};

/// Files that usually hold credentials. A policy's `hide` list comes after these, and may bring one back with `!`.
#[rustfmt::skip]
pub const BUILTIN_HIDE: &[&str] = &[
    ".env", ".env.*", "!.env.example", "!.env.sample", "!.env.template",
    "!.env.*.example", "!.env.*.sample", "!.env.*.template", ".dev.vars",
    ".env-*", ".env_*", ".env~", "!.env[-_]example", "!.env[-_]sample", "!.env[-_]template",
    "?*.env", "!*example.env", "!*sample.env", "!*template.env",
    ".dev.vars.*", "!.dev.vars.example", ".envrc.local", ".envrc.private", ".flaskenv", ".secrets",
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
    "/.bash_login", "/.bash_logout", "/.zlogin", "/.direnv", "/mise.toml", "/mise.local.toml", "/.mise.toml", "/.mise",
    "/.nvim.lua", "/.nvimrc", "/.exrc", "/.vimrc", "/.dir-locals.el", "/.helix", "/*.code-workspace",
    "/.gdbinit", "/.lldbinit", "/.pdbrc", "/.Rprofile", "/.cargo/config", "/.cargo/config.toml",
    "/lefthook*.y*ml", "/.lefthook*", "/.hg", "/.jj", "/.gitpod.yml", "/.github/hooks",
    "/.gitea/workflows", "/.forgejo/workflows", "/.buildkite", "/.travis.yml",
    // Git takes a directory that has a file `HEAD` for a repository, and obeys the `config` beside it.
    "HEAD", "!HEAD/", "!**/.git/**/HEAD",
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
    /// A change to what these match waits for a person.
    pub ask: Vec<Pattern>,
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

/// The `hide`, `protect` and `ask` lists of one workspace.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Rules {
    hide: List,
    protect: List,
    ask: List,
}

impl Rules {
    /// The built-in lists, then those of `settings`, and the paths of `host` that lie beneath `settings.root`.
    pub fn new(settings: &Settings, host: &HostPaths) -> Self {
        let list = |builtin: &'static [Pattern], own: &[Pattern], extra: &[PathBuf]| {
            let mut list = List::new(builtin, own.to_vec());
            for path in extra {
                let beneath_root = || path.strip_prefix(settings.root.as_ref()?).ok();
                if let Some(path) = if path.is_absolute() { beneath_root() } else { Some(path.as_path()) } {
                    list.always_match(path);
                }
            }
            list
        };
        Self {
            hide: list(&HIDE, &settings.hide, &host.hidden),
            protect: list(&PROTECT, &settings.protect, &host.protected),
            ask: list(&[], &settings.ask, &[]),
        }
    }

    /// Whether a change to the entry at `path` from the root waits for a person.
    pub fn asks(&self, path: &Path, is_dir: bool) -> bool {
        !self.ask.is_empty() && self.ask.holds(&fold(&path.to_string_lossy()), is_dir)
    }

    /// The paths that `ask` spells out. Where one is a symlink, [`Self::also_ask`] should be told its target.
    pub fn named_by_ask(&self) -> impl Iterator<Item = PathBuf> {
        self.ask.named_paths()
    }

    /// Makes a change at or beneath `path` from the root wait for a person.
    pub fn also_ask(&mut self, path: &Path) {
        self.ask.always_match(path);
    }

    /// Whether the entry at `path` from the root, or a directory above it, is hidden.
    pub fn is_hidden(&self, path: &Path, is_dir: bool) -> bool {
        self.hide.holds(&fold(&path.to_string_lossy()), is_dir)
    }

    /// Whether the entry is hidden by a built-in pattern, and by nothing that the policy or the host adds.
    pub fn is_only_hidden_by_default(&self, path: &Path) -> bool {
        self.is_hidden(path, false) && !self.hide.without_builtin().holds(&fold(&path.to_string_lossy()), false)
    }

    /// The `hide` list, as the lines of a `.gitignore` file in the root.
    pub fn hide_as_gitignore(&self) -> String {
        self.hide.patterns().map(|pattern| format!("{pattern}\n")).collect()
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
        [&self.hide, &self.protect, &self.ask].iter().any(|list| list.passes_through(&path))
    }
}
