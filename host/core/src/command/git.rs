//! What git needs in order to behave in a command as it does for the operator.

use std::ffi::OsString;
use std::path::Path;
use std::sync::Arc;

use toolmoat_confine::Plan;
use toolmoat_policy::command::Rule;
use toolmoat_policy::workspace::{Grant, PathGrant};

use crate::git::{Repository, UserSettings};
use crate::workspace::Workspace;

/// What a linked worktree writes in the git directory that it shares. Another worktree's `HEAD` and index are not here.
const SHARED: [&str; 9] =
    ["objects", "refs", "logs", "reftable", "rr-cache", "lfs", "packed-refs", "packed-refs.lock", "packed-refs.new"];

/// The workspace's repository, as it was when the table ran its first command.
#[derive(Default)]
pub(super) struct Git {
    settings: Option<UserSettings>,
    /// Set if the workspace is a linked worktree, with the directory that holds its repository's `.git`.
    linked: Option<(Repository, Option<Arc<Workspace>>)>,
    has_tracked_npmrc: bool,
}

/// The view through which a command writes to the repository of a linked worktree.
pub(super) struct Linked<'a> {
    pub(super) main: &'a Arc<Workspace>,
    pub(super) common_dir: &'a Path,
    pub(super) paths: Grant,
    pub(super) rule: Rule,
}

impl Git {
    pub(super) fn find(workspace: &Workspace) -> Self {
        let root = workspace.real_path();
        let Some(repository) = Repository::around(root) else { return Self::default() };
        let settings = Some(UserSettings::read(&repository, root));
        let is_linked =
            repository.top == root && repository.is_linked_worktree() && !repository.common_dir.starts_with(root);
        // The rules for git's directory go by its name.
        let main = repository.common_dir.parent().filter(|_| is_linked && repository.common_dir.ends_with(".git"));
        let main = main.and_then(|dir| workspace.elsewhere(dir).ok()).map(Arc::new);
        let has_tracked_npmrc = is_tracked_npmrc(workspace, Path::new(".npmrc"));
        Self { settings, linked: is_linked.then_some((repository, main)), has_tracked_npmrc }
    }

    /// Adds to the plan of a command that may start git, or a package manager that reads `.npmrc`.
    pub(super) fn add_to(&self, plan: &mut Plan, workspace: &Workspace, paths: &Grant, rule: &Rule) {
        plan.uses.extend(self.linked.iter().filter(|_| sees_git(paths, rule)).map(|(it, _)| it.common_dir.clone()));
        plan.brokers_hidden |= self.has_tracked_npmrc;
        let Some(settings) = self.settings.as_ref().filter(|_| !rule.unconfined) else { return };
        if !settings.config.is_empty() {
            plan.env_files.push(("GIT_CONFIG_GLOBAL".into(), settings.config.clone().into()));
        }
        if rule.env.iter().any(|(name, _)| name == "GIT_CONFIG_COUNT") {
            return;
        }
        // `git add -A` gives up at a file that it cannot read, unless that is ignored.
        let hidden = if rule.hidden_is_empty { workspace.rules().hide_as_gitignore() } else { String::new() };
        let files =
            [("core.excludesFile", hidden + &settings.ignore), ("core.attributesFile", settings.attributes.clone())];
        let files: Vec<_> = files.into_iter().filter(|(_, text)| !text.is_empty()).collect();
        plan.env.extend((!files.is_empty()).then(|| ("GIT_CONFIG_COUNT".into(), files.len().to_string().into())));
        for (number, (key, text)) in files.into_iter().enumerate() {
            plan.env.push((format!("GIT_CONFIG_KEY_{number}").into(), key.into()));
            plan.env_files.push((OsString::from(format!("GIT_CONFIG_VALUE_{number}")), text.into()));
        }
    }

    /// A rule that names `.git` may write there what it could in a repository of its own.
    pub(super) fn linked_worktree(&self, paths: &Grant, rule: &Rule) -> Option<Linked<'_>> {
        let (repository, Some(main)) = self.linked.as_ref().filter(|_| sees_git(paths, rule))? else { return None };
        let grant = |path: &Path| PathGrant { path: Path::new(".git").join(path), create: false };
        let own = repository.git_dir.strip_prefix(&repository.common_dir).ok()?;
        let write = SHARED.iter().map(Path::new).chain([own]).map(grant).filter(|_| writes_git(rule)).collect();
        let paths = Grant { read: vec![PathGrant { path: ".git".into(), create: false }], write: Vec::new() };
        Some(Linked { main, common_dir: &repository.common_dir, paths, rule: Rule { write, ..Rule::default() } })
    }
}

pub(super) fn writes_git(rule: &Rule) -> bool {
    rule.write.iter().any(|grant| grant.path == Path::new(".git"))
}

fn sees_git(paths: &Grant, rule: &Rule) -> bool {
    paths.read.iter().chain(&paths.write).chain(&rule.write).any(|grant| grant.covers(Path::new(".git")))
}

/// Whether `program` is git or one of its helpers.
pub(super) fn is_git(program: &Path) -> bool {
    program.file_name().and_then(|name| name.to_str()).is_some_and(|name| name == "git" || name.starts_with("git-"))
}

/// Whether git may know the file at `path` from the root of `workspace`.
pub(super) fn may_be_tracked(workspace: &Path, path: &Path) -> bool {
    let path = workspace.join(path);
    path.parent().and_then(Repository::around).is_some_and(|repository| repository.may_track(&path))
}

/// Whether `path` is a tracked `.npmrc` that only the built-in list hides.
pub(super) fn is_tracked_npmrc(workspace: &Workspace, path: &Path) -> bool {
    let rules = workspace.rules();
    path.ends_with(".npmrc")
        && rules.is_only_hidden_by_default(path)
        && path.parent().is_some_and(|dir| !rules.is_hidden(dir, true))
        && may_be_tracked(workspace.real_path(), path)
}

/// Whether every line is a comment without a setting in it, or sets something that is no credential.
pub(super) fn npmrc_is_harmless(text: &str) -> bool {
    text.lines().all(|line| {
        let line = line.to_lowercase();
        let Some((key, value)) = line.split_once('=') else { return !line.contains("://") };
        let is_variable = value
            .trim()
            .strip_prefix("${")
            .is_some_and(|rest| rest.strip_suffix('}').is_some_and(|name| !name.contains('}')));
        let names_secret =
            ["auth", "token", "password", "secret", "key", "cert", "otp"].iter().any(|word| key.contains(word));
        let is_switch = matches!(value.trim(), "true" | "false");
        let has_user = value.contains("://") && value.contains(['@', '?']);
        is_variable || is_switch || !(names_secret || has_user)
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_npmrc_is_harmless_unless_it_could_hold_a_credential() {
        for (text, harmless) in [
            ("engine-strict=true\n# why\n@a:registry=https://r.test/\n", true),
            ("always-auth=true\n//r.test/:_authToken=${NPM_TOKEN}", true),
            ("//r.test/:_authToken=abc", false),
            ("# //r.test/:_password = abc", false),
            ("_auth=${A}abc", false),
            ("_auth=${", false),
            ("registry=https://ann:abc@r.test/", false),
        ] {
            assert_eq!(npmrc_is_harmless(text), harmless, "{text}");
        }
    }
}
