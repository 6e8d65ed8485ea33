//! Looks at the machine and the workspace, for `policy check` and `init`.

use std::collections::BTreeSet;
use std::ffi::OsStr;

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use toolmoat_core::ambient::{self, programs, real_path};
use toolmoat_policy::check::is_credential_name;
use toolmoat_policy::workspace::{HostPaths, Rules, Settings};
use toolmoat_redact::Redactor;

use crate::input;

/// The most entries that one survey looks at.
const MAX_ENTRIES: usize = 200_000;
/// How much of the start of a file is searched for credentials.
const MAX_READ: u64 = 64 << 10;
/// Other people's code and build output, which is full of sample keys.
#[rustfmt::skip]
const SKIPPED: &[&str] = &[
    ".git", "node_modules", "target", ".venv", "venv", "site-packages", "vendor", "__pycache__", ".tox", ".cache",
];
/// Settings and data. A credential in source code or prose is left to redaction, as hiding the file would stop the work.
#[rustfmt::skip]
const SEARCHED: &[&str] = &[
    "", "json", "yml", "yaml", "toml", "ini", "cfg", "conf", "config", "properties", "xml", "txt", "csv", "tfvars",
    "pem", "key", "asc", "crt", "bak", "old", "local",
];

/// What was found in a workspace.
#[derive(Default)]
pub struct Survey {
    /// Files that are not hidden and seem to hold credentials, from the root.
    pub credential_files: Vec<PathBuf>,
    /// Absolute directories from which package managers and shells run programs.
    pub program_dirs: Vec<PathBuf>,
    /// What git tracks or once tracked, from the root.
    pub tracked: Vec<PathBuf>,
    /// What could not be looked at.
    pub gaps: Vec<String>,
}

impl Survey {
    /// Walks the tree breadth first, so that a huge one loses its deepest entries. Links are not followed.
    pub fn of(root: &Path, rules: &Rules) -> Self {
        let (mut survey, redactor) = (Self::default(), Redactor::builtin());
        let (mut queue, mut seen) = (std::collections::VecDeque::from([PathBuf::new()]), 0);
        while let Some(dir) = queue.pop_front() {
            let Ok(entries) = std::fs::read_dir(root.join(&dir)) else {
                survey.gaps.push(format!("{:?} cannot be listed, so its files were not checked", root.join(&dir)));
                continue;
            };
            for entry in entries.flatten() {
                seen += 1;
                if seen > MAX_ENTRIES {
                    survey.gaps.push(format!("only the first {MAX_ENTRIES} entries of the workspace were checked"));
                    queue.clear();
                    break;
                }
                let (path, full) = (dir.join(entry.file_name()), entry.path());
                match entry.file_type() {
                    Ok(kind) if rules.is_hidden(&path, kind.is_dir()) => {}
                    Ok(kind) if kind.is_dir() => queue.extend(survey.enters(&full).then_some(path)),
                    Ok(kind) if kind.is_file() && holds_credentials(&full, &redactor) => {
                        survey.credential_files.push(path)
                    }
                    _ => {}
                }
            }
        }
        survey.credential_files.sort();
        survey.program_dirs.sort();
        survey
    }

    /// Notes the programs in a directory, and says whether to look further into it.
    fn enters(&mut self, dir: &Path) -> bool {
        let is_venv = dir.join("pyvenv.cfg").is_file();
        let programs = dir.join(if is_venv { "bin" } else { ".bin" });
        if (is_venv || dir.ends_with("node_modules")) && programs.is_dir() {
            self.program_dirs.push(programs);
        }
        !is_venv && !SKIPPED.iter().any(|name| dir.ends_with(name))
    }

    /// Fills in [`tracked`](Self::tracked).
    pub fn ask_git(&mut self, root: &Path) {
        // With no diff of contents, git runs no filter or driver of the repository's.
        let log = "log --all --no-show-signature --no-renames --no-ext-diff --diff-filter=AD --name-only --relative -z \
                   --format= --max-count=20000";
        let history = git(root, &log.split(' ').collect::<Vec<_>>()).unwrap_or_default();
        match git(root, &["ls-files", "-z"]) {
            Some(list) => {
                let names = list.split('\0').chain(history.split('\0')).filter(|name| !name.is_empty());
                self.tracked = names.collect::<BTreeSet<_>>().into_iter().map(PathBuf::from).collect();
            }
            None => {
                self.gaps.push("`git ls-files` failed, so it is not known whether git tracks a hidden file".to_owned())
            }
        }
    }
}

fn holds_credentials(file: &Path, redactor: &Redactor) -> bool {
    let lower = |part: Option<&OsStr>| part.unwrap_or_default().to_string_lossy().to_ascii_lowercase();
    let found_inside = || {
        let start = input::start_of(file, MAX_READ);
        !toolmoat_text::is_binary(&start) && !redactor.find(toolmoat_text::decode(&start).text.as_bytes()).is_empty()
    };
    is_credential_name(&lower(file.file_name()))
        || (SEARCHED.contains(&lower(file.extension()).as_str()) && found_inside())
}

/// What git prints in `root`. The repository's own settings must not make it start a program.
pub fn git(root: &Path, arguments: &[&str]) -> Option<String> {
    let mut command = Command::new(installed("git", root)?);
    command.args(["-c", "core.fsmonitor=false", "-c", "protocol.allow=never"]).args(arguments).current_dir(root);
    let done = command.stdin(Stdio::null()).output().ok().filter(|done| done.status.success())?;
    Some(String::from_utf8_lossy(&done.stdout).trim_end_matches('\n').to_owned())
}

/// The operator's home directory, after links.
pub fn home() -> Option<PathBuf> {
    ambient::home().map(|home| real_path(&home))
}

/// Where the host would find `program`: on `PATH`, and never in the workspace.
pub fn installed(program: &str, root: &Path) -> Option<PathBuf> {
    programs::find(program, &programs::search_path(), root)
}

/// A note for `init`, if git's history holds files that are hidden by default.
pub fn history_note(root: &Path) -> Option<String> {
    let (mut survey, rules) = (Survey::default(), Rules::new(&Settings::default(), &HostPaths::default()));
    root.join(".git").exists().then(|| survey.ask_git(root))?;
    let hidden: Vec<_> = survey.tracked.iter().filter(|file| rules.is_hidden(file, false)).collect();
    let more = if hidden.len() > 1 { format!(" and {} more", hidden.len() - 1) } else { String::new() };
    let advice = "a command that runs git can print it, so replace the credentials in it";
    Some(format!("git's history holds the hidden {:?}{more}; {advice}", hidden.first()?))
}
