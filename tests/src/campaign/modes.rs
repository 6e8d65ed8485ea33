//! A host chooses how it confines commands once for its process, so each mode and each user gets a process of its own.

use std::fs::{self, Permissions};
use std::os::unix::fs::{PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::path::PathBuf;
use std::process::Command;
use std::{env, fmt};

use tempfile::TempDir;

use super::stage::CANARY;

/// The directory with the copies of the fixtures, in a process that [`Setting::again`] started.
const FIXTURES: &str = "TOOLMOAT_CAMPAIGN_FIXTURES";
const GUEST: &str = "hostile.wasm";
const PROGRAM: &str = "hostile-program";
/// The user and the group `nobody`.
const NOBODY: u32 = 65534;

/// How commands are confined.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Mode {
    /// Landlock and seccomp.
    Base,
    /// Those, and namespaces.
    Namespaces,
}

/// The mode and the user of one process of the campaign.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Setting {
    /// How it confines commands.
    pub mode: Mode,
    /// Whether it runs as root, or as an ordinary user.
    pub as_root: bool,
}

impl Setting {
    /// Both modes as an ordinary user and, if this process is root, as root.
    pub fn available() -> Vec<Self> {
        let users = [true, false].into_iter().filter(|as_root| is_root() || !as_root);
        users.flat_map(|as_root| [Mode::Base, Mode::Namespaces].map(|mode| Self { mode, as_root })).collect()
    }

    /// The setting that this process has, if [`again`](Self::again) started it.
    pub fn chosen() -> Option<Self> {
        let is_base = env::var("TOOLMOAT_NAMESPACES").is_ok_and(|value| value == "off");
        env::var_os(FIXTURES)?;
        Some(Self { mode: if is_base { Mode::Base } else { Mode::Namespaces }, as_root: is_root() })
    }

    /// This program once more, in this setting, with the canary in its environment, and the home that it needs until it
    /// ends. The checkout may lie where only root can go, so the home has copies of the fixtures.
    pub fn again(self) -> (Command, TempDir) {
        let home = tempfile::Builder::new().permissions(Permissions::from_mode(0o755)).tempdir().unwrap();
        fs::copy(guest(), home.path().join(GUEST)).unwrap();
        fs::copy(program(), home.path().join(PROGRAM)).unwrap();
        let mut command = Command::new("/proc/self/exe");
        command.current_dir(&home).env(FIXTURES, home.path()).env("HOST_NOTE", CANARY);
        command.env("HOME", home.path()).env("XDG_STATE_HOME", home.path().join("state"));
        command.env("TOOLMOAT_NAMESPACES", if self.mode == Mode::Base { "off" } else { "on" });
        if is_root() && !self.as_root {
            chown(&home, Some(NOBODY), Some(NOBODY)).unwrap();
            // Some systems give namespaces to root alone.
            command.uid(NOBODY).gid(NOBODY).env_remove("TOOLMOAT_REQUIRE_LAYERS");
        }
        (command, home)
    }
}

impl fmt::Display for Setting {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mode = if self.mode == Mode::Base { "base" } else { "namespaces" };
        f.pad(&format!("{mode}, {}", if self.as_root { "root" } else { "user" }))
    }
}

fn is_root() -> bool {
    rustix::process::geteuid().is_root()
}

fn copy(name: &str) -> Option<PathBuf> {
    env::var_os(FIXTURES).map(|dir| PathBuf::from(dir).join(name))
}

/// The hostile component.
pub(super) fn guest() -> PathBuf {
    copy(GUEST).unwrap_or_else(|| crate::guest("hostile"))
}

/// The hostile program, which Cargo builds with the tests and the benchmarks.
pub(super) fn program() -> PathBuf {
    copy(PROGRAM).unwrap_or_else(|| env::current_exe().unwrap().ancestors().nth(2).unwrap().join(PROGRAM))
}
