//! [`EnvFiles`]: the credentials in a workspace's hidden dotenv files, which are masked wherever else they turn up.
//!
//! Hiding `.env` keeps a tool from the file, but its values are also in logs, in test output and in git's history.

use std::collections::VecDeque;
use std::fs::File;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::fs::{AtFlags, Dir, FileType, OFlags};
use toolmoat_policy::workspace::Rules;
use toolmoat_redact::{MAX_SECRETS, Redactor, credentials_in_dotenv};

use super::beneath::{self, LIST, NO_WAIT, type_of_entry, widen};
use crate::ambient;

/// How deep beneath the root dotenv files are looked for, and in how many directories and entries.
const MAX_DEPTH: usize = 3;
const MAX_DIRS: usize = 256;
const MAX_ENTRIES: usize = 10_000;
const MAX_FILES: usize = 64;
const MAX_FILE_SIZE: u64 = 1 << 20;
/// How long a new file beneath the root's own directory may go unnoticed.
const SEARCH_INTERVAL: Duration = Duration::from_secs(10);
/// Other people's code and build output.
const SKIPPED: &[&str] = &[".git", "node_modules", "target", "vendor", ".venv", "venv", "__pycache__", "dist", "build"];

/// Differs once an entry has been written or replaced. `None` if it is absent.
type Stamp = Option<[u64; 4]>;

#[derive(Default)]
pub(super) struct EnvFiles(Mutex<State>);

#[derive(Default)]
struct State {
    searched: Option<Instant>,
    root_stamp: Stamp,
    /// Real paths from the root, each with its stamp when it was last read.
    files: Vec<(PathBuf, Stamp)>,
    /// A value stays here after its file has changed, since the logs still hold it.
    values: Vec<String>,
    redactor: Option<Redactor>,
}

/// Where to look.
#[derive(Clone, Copy)]
pub(super) struct Tree<'a> {
    pub(super) root: &'a File,
    pub(super) real_path: &'a Path,
    pub(super) rules: &'a Rules,
}

impl EnvFiles {
    /// A redactor whose declared secrets are those credentials, if there are any. It costs a `stat` for each file.
    pub(super) fn redactor(&self, tree: Tree<'_>) -> Option<Redactor> {
        let state = &mut *self.0.lock();
        let is_due = state.searched.is_none_or(|at| at.elapsed() >= SEARCH_INTERVAL);
        let root_stamp = tree.stamp(Path::new("."));
        if is_due || root_stamp != state.root_stamp {
            state.files.retain(|(path, _)| tree.stamp(path).is_some());
            for path in tree.search(if is_due { MAX_DEPTH } else { 0 }) {
                if state.files.len() < MAX_FILES && state.files.iter().all(|(known, _)| *known != path) {
                    state.files.push((path, None));
                }
            }
            state.root_stamp = root_stamp;
            state.searched = if is_due { Some(Instant::now()) } else { state.searched };
        }
        let mut has_changed = false;
        for (path, read) in &mut state.files {
            let now = tree.stamp(path);
            has_changed |= std::mem::replace(read, now) != now;
        }
        if has_changed {
            state.read(tree);
        }
        state.redactor.clone()
    }
}

impl State {
    fn read(&mut self, tree: Tree<'_>) {
        let current = self.files.iter().filter_map(|(path, _)| tree.credentials(path)).flatten();
        let mut values = Vec::new();
        for value in current.chain(std::mem::take(&mut self.values)) {
            if values.len() < MAX_SECRETS && !values.contains(&value) {
                values.push(value);
            }
        }
        // Their number and their lengths are within the redactor's limits.
        let redactor = Redactor::builtin().with_secrets(values.iter().map(|value| ("dotenv", value)));
        self.redactor = redactor.ok().filter(|_| !values.is_empty());
        self.values = values;
    }
}

impl Tree<'_> {
    fn stamp(self, path: &Path) -> Stamp {
        let stat = rustix::fs::statat(self.root, path, AtFlags::SYMLINK_NOFOLLOW).ok()?;
        Some([widen(stat.st_ino), widen(stat.st_size), widen(stat.st_ctime), widen(stat.st_ctime_nsec)])
    }

    /// The hidden dotenv files, nearest to the root first.
    fn search(self, depth: usize) -> Vec<PathBuf> {
        let (mut found, mut queue, mut entries) = (Vec::new(), VecDeque::from([(PathBuf::new(), 0)]), 0);
        for _ in 0..MAX_DIRS {
            let Some((parent, level)) = queue.pop_front() else { break };
            let Ok(mut dir) = beneath::open(self.root, &parent, LIST).and_then(Dir::new) else { continue };
            while let Some(Ok(entry)) = dir.read().filter(|_| entries < MAX_ENTRIES) {
                entries += 1;
                let Some(name) = entry.file_name().to_str().ok().filter(|name| !matches!(*name, "." | "..")) else {
                    continue;
                };
                match type_of_entry(&dir, &entry) {
                    Ok(Some(FileType::Directory)) if level < depth && !SKIPPED.contains(&name) => {
                        queue.push_back((parent.join(name), level + 1));
                    }
                    Ok(Some(FileType::RegularFile | FileType::Symlink)) if is_dotenv_name(name) => {
                        found.extend(self.real_if_hidden(&parent.join(name)));
                    }
                    _ => {}
                }
            }
        }
        found
    }

    /// A link that leads out of the workspace is passed over, or a tool could test guesses at any file of the machine.
    fn real_if_hidden(self, path: &Path) -> Option<PathBuf> {
        let real = self.rules.is_hidden(path, false).then(|| ambient::real_path(&self.real_path.join(path)))?;
        real.strip_prefix(self.real_path).ok().map(Path::to_owned)
    }

    fn credentials(self, path: &Path) -> Option<Vec<String>> {
        let file = File::from(beneath::open(self.root, path, OFlags::RDONLY | NO_WAIT).ok()?);
        file.metadata().ok().filter(|metadata| metadata.is_file())?;
        let bytes = ambient::read_all(&file, MAX_FILE_SIZE).ok()?;
        Some(credentials_in_dotenv(&toolmoat_text::decode(&bytes).text))
    }
}

fn is_dotenv_name(name: &str) -> bool {
    let starts = |start: &str| name.get(..start.len()).is_some_and(|it| it.eq_ignore_ascii_case(start));
    [".env", ".dev.vars", ".flaskenv", ".secrets"].into_iter().any(starts) || name.ends_with(".env")
}
