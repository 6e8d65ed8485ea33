//! Finds installed programs, and asks the kernel how it can confine them.

use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use parking_lot::Mutex;
use toolmoat_confine::{Machine, Mode};

use super::paths::{real_path, variable};

/// Where programs are looked for after the host's own `PATH`, and where every command looks for its children.
pub const SYSTEM_PATH: [&str; 3] = ["/usr/local/bin", "/usr/bin", "/bin"];

/// Whether `path` lies in one of the system's directories of programs, which every command can read.
pub fn is_in_system_dir(path: &Path) -> bool {
    ["/usr", "/bin", "/sbin", "/nix/store", "/gnu/store"].iter().any(|dir| path.starts_with(dir))
}

/// The absolute entries of the host's `PATH`, and then [`SYSTEM_PATH`].
pub fn search_path() -> Vec<PathBuf> {
    let own = variable("PATH").unwrap_or_default();
    std::env::split_paths(&own).filter(|dir| dir.is_absolute()).chain(SYSTEM_PATH.map(PathBuf::from)).collect()
}

/// Whether `path` is an executable file that neither lies in `workspace` nor is reached through it.
pub fn is_installed(path: &Path, workspace: &Path) -> bool {
    path.metadata().is_ok_and(|found| found.is_file() && found.permissions().mode() & 0o111 != 0)
        && !path.ancestors().take(2).any(|step| step.starts_with(workspace) || real_path(step).starts_with(workspace))
}

/// The first program called `name` in the directories of `search` that is [installed](is_installed).
pub fn find(name: &str, search: &[PathBuf], workspace: &Path) -> Option<PathBuf> {
    search.iter().map(|dir| dir.join(name)).find(|path| is_installed(path, workspace))
}

/// Whether the operator lets commands use namespaces.
pub fn namespaces_allowed() -> Result<bool, String> {
    match variable("TOOLMOAT_NAMESPACES").map(|value| value.to_string_lossy().to_lowercase()).as_deref() {
        None | Some("on" | "auto") => Ok(true),
        Some("off") => Ok(false),
        Some(other) => Err(format!("TOOLMOAT_NAMESPACES is {other:?}; set it to `off`, or leave it unset")),
    }
}

/// The strongest mode that works here. A success is kept, and a failure, which may have been a passing one, is not.
pub fn machine() -> Result<Arc<Machine>, String> {
    static KEPT: Mutex<Option<Arc<Machine>>> = Mutex::new(None);
    let mut kept = KEPT.lock();
    if let Some(machine) = &*kept {
        return Ok(machine.clone());
    }
    let strongest = if namespaces_allowed()? { Machine::probe(Mode::Namespaces).ok() } else { None };
    let machine = strongest.map_or_else(|| Machine::probe(Mode::Base), Ok).map_err(|error| error.to_string())?;
    Ok(kept.insert(machine.into()).clone())
}
