//! Puts what was found into the policy for one job: [`Draft`].

use std::path::Path;

use toolmoat_core::ambient::programs::{is_in_system_dir, search_path};
use toolmoat_policy::workspace::{HostPaths, Pattern, Rules, Settings};

use super::installation::Installations;
use super::project::Project;
use super::registries;
use super::rule::Rule;
use super::text::{self, Workspace};
use super::toolchains::{self, Toolchain};
use crate::policy::survey::Survey;

/// The most files that are hidden or brought back by name, to keep the policy short. `policy check` lists any others.
const MAX_NAMED: usize = 50;
/// Directories whose keys and certificates are samples.
const FIXTURES: &[&str] = &["test", "tests", "__tests__", "spec", "fixtures", "testdata", "examples"];
/// Directories that a support agent's articles may be in.
const ARTICLES: &[&str] = &["articles", "docs", "faq", "help", "kb"];

/// What an agent is for.
#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
pub(super) enum Job {
    /// Change, build, test and commit the whole project, with a confined shell and its registries
    Coding,
    /// Read the project and its history, and change nothing
    Review,
    /// Read the articles and one customer's files, and draft a reply to one ticket
    Support,
    /// Read any public page, and keep notes
    Research,
}

pub(super) struct Draft {
    /// The policy, from its `version` line on.
    pub(super) text: String,
    /// The toolchains that it has commands for.
    pub(super) found: Vec<&'static str>,
    /// What could not be set up.
    pub(super) gaps: Vec<String>,
}

impl Draft {
    /// `root` is the project's root as the policy spells it.
    pub(super) fn new(job: Option<Job>, project: &Project, root: String) -> Self {
        let rules = Rules::new(&Settings::default(), &HostPaths::default());
        let mut survey = Survey::of(&project.root, &rules);
        let hide = survey.credential_files.iter().take(MAX_NAMED).map(|file| Pattern::exactly(file)).collect();
        let mut workspace = Workspace { root, hide, protect: Vec::new() };
        let mut found = match job {
            None => toolchains::detect(project, &project.own_dirs()),
            Some(Job::Coding) => toolchains::detect(project, &project.all_dirs()),
            Some(Job::Review) => Vec::from_iter(toolchains::git_toolchain(&project.root)),
            Some(Job::Support | Job::Research) => Vec::new(),
        };
        found.retain(|toolchain| job.is_some() || !toolchain.rules.is_empty());
        let mut gaps: Vec<_> =
            found.iter().filter(|_| job != Some(Job::Review)).flat_map(|it| it.gaps.clone()).collect();
        let narrow_rules = found.iter().flat_map(|toolchain| toolchain.rules.clone());
        let text = match job {
            None => {
                let write = project.source_dirs();
                let programs =
                    survey.program_dirs.iter().filter_map(|dir| dir.parent()?.strip_prefix(&project.root).ok());
                workspace.protect =
                    programs.filter(|dir| write.iter().any(|own| dir.starts_with(own))).map(Pattern::exactly).collect();
                text::narrow(&workspace, &write, &narrow_rules.collect::<Vec<_>>())
            }
            Some(Job::Coding) => {
                if project.root.join(".git").exists() {
                    survey.ask_git(&project.root);
                }
                workspace.hide = hide_for_coding(&survey, &rules, &mut gaps);
                gaps.extend(found.iter().flat_map(|toolchain| toolchain.registries.gaps.clone()));
                text::coding(&workspace, &shell(&project.root, &found), registries::proxy(&mut gaps))
            }
            Some(Job::Review) => {
                let mut rules: Vec<_> = narrow_rules.filter(|rule| rule.write.is_empty()).collect();
                let more = rules.first().map(|rule| {
                    ["git blame", "git grep", "git ls-files", "git merge-base"].map(|run| rule.running(run))
                });
                rules.extend(more.into_iter().flatten());
                text::review(&workspace, &rules)
            }
            Some(Job::Support) => {
                let articles: Vec<_> = ARTICLES
                    .iter()
                    .filter(|dir| project.root.join(dir).is_dir())
                    .map(|dir| (*dir).to_owned())
                    .collect();
                gaps.extend(
                    articles.is_empty().then(|| "no directory of articles was found; add yours to `read`".into()),
                );
                gaps.push("your help desk's address and token are not known; fill in [tools.desk]".into());
                text::support(&workspace, &articles)
            }
            Some(Job::Research) => text::research(&workspace),
        };
        Self { text, found: found.iter().map(|toolchain| toolchain.name).collect(), gaps }
    }
}

/// Hiding a file that git tracks breaks the tests and `git stash`, and the history still has it. So only files that are
/// not tracked are added, and the tests' own keys are brought back.
fn hide_for_coding(survey: &Survey, rules: &Rules, gaps: &mut Vec<String>) -> Vec<String> {
    let untracked = survey.credential_files.iter().filter(|file| !survey.tracked.contains(file));
    let hidden = survey.tracked.iter().filter(|file| rules.is_hidden(file, false) && !file.ends_with(".npmrc"));
    let (samples, others): (Vec<_>, Vec<_>) = hidden.partition(|file| {
        file.parent().is_some_and(|dir| {
            !rules.is_hidden(dir, true) && dir.iter().any(|name| FIXTURES.iter().any(|it| name == *it))
        })
    });
    if let Some(file) = others.first().or(samples.get(MAX_NAMED)) {
        let pattern = format!("!{}", Pattern::exactly(file));
        gaps.push(format!(
            "git tracks the hidden {file:?}, which commands cannot read; if it is no secret, add {pattern:?} to `hide`"
        ));
    }
    let brought_back = samples.into_iter().take(MAX_NAMED).map(|file| format!("!{}", Pattern::exactly(file)));
    untracked.take(MAX_NAMED).map(|file| Pattern::exactly(file)).chain(brought_back).collect()
}

/// The one rule of the coding policy.
fn shell(root: &Path, found: &[Toolchain]) -> Rule {
    let keys = vec![r#"timeout = "30m""#, r#"hidden = "empty""#, "keep_home = true", "background = true"];
    let mut rule = Rule { run: "sh -c".to_owned(), subprocesses: true, keys, ..Rule::default() };
    let mut installations = Installations::default();
    for toolchain in found {
        installations.extend(&toolchain.installations);
        toolchain.env.iter().chain(&toolchain.registries.env).for_each(|(name, value)| rule.set(name, value));
        rule.http.extend(toolchain.registries.origins.iter().map(|origin| registries::http_rule(origin)));
        rule.write.extend((toolchain.name == "git").then(|| ".git".to_owned()));
    }
    rule.http.sort();
    rule.http.dedup();
    rule.uses = installations.uses();
    // The project's own programs come first and a version manager's shims last, since a shim looks in `HOME`.
    let mut dirs = installations.program_dirs;
    dirs.extend(search_path().into_iter().filter(|dir| is_in_system_dir(dir)));
    dirs.sort_by_key(|dir| (!dir.starts_with(root), dir.ends_with("shims")));
    let mut path: Vec<&str> = Vec::new();
    for dir in dirs.iter().filter_map(|dir| dir.to_str()).filter(|dir| !dir.contains(':')) {
        if !path.contains(&dir) {
            path.push(dir);
        }
    }
    rule.set("PATH", path.join(":"));
    rule
}
