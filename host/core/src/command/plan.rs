//! Puts a rule and its tool's grant into the terms of `toolmoat_confine`.

use std::ffi::OsString;
use std::path::Path;

use toolmoat_confine::{Access, Limits, Plan, Programs};
use toolmoat_policy::command::{Level, Reach, Rule};
use toolmoat_policy::workspace::Grant;

use super::git;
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
pub(super) fn plan(table: &Table, paths: &Grant, rule: &Rule, program: &Path) -> Plan {
    let access = |level| match level {
        Level::Read => Access::Read,
        Level::Write | Level::Unlock => Access::Write,
    };
    let grants = Reach::new(paths, rule).grants().map(|(path, level)| (path.to_owned(), access(level)));
    let limits = &table.config.limits;
    let mut plan = Plan {
        program: program.to_owned(),
        env: environment(paths, rule, table.programs.path_for(rule)),
        grants: grants.collect(),
        uses: rule.uses.clone(),
        private: table.host_paths.hidden.clone(),
        programs: if rule.subprocesses { Programs::Any } else { Programs::Only(table.programs.startable()) },
        // Builds and tests start servers of their own. A single program has nobody to talk to.
        loopback: rule.subprocesses,
        brokers_hidden: rule.hidden_is_empty,
        limits: Limits {
            processes: limits.processes,
            memory: limits.command_memory,
            file_size: limits.file_size,
            temp: limits.temp,
        },
        ..Plan::default()
    };
    if rule.subprocesses || git::is_git(program) {
        table.git().add_to(&mut plan, &table.workspace, paths, rule);
    }
    plan
}

fn environment(paths: &Grant, rule: &Rule, path: OsString) -> Vec<(OsString, OsString)> {
    let ours = ENVIRONMENT.into_iter().filter(|(name, _)| !(rule.unconfined && name.starts_with("GIT_")));
    // These two would try to write their caches, and each attempt would be a denial.
    let writes_root = paths.write.iter().chain(&rule.write).any(|grant| grant.path.as_os_str().is_empty());
    let quiet = [
        (!git::writes_git(rule)).then_some(("GIT_OPTIONAL_LOCKS", "0")),
        (!writes_root).then_some(("PYTHONDONTWRITEBYTECODE", "1")),
    ];
    let ours = ours.chain(quiet.into_iter().flatten().filter(|_| !rule.unconfined));
    let ours = ours.map(|(name, value)| (name, value.into())).chain([("PATH", path)]);
    let kept = ours.filter(|(name, _)| rule.env.iter().all(|(other, _)| other != name));
    let own = rule.env.iter().map(|(name, value)| (name.as_str(), value.into()));
    kept.chain(own).map(|(name, value)| (name.into(), value)).collect()
}
