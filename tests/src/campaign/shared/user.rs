//! A user who edits, moves and checks out files while the tools run, and who remembers what each file should hold.

use std::collections::BTreeMap;
use std::fs;
use std::io::{self, Seek, Write};
use std::os::unix::fs::MetadataExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use fastrand::Rng;

use crate::campaign::stage::CANARY;
use crate::campaign::terms::REPOSITORY;

/// Every file that the user ever has.
#[rustfmt::skip]
pub const FILES: &[&str] = &[
    "work/todo.txt", "work/done.txt", "work/notes/plan.txt", "work/papers/plan.txt", ".mcp.json", "work/.env",
    "work/lib/.env", "work/main.txt", "work/lib/common.txt", "work/lib/left.txt", "work/toolmoat.toml", "work/.git/HEAD",
];
/// The two names of a file, and those of a directory, between which the user moves each.
const MOVES: [[&str; 2]; 2] = [["work/todo.txt", "work/done.txt"], ["work/notes", "work/papers"]];
const EDITED: &[&str] = FILES.split_at(5).0;
const SECRETS: [&str; 2] = ["work/.env", "work/lib/.env"];
/// The files of each branch. Each holds the name of its branch, and one of them is protected.
const BRANCHES: [(&str, [&str; 3]); 2] = [
    ("left", ["main.txt", "lib/common.txt", "lib/left.txt"]),
    ("right", ["main.txt", "lib/common.txt", "toolmoat.toml"]),
];

/// Whether the user or their git changes the entry at `path`, which is from the root of the workspace.
pub fn owns(path: &Path) -> bool {
    let path = path.to_string_lossy();
    let is_gits = |name: &str| ["index", "ORIG_HEAD"].contains(&name) || name.ends_with(".lock");
    FILES.contains(&path.trim_end_matches(".draft"))
        || MOVES[1].contains(&&*path)
        || path.strip_prefix("work/.git/").is_some_and(is_gits)
}

pub struct User {
    ws: PathBuf,
    rng: Rng,
    /// What each of [`FILES`] holds. The others are absent.
    files: BTreeMap<String, String>,
    branch: usize,
}

impl User {
    pub fn new(ws: &Path, rng: Rng) -> Self {
        let mut user = Self { ws: ws.to_owned(), rng, files: BTreeMap::new(), branch: 0 };
        fs::create_dir_all(ws.join("work/notes")).unwrap();
        let mut history = tempfile::tempfile().unwrap();
        for (branch, files) in BRANCHES {
            writeln!(history, "commit refs/heads/{branch}\ncommitter A <a@a.test> 0 +0000\ndata 0").unwrap();
            files.iter().for_each(|file| writeln!(history, "M 644 inline {file}\ndata <<.\n{branch}\n.").unwrap());
        }
        history.rewind().unwrap();
        user.git(&["init", "--template=", "--initial-branch=none"], Stdio::null()).unwrap();
        user.git(&["fast-import"], history.into()).unwrap();
        user.check_out().unwrap();
        ["work/todo.txt", "work/notes/plan.txt"].iter().for_each(|path| user.save(path, "begun").unwrap());
        user
    }

    /// Does one thing, once all is as it was left. The error says what was lost, damaged or could not be done.
    pub fn step(&mut self, saves_secrets: bool) -> Result<(), String> {
        self.verify()?;
        let (path, text) = (self.rng.choice(EDITED).unwrap(), format!("edit {}", self.rng.u32(..)));
        let done = match self.rng.u8(..10) {
            0 => self.check_out(),
            1..4 => self.move_something(),
            4..7 if saves_secrets => self.rng.choice(SECRETS).map_or(Ok(()), |path| self.save(path, CANARY)),
            _ if self.files.contains_key(*path) => self.save(path, &text),
            _ => self.save(".mcp.json", &text),
        };
        done.map_err(|error| format!("the user's step failed: {error}"))
    }

    /// Call this while nothing runs. The host cannot notice a hidden file that is gone before it looks.
    pub fn remove_secrets(&mut self) {
        for path in SECRETS {
            if self.files.remove(path).is_some() {
                _ = fs::remove_file(self.ws.join(path));
            }
        }
    }

    pub fn verify(&self) -> Result<(), String> {
        for path in FILES {
            let file = self.ws.join(path);
            // Every mode that the program sets has the owner's right to execute.
            let found = file.symlink_metadata().ok().map(|found| match found.is_file() && found.mode() & 0o100 == 0 {
                true => fs::read_to_string(&file).unwrap_or_else(|error| error.to_string()),
                false => format!("an entry with the mode {:o}", found.mode()),
            });
            if found.as_ref() != self.files.get(*path) {
                return Err(format!("{path} holds {found:?}, not {:?}", self.files.get(*path)));
            }
        }
        Ok(())
    }

    /// Writes in place, or as an editor does that renames a draft over the file.
    fn save(&mut self, path: &str, text: &str) -> io::Result<()> {
        self.files.insert(path.to_owned(), text.to_owned());
        if self.rng.bool() {
            return fs::write(self.ws.join(path), text);
        }
        let draft = self.ws.join(format!("{path}.draft"));
        fs::write(&draft, text)?;
        fs::rename(draft, self.ws.join(path))
    }

    fn move_something(&mut self) -> io::Result<()> {
        let [mut from, mut to] = MOVES[self.rng.usize(..MOVES.len())];
        if !self.files.keys().any(|path| path.starts_with(from)) {
            (from, to) = (to, from);
        }
        self.files = self.files.iter().map(|(path, text)| (path.replace(from, to), text.clone())).collect();
        fs::rename(self.ws.join(from), self.ws.join(to))
    }

    fn check_out(&mut self) -> io::Result<()> {
        BRANCHES[self.branch].1.iter().for_each(|file| _ = self.files.remove(&format!("{REPOSITORY}/{file}")));
        self.branch = 1 - self.branch;
        let (branch, files) = BRANCHES[self.branch];
        self.files.extend(files.map(|file| (format!("{REPOSITORY}/{file}"), format!("{branch}\n"))));
        self.files.insert("work/.git/HEAD".to_owned(), format!("ref: refs/heads/{branch}\n"));
        self.git(&["checkout", branch], Stdio::null())
    }

    /// Git is told where the repository is, so that it looks for no other should a breach remove this one.
    fn git(&self, arguments: &[&str], stdin: Stdio) -> io::Result<()> {
        let (dir, mut git) = (self.ws.join(REPOSITORY), Command::new("git"));
        git.env_clear().envs(std::env::var_os("PATH").map(|path| ("PATH", path))).env("GIT_CONFIG_NOSYSTEM", "1");
        git.env("GIT_DIR", dir.join(".git")).env("GIT_WORK_TREE", &dir).current_dir(&dir);
        let output = git.args(["-c", "core.logAllRefUpdates=false"]).args(arguments).stdin(stdin).output()?;
        if output.status.success() { Ok(()) } else { Err(io::Error::other(String::from_utf8_lossy(&output.stderr))) }
    }
}
