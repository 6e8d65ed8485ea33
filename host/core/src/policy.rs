//! A policy that has been read from somewhere and held to its ceilings.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use toolmoat_lock::Digest;
use toolmoat_policy::{HostPaths, Origin, Policy as Rules};

use crate::ambient;
use crate::error::{Error, ErrorKind};

/// Far above the size that the parser accepts, so that its message is the one shown.
const MAX_FILE: u64 = 64 << 20;
/// How many ceilings may stand above one policy.
const MAX_CEILINGS: usize = 16;
/// How many widenings an error lists.
const SHOWN: usize = 10;

/// A policy, where it came from, and the ceilings that it was checked against.
#[derive(Clone)]
pub struct LoadedPolicy {
    /// The policy as it was parsed.
    pub rules: Arc<Rules>,
    file: Option<PathBuf>,
    digest: String,
    ceilings: Arc<[(PathBuf, Rules)]>,
}

impl LoadedPolicy {
    /// A policy that was made in code, for a throwaway workspace. No ceiling applies to it.
    pub fn without_ceiling(rules: Rules) -> Self {
        Self { rules: Arc::new(rules), file: None, digest: "rehearsal".to_owned(), ceilings: Arc::new([]) }
    }

    /// Reads a policy file.
    pub fn from_file(path: impl AsRef<Path>) -> Result<Self, Error> {
        let (rules, text) = parse_file(path.as_ref())?;
        Self::new(rules, &text, Some(absolute(path.as_ref())?))
    }

    /// Reads the text of a policy as if it were a file in `dir`.
    pub fn from_toml(text: &str, dir: impl AsRef<Path>) -> Result<Self, Error> {
        let dir = absolute(dir.as_ref())?;
        let text = text.trim_start_matches('\u{feff}');
        Self::new(parse(text, "the policy", &dir)?, text, None)
    }

    /// The default policy: the file tools, read-only, on `dir`. The home directory and those above it are refused.
    pub fn read_only(dir: impl AsRef<Path>) -> Result<Self, Error> {
        let real = ambient::real_path(&absolute(dir.as_ref())?);
        if ambient::holds_home(&real) {
            let message = format!(
                "{real:?} holds too much to be a workspace by default; start in a project's directory, or name a \
                 policy whose `[workspace] root` says so"
            );
            return Err(Error::new(ErrorKind::Workspace, message));
        }
        Self::from_toml(toolmoat_policy::DEFAULT, dir)
    }

    fn new(rules: Rules, text: &str, file: Option<PathBuf>) -> Result<Self, Error> {
        let mut ceilings = Vec::new();
        let imposed = ambient::variable("TOOLMOAT_CEILING").map(PathBuf::from);
        for first in [rules.ceiling.clone(), imposed] {
            let mut next = first;
            while let Some(path) = next {
                if ceilings.len() == MAX_CEILINGS {
                    let message = format!("more than {MAX_CEILINGS} ceilings lead to {path:?}; do they form a circle?");
                    return Err(Error::new(ErrorKind::Ceiling, message));
                }
                let (ceiling, _) = parse_file(&path)
                    .map_err(|error| Error::new(ErrorKind::Ceiling, format!("the ceiling does not load: {error}")))?;
                next = ceiling.ceiling.clone();
                ceilings.push((absolute(&path)?, ceiling));
            }
        }
        let digest = Digest::of(text.as_bytes()).to_string();
        let policy = Self { rules: Arc::new(rules), file, digest, ceilings: ceilings.into() };
        policy.check_ceilings(policy.root())?;
        Ok(policy)
    }

    /// The workspace as the policy spells it.
    pub fn root(&self) -> &Path {
        self.rules.root()
    }

    /// The file that it was read from.
    pub fn file(&self) -> Option<&Path> {
        self.file.as_deref()
    }

    /// The digest of its text.
    pub fn digest(&self) -> &str {
        &self.digest
    }

    /// Where its audit log is.
    pub fn audit_path(&self) -> Result<PathBuf, Error> {
        self.rules.audit.path.clone().map_or_else(default_audit_path, Ok)
    }

    /// Where its lock file is written: `toolmoat.lock` for `toolmoat.toml`, and `ci.lock` for `ci.toml`.
    pub fn lock_path(&self) -> PathBuf {
        let shared = || self.rules.dir.join(toolmoat_lock::FILE_NAME);
        self.file.as_ref().map_or_else(shared, |file| file.with_extension("lock"))
    }

    /// The host's own files under this policy and those in `more`, each as it was named and at each link on its way.
    ///
    /// The default places are among them, because other hosts of this user rely on those.
    pub fn host_paths(&self, more: &HostPaths) -> HostPaths {
        let named = HostPaths::of(&self.rules);
        let log = self.audit_path().ok();
        let archive = log.as_deref().map(toolmoat_audit::archive_dir);
        let hidden = [log, archive, ambient::cache_dir(), ambient::state_dir()].into_iter().flatten();
        let locks = [self.rules.dir.join(toolmoat_lock::FILE_NAME), self.lock_path()];
        let protected = self.ceilings.iter().map(|(path, _)| path.clone()).chain(self.file.clone()).chain(locks);
        HostPaths {
            hidden: with_aliases(hidden.chain(named.hidden).chain(more.hidden.iter().cloned())),
            protected: with_aliases(protected.chain(named.protected).chain(more.protected.iter().cloned())),
        }
    }

    /// Checks that this policy, with its workspace at `root`, grants nothing beyond any of its ceilings.
    pub fn check_ceilings(&self, root: &Path) -> Result<(), Error> {
        self.ceilings
            .iter()
            .try_for_each(|(path, ceiling)| check_within(ceiling, &format!("its ceiling {path:?}"), &self.rules, root))
    }
}

impl std::fmt::Debug for LoadedPolicy {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Policy").field("file", &self.file).field("digest", &self.digest).finish_non_exhaustive()
    }
}

fn with_aliases(paths: impl Iterator<Item = PathBuf>) -> Vec<PathBuf> {
    let all: BTreeSet<_> = paths.flat_map(|path| ambient::symlink_aliases(&path).into_iter().chain([path])).collect();
    all.into_iter().collect()
}

/// Where the audit log is kept when a policy does not say.
pub fn default_audit_path() -> Result<PathBuf, Error> {
    ambient::state_dir().map(|dir| dir.join("audit.jsonl")).ok_or_else(|| {
        let message = "there is no home directory for the audit log; set XDG_STATE_HOME, or `[audit] path`";
        Error::new(ErrorKind::Audit, message)
    })
}

/// Checks that `rules`, with its workspace at `root`, grants nothing beyond `ceiling`, which messages call `name`.
///
/// Roots are compared after links, so that a link cannot carry a workspace out from under its ceiling.
pub fn check_within(ceiling: &Rules, name: &str, rules: &Rules, root: &Path) -> Result<(), Error> {
    let mut rules = rules.clone();
    rules.workspace.root = Some(root.to_owned());
    let real = |rules: &Rules| rules.with_real_paths(ambient::real_path);
    let wider = toolmoat_policy::exceeds(&real(ceiling), &real(&rules));
    if wider.is_empty() {
        return Ok(());
    }
    let mut message = format!("the policy grants more than {name}:");
    for change in wider.iter().take(SHOWN) {
        _ = write!(message, "\n  {change}");
    }
    if wider.len() > SHOWN {
        _ = write!(message, "\n  and {} more", wider.len() - SHOWN);
    }
    Err(Error::new(ErrorKind::Ceiling, message + "\nnarrow the policy, or ask the owner of the wider one to allow it"))
}

/// The rules in a policy file, and its text. Its ceiling is left unchecked.
pub fn parse_file(path: &Path) -> Result<(Rules, String), Error> {
    let bytes = ambient::read(path, MAX_FILE).map_err(|error| {
        let message = format!("cannot read the policy {path:?}: {error}; check the path, or run `toolmoat init`");
        Error::new(ErrorKind::Policy, message)
    })?;
    let name = path.display().to_string();
    let text = toolmoat_policy::decode(&bytes, &name).map_err(|error| Error::new(ErrorKind::Policy, error))?;
    let file = absolute(path)?;
    Ok((parse(&text, &name, file.parent().unwrap_or(&file))?, text))
}

fn parse(text: &str, name: &str, dir: &Path) -> Result<Rules, Error> {
    let origin = Origin { name: name.to_owned(), dir: dir.to_owned(), home: ambient::home() };
    Rules::parse(text, &origin).map_err(|error| {
        // The message may quote a value, and so a credential that was pasted there by mistake.
        Error::new(ErrorKind::Policy, toolmoat_redact::Redactor::builtin().redact(error.to_string()).as_str())
    })
}

/// A path that the operator gave, from the current directory.
pub fn absolute(path: &Path) -> Result<PathBuf, Error> {
    ambient::absolute(path)
        .map_err(|error| Error::new(ErrorKind::Policy, format!("cannot resolve {path:?}: {error}; give a full path")))
}
