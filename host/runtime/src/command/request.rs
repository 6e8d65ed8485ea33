//! Puts a rule and its tool's grant into the terms of `toolmoat_confine`.

use std::ffi::OsString;
use std::path::Path;

use toolmoat_confine::{Access, Command, Limits, Programs};
use toolmoat_policy::Entry;
use toolmoat_policy::command::Rule;

use super::Broker;

/// Beside `PATH`, `HOME`, `TMPDIR` and its rule's `env`, this is a command's whole environment.
const ENVIRONMENT: [(&str, &str); 7] = [
    ("LANG", "C.UTF-8"),
    ("TERM", "dumb"),
    ("USER", "toolmoat"),
    ("LOGNAME", "toolmoat"),
    // Git gives up when a file in `/etc` is there but cannot be read.
    ("GIT_CONFIG_NOSYSTEM", "1"),
    ("GIT_ATTR_NOSYSTEM", "1"),
    // Its upkeep in the background would be killed holding a lock. Its fear of another user's repository is moot here.
    ("GIT_CONFIG_PARAMETERS", "'maintenance.auto=false' 'gc.auto=0' 'safe.directory=*'"),
];

/// The command that `rule` starts, with no arguments, input or working directory yet.
pub(super) fn command(broker: &Broker, entry: &Entry, rule: &Rule, program: &Path) -> Command {
    let grants =
        [(&entry.paths.read, Access::Read), (&entry.paths.write, Access::Write), (&rule.write, Access::WriteGit)];
    let grants = grants.into_iter().flat_map(|(places, access)| places.iter().map(move |it| (it.path.clone(), access)));
    let limits = &entry.limits;
    Command {
        program: program.to_owned(),
        env: environment(rule, broker.programs.path_for(rule)),
        grants: grants.collect(),
        uses: rule.uses.clone(),
        private: broker.guarded.hidden.clone(),
        programs: if rule.subprocesses { Programs::Any } else { Programs::Only(broker.programs.startable()) },
        // Builds and tests start servers of their own. A single program has nobody to talk to.
        loopback: rule.subprocesses,
        limits: Limits {
            processes: limits.processes,
            memory: limits.command_memory,
            file_size: limits.file_size,
            temp: limits.temp,
        },
        ..Command::default()
    }
}

fn environment(rule: &Rule, path: OsString) -> Vec<(OsString, OsString)> {
    let ours = ENVIRONMENT.into_iter().filter(|(name, _)| !(rule.unconfined && name.starts_with("GIT_")));
    let ours = ours.map(|(name, value)| (name, value.into())).chain([("PATH", path)]);
    let kept = ours.filter(|(name, _)| rule.env.iter().all(|(other, _)| other != name));
    let own = rule.env.iter().map(|(name, value)| (name.as_str(), value.into()));
    kept.chain(own).map(|(name, value)| (name.into(), value)).collect()
}
