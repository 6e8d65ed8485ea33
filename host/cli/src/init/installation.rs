//! Where a program was installed, behind a version manager's shims and any links: [`Installations`].

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use toolmoat_core::ambient::{holds_home, real_path, symlink_aliases};
use toolmoat_policy::check::credential_dir;

use crate::input;
use crate::policy::survey::{home, installed};

/// Every command can read what it needs of these already.
const SYSTEM: &[&str] = &["/usr", "/bin", "/sbin", "/lib", "/etc", "/nix/store", "/gnu/store"];
/// Version managers that answer `which PROGRAM`.
const MANAGERS: &[&str] = &["pyenv", "nodenv", "goenv", "asdf", "mise", "volta"];

/// What a command must be able to read for some programs to start.
#[derive(Clone, Default)]
pub(super) struct Installations {
    uses: Vec<PathBuf>,
    /// The directories of the programs, for `PATH`.
    pub(super) program_dirs: Vec<PathBuf>,
}

impl Installations {
    /// Adds the program that the host's `PATH` has under `name`, and says whether there is one.
    pub(super) fn add_program(&mut self, name: &str, root: &Path) -> bool {
        let Some(found) = installed(name, root) else { return false };
        // A shim finds its manager's settings by `HOME`, so the program behind it comes first on `PATH`.
        for program in behind_shim(name, &found, root).into_iter().chain([found]) {
            self.add_file(&program, root);
            self.program_dirs.extend(program.parent().filter(|dir| !is_system(dir)).map(Path::to_owned));
        }
        true
    }

    /// Adds the installations of the program at `path` and of its interpreter, at each link on the way to them.
    pub(super) fn add_file(&mut self, path: &Path, root: &Path) {
        let programs = [path.to_owned()].into_iter().chain(interpreter(path)).filter(|path| path.is_file());
        for alias in programs.flat_map(|path| [path.clone()].into_iter().chain(symlink_aliases(&path))) {
            self.add_path(&prefix(&alias, root), root);
        }
    }

    /// Adds a file or a directory. A link in the project can lead anywhere, so a place for credentials is left out.
    pub(super) fn add_path(&mut self, path: &Path, root: &Path) {
        let real = real_path(path);
        let is_outside = !path.starts_with(root) && !real.starts_with(root);
        if path.exists() && is_outside && !is_system(path) && !is_too_wide(&real, root) {
            self.uses.push(path.to_owned());
        }
    }

    pub(super) fn extend(&mut self, other: &Self) {
        self.uses.extend_from_slice(&other.uses);
        self.program_dirs.extend_from_slice(&other.program_dirs);
    }

    /// The value of `uses`.
    pub(super) fn uses(&self) -> Vec<String> {
        let mut uses = self.uses.clone();
        uses.sort();
        // A link inside another entry may lead out of it.
        uses.dedup_by(|later, earlier| {
            later.starts_with(&*earlier) && real_path(later).starts_with(real_path(earlier))
        });
        uses.iter().map(|path| spell(path)).collect()
    }
}

/// What a command must be able to read for the program at `path` to start, whatever the workspace.
pub fn prefixes(path: &Path) -> Vec<PathBuf> {
    let mut installations = Installations::default();
    // Nothing lies beneath this root, so nothing is left out for being in the workspace.
    installations.add_file(path, Path::new("/dev/null"));
    installations.uses
}

/// What a program of the operator's prints in `dir`, if that is the path of something.
pub(super) fn ask_for_path(program: &Path, arguments: &[&str], dir: &Path) -> Option<PathBuf> {
    let mut command = Command::new(program);
    let done = command.args(arguments).current_dir(dir).stdin(Stdio::null()).output().ok()?;
    let path = PathBuf::from(String::from_utf8(done.stdout).ok()?.trim());
    (done.status.success() && path.is_absolute() && path.exists()).then_some(path)
}

/// The program that a version manager's shim starts in this project.
fn behind_shim(name: &str, shim: &Path, root: &Path) -> Option<PathBuf> {
    let dir = shim.parent().filter(|dir| dir.ends_with("shims") || dir.ends_with(".volta/bin"))?;
    match name {
        // `-I` keeps the project's own modules out of it.
        "python3" => ask_for_path(shim, &["-I", "-c", "import sys; print(sys.executable)"], root),
        "node" => ask_for_path(shim, &["-p", "process.execPath"], root),
        _ => {
            let manager = MANAGERS.iter().find(|manager| dir.to_string_lossy().contains(**manager))?;
            let program = installed(manager, root).unwrap_or(dir.parent()?.join("bin").join(manager));
            ask_for_path(&program, &["which", name], root)
        }
    }
}

/// The program on a script's `#!` line.
fn interpreter(script: &Path) -> Option<PathBuf> {
    input::shebang(script)?.split_whitespace().next().map(PathBuf::from).filter(|path| path.is_absolute())
}

/// The directory that `program` was installed into: the `node_modules` that it is in, or the one above `bin` or `shims`.
/// Where that would take in too much, it is the program's own directory, or the program alone.
fn prefix(program: &Path, root: &Path) -> PathBuf {
    let dir = program.parent().unwrap_or(program);
    let modules = dir.ancestors().filter(|dir| dir.ends_with("node_modules")).last();
    let above = dir.parent().filter(|_| dir.ends_with("bin") || dir.ends_with("shims"));
    let mut choices = modules.into_iter().chain(above).chain([dir]);
    choices.find(|dir| !is_too_wide(&real_path(dir), root)).unwrap_or(program).to_owned()
}

/// Whether `path` holds the home directory, other projects or credentials.
fn is_too_wide(path: &Path, root: &Path) -> bool {
    let is_shared =
        |home: &Path| [".local", ".local/share", ".config", ".cache"].iter().any(|dir| path == home.join(dir));
    holds_home(path)
        || root.starts_with(path)
        || home().is_some_and(|home| is_shared(&home) || credential_dir(path, &home).is_some())
}

fn is_system(path: &Path) -> bool {
    SYSTEM.iter().any(|system| path.starts_with(system))
}

/// With `~` for the home directory, so that the policy suits the whole team.
pub fn spell(path: &Path) -> String {
    match home().and_then(|home| path.strip_prefix(home).ok()) {
        Some(rest) => format!("~/{}", rest.display()),
        None => path.display().to_string(),
    }
}

/// The directory that `variable` names, or else `default` in the home directory, if it is there.
pub(super) fn home_dir(variable: &str, default: &str) -> Option<PathBuf> {
    let named = std::env::var_os(variable).map(PathBuf::from).filter(|dir| dir.is_absolute());
    named.or_else(|| Some(home()?.join(default))).filter(|dir| dir.is_dir()).map(|dir| real_path(&dir))
}
