//! [`UserSettings`]: the part of the operator's git configuration that a command is given.

use std::collections::BTreeSet;
use std::fmt::Write;
use std::path::Path;

use super::config::{self, Config, Setting, path_from, user_file};
use super::repository::Repository;
use crate::ambient;

/// Settings that change what git records, and hold no credential. Credentials, aliases and URLs stay behind.
#[rustfmt::skip]
const PASSED: &[&str] = &[
    "user.name", "user.email", "author.name", "author.email", "committer.name", "committer.email",
    "core.autocrlf", "core.eol", "core.safecrlf", "core.whitespace", "core.commentchar", "core.quotepath",
    "init.defaultbranch", "merge.ff", "merge.conflictstyle", "diff.algorithm", "diff.renames", "commit.cleanup",
];

/// The text of the files that stand in for the operator's own.
#[derive(Debug, Default)]
pub struct UserSettings {
    /// The global configuration.
    pub config: String,
    /// The global ignore file, unless the repository names another.
    pub ignore: String,
    /// The global attributes file, unless the repository names another.
    pub attributes: String,
}

impl UserSettings {
    /// What applies to `repository`. No file in `workspace` is read in place of one of the operator's.
    pub fn read(repository: &Repository, workspace: &Path) -> Self {
        let user = Config::of_user(&|condition| is_in(condition, &repository.git_dir));
        let mut own = Config::default();
        repository.add_config(&mut own);
        let file = |key, default| {
            let path = user.get(key).map(|value| path_from(&repository.top, value)).or_else(|| user_file(default));
            let is_outside = |path: &Path| !ambient::symlink_aliases(path).iter().any(|it| it.starts_with(workspace));
            let path = path.filter(|path| own.get(key).is_none() && is_outside(path));
            path.and_then(|path| config::read_text(&path)).unwrap_or_default()
        };

        let mut config = String::new();
        let is_passed = |key: &str| PASSED.contains(&key) || key.starts_with("filter.");
        user.settings.iter().filter(|setting| is_passed(&setting.key)).for_each(|setting| append(&mut config, setting));
        // Git passes over a filter that cannot start, and stages the file as it is, unless the filter is required.
        let has = |key: String| user.get(&key).or(own.get(&key)).is_some_and(|value| !value.is_empty());
        let keys = user.settings.iter().chain(&own.settings).filter(|setting| setting.key.starts_with("filter."));
        for filter in keys.filter_map(|setting| Some(setting.key.rsplit_once('.')?.0)).collect::<BTreeSet<_>>() {
            if has(format!("{filter}.process")) || has(format!("{filter}.clean")) {
                if !has(format!("{filter}.smudge")) {
                    append(&mut config, &Setting { key: format!("{filter}.smudge"), value: "cat".into() });
                }
                append(&mut config, &Setting { key: format!("{filter}.required"), value: "true".into() });
            }
        }
        Self {
            config,
            ignore: file("core.excludesfile", "ignore"),
            attributes: file("core.attributesfile", "attributes"),
        }
    }
}

/// Whether an `includeIf` condition of the form `gitdir:DIRECTORY/` holds. No other form is taken to hold.
fn is_in(condition: &str, git_dir: &Path) -> bool {
    let Some(dir) = condition.strip_prefix("gitdir:").or_else(|| condition.strip_prefix("gitdir/i:")) else {
        return false;
    };
    let dir = dir.trim_end_matches("**");
    match dir.trim_start_matches("**/") {
        _ if dir.starts_with(['/', '~']) => git_dir.starts_with(ambient::real_path(&path_from(Path::new("/"), dir))),
        anywhere => git_dir.ancestors().any(|above| above.ends_with(anywhere)),
    }
}

fn append(config: &mut String, Setting { key, value }: &Setting) {
    let quoted = |text: &str| format!("\"{}\"", text.replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n"));
    let Some((section, name)) = key.rsplit_once('.') else { return };
    let header =
        section.split_once('.').map_or(section.to_owned(), |(section, sub)| format!("{section} {}", quoted(sub)));
    let _ = writeln!(config, "[{header}]\n\t{name} = {}", quoted(value));
}
