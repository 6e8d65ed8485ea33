//! Warnings about the workspace, and what can be read and written in it.

use std::path::{Path, PathBuf};

use super::warning::{Facts, Warnings};
use crate::denial::{quote, some_of};
use crate::known;
use crate::model::Policy;
use crate::testing::Judge;
use crate::workspace::{Access, BUILTIN_PROTECT, HostPaths, Pattern, Rules, show};

pub(super) fn check(policy: &Policy, facts: &Facts<'_>, warnings: &mut Warnings) {
    let judge = Judge::new(policy, &HostPaths::of(policy));
    let (rules, root) = (judge.rules(), policy.root());
    let holds_home = root.parent().is_none() || facts.home.as_ref().is_some_and(|home| home.starts_with(root));
    if holds_home && policy.places(Access::Read).next().is_some() {
        let message = format!("the workspace {root:?} holds the home directory, with every project and login in it");
        warnings.add("home", "workspace.root", message, "set `root` to one project's directory");
    }
    programs(policy, rules, facts, warnings);
    credentials(policy, rules, facts, warnings);
    for name in BUILTIN_PROTECT.iter().filter(|it| !it.starts_with('!')).map(|pattern| pattern.trim_matches('/')) {
        // The built-in list itself brings some names back as directories, and protects them only as files.
        let is_dir = !BUILTIN_PROTECT.contains(&format!("!{name}/").as_str());
        if is_writable(policy, rules, Path::new(name)) && (is_dir || !rules.is_protected(Path::new(name), false)) {
            let message = format!("{} can be changed, and other programs obey it outside the sandbox", quote(name));
            warnings.add("unprotected", "workspace.protect", message, "remove the `!` pattern that brings it back");
        }
    }
    idle_negations("workspace.hide", &policy.workspace.hide, |path| rules.is_hidden(path, true), warnings);
    idle_negations("workspace.ask", &policy.workspace.ask, |path| rules.asks(path, true), warnings);
    idle_negations("workspace.protect", &policy.workspace.protect, |path| rules.is_protected(path, true), warnings);
}

fn is_writable(policy: &Policy, rules: &Rules, dir: &Path) -> bool {
    policy.places(Access::Write).any(|place| place.covers(dir))
        && !rules.is_protected(dir, true)
        && !rules.is_hidden(dir, true)
}

fn programs(policy: &Policy, rules: &Rules, facts: &Facts<'_>, warnings: &mut Warnings) {
    let found = facts.program_dirs.iter().filter_map(|dir| dir.strip_prefix(policy.root()).ok());
    let named = policy.places(Access::Write).map(|place| place.path.as_path());
    let named = named.filter(|path| *path == Path::new("bin") || path.ends_with(".bin"));
    for dir in found.chain(named).filter(|dir| is_writable(policy, rules, dir)) {
        let message = format!(
            "{} holds programs that are run outside the sandbox, and a tool can replace them",
            quote(&show(dir))
        );
        let fix = if dir.as_os_str().is_empty() {
            "take the workspace off PATH".to_owned()
        } else {
            format!("add {} to `protect` under [workspace], or narrow `write`", quote(&Pattern::exactly(dir)))
        };
        warnings.add("writable-programs", "workspace.protect", message, fix);
    }
}

fn credentials(policy: &Policy, rules: &Rules, facts: &Facts<'_>, warnings: &mut Warnings) {
    let readable = |file: &&PathBuf| policy.places(Access::Read).any(|place| place.covers(file));
    for file in facts.credential_files.iter().filter(readable).filter(|file| !rules.is_hidden(file, false)) {
        let message = format!("{} seems to hold credentials, and is not hidden", quote(&show(file)));
        let fix = format!("add {} to `hide` under [workspace]", quote(&Pattern::exactly(file)));
        warnings.add("credential-file", "workspace.hide", message, fix);
    }
    let tracked: Vec<_> = facts.tracked.iter().filter(|file| rules.is_hidden(file, false)).collect();
    for entry in policy.tools.iter().filter(|_| !tracked.is_empty()) {
        let mut rules = entry.command_rules();
        let git = rules.clone().find(|rule| known::program(&rule.words) == "git");
        if let Some(rule) = git.or_else(|| rules.find(|rule| rule.subprocesses)) {
            let files = some_of(tracked.iter().map(|file| quote(&show(file))));
            let message = format!(
                "git tracks the hidden {files}, or once did, and `{rule}` can read the history, where nothing is hidden"
            );
            let fix = "run `git rm --cached` on each and replace its credentials, or do not grant git";
            warnings.add("tracked-by-git", format!("tools.{}.commands", entry.name), message, fix);
        }
    }
}

/// Warns of a `!` pattern inside a directory that is matched as a whole. As in git, it brings nothing back.
fn idle_negations(key: &str, patterns: &[Pattern], is_held: impl Fn(&Path) -> bool, warnings: &mut Warnings) {
    for pattern in patterns {
        let parent = pattern.as_str().strip_prefix('!').and_then(|text| text.trim_matches('/').rsplit_once('/'));
        if let Some((parent, _)) =
            parent.filter(|(parent, _)| !parent.contains(['*', '?', '[']) && is_held(Path::new(parent)))
        {
            let message =
                format!("{} does nothing, since the whole of {} is matched", quote(pattern.as_str()), quote(parent));
            warnings.add(
                "no-effect",
                key,
                message,
                format!("match {} in place of the directory", quote(&format!("{parent}/*"))),
            );
        }
    }
}
