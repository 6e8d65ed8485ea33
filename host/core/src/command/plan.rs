//! Puts a rule and its tool's grant into the terms of `toolmoat_confine`.

use std::ffi::OsString;
use std::path::Path;

use toolmoat_confine::{Access, Limits, Plan, Programs};
use toolmoat_policy::command::{Level, Reach, Rule};

use super::table::Table;

/// Beside `PATH`, `HOME`, `TMPDIR` and its rule's `env`, this is a command's whole environment.
const ENVIRONMENT: [(&str, &str); 7] = [
    ("LANG", "C.UTF-8"),
    ("TERM", "dumb"),
    ("USER", "toolmoat"),
    ("LOGNAME", "toolmoat"),
    // Git gives up when a file in `/etc` is there but cannot be read.
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_ATTR_NOSYSTEM", "1"),
    // Git's background maintenance would be killed while it holds a lock. Its check of a repository's owner adds
    // nothing to the confinement, and fails in a user namespace.
    ("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false' 'gc.auto=0' 'safe.directory=*'"),
];

/// The plan for `rule`, with no arguments, input or working directory yet.
pub(super) fn plan(table: &Table, rule: &Rule, program: &Path) -> Plan {
    let access = |level| match level {
        Level::Read => Access::Read,
        Level::Write => Access::Write,
        Level::Unlock => Access::Unlock,
    };
    let grants = Reach::new(&table.config.paths, rule).grants().map(|(path, level)| (path.to_owned(), access(level)));
    let limits = &table.config.limits;
    Plan {
        program: program.to_owned(),
        env: environment(rule, table.programs.path_for(rule)),
        grants: grants.collect(),
        uses: rule.uses.clone(),
        private: table.host_paths.hidden.clone(),
        programs: if rule.subprocesses { Programs::Any } else { Programs::Only(table.programs.startable()) },
        // Builds and tests start servers of their own. A single program has nobody to talk to.
        loopback: rule.subprocesses,
        limits: Limits {
            processes: limits.processes,
            memory: limits.command_memory,
            file_size: limits.file_size,
            temp: limits.temp,
        },
        ..Plan::default()
    }
}

fn environment(rule: &Rule, path: OsString) -> Vec<(OsString, OsString)> {
    let ours = ENVIRONMENT.into_iter().filter(|(name, _)| !(rule.unconfined && name.starts_with("GIT_")));
    let ours = ours.map(|(name, value)| (name, value.into())).chain([("PATH", path)]);
    let kept = ours.filter(|(name, _)| rule.env.iter().all(|(other, _)| other != name));
    let own = rule.env.iter().map(|(name, value)| (name.as_str(), value.into()));
    kept.chain(own).map(|(name, value)| (name.into(), value)).collect()
}
