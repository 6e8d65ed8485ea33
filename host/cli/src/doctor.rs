//! `toolmoat doctor`: what this machine can enforce on commands, found by trying it, and how to get more.

use serde::Serialize;
use toolmoat_confine::{Machine, Mode};
use toolmoat_core::ambient::programs;
use toolmoat_core::command::RuleCheck;

use crate::output::{self, BAD, BOLD, GOOD, WARN, cell, paint};
use crate::{Exit, Failure, Global};

/// Settings that keep an ordinary user from namespaces: the file, the value that does, and what to do about it.
const SWITCHES: [(&str, &str, &str); 4] = [
    (
        "kernel/apparmor_restrict_unprivileged_userns",
        "1",
        "AppArmor restricts user namespaces: give this binary a profile with the rule `userns,`",
    ),
    ("kernel/unprivileged_userns_clone", "0", "run `sysctl -w kernel.unprivileged_userns_clone=1`"),
    ("user/max_user_namespaces", "0", "run `sysctl -w user.max_user_namespaces=15000`"),
    ("user/max_mnt_namespaces", "0", "run `sysctl -w user.max_mnt_namespaces=15000`"),
];

/// Say what this machine can enforce on commands, and whether the policy's commands can run
#[derive(clap::Args)]
#[command(after_help = "Exits with 1 if the policy grants a command that cannot run here.

Examples:
  toolmoat doctor
  TOOLMOAT_NAMESPACES=off toolmoat doctor --policy toolmoat.toml --json")]
pub struct Args {}

#[derive(Serialize)]
struct Findings {
    system: String,
    /// The version of Landlock.
    landlock: Option<u32>,
    /// `namespaces` or `base`.
    mode: Option<&'static str>,
    modes: [ModeFindings; 2],
    commands: Vec<CommandFindings>,
    advice: Vec<String>,
}

#[derive(Serialize)]
struct ModeFindings {
    name: &'static str,
    available: bool,
    reason: Option<String>,
    enforces: Vec<&'static str>,
    limits: Vec<&'static str>,
}

#[derive(Serialize)]
struct CommandFindings {
    tool: String,
    rule: String,
    runs: bool,
    program: Option<String>,
    layers: Vec<&'static str>,
    reason: Option<String>,
}

pub fn run(_: Args, global: &Global) -> Result<Exit, Failure> {
    let allowed = programs::namespaces_allowed().map_err(Failure::usage)?;
    let checks = match global.policy_file() {
        Some(_) => global.host()?.diagnose(),
        None => Vec::new(),
    };
    let (base, namespaces) = (Machine::probe(Mode::Base), Machine::probe(Mode::Namespaces));
    let used = namespaces.as_ref().ok().filter(|_| allowed).or(base.as_ref().ok());
    let uname = rustix::system::uname();
    let findings = Findings {
        system: [uname.sysname(), uname.release(), uname.machine()].map(|part| part.to_string_lossy()).join(" "),
        landlock: used.map(Machine::landlock),
        mode: used.map(|machine| name(machine.mode())),
        advice: advice(used, namespaces.is_ok()),
        modes: [describe(Mode::Base, &base), describe(Mode::Namespaces, &namespaces)],
        commands: checks.into_iter().map(CommandFindings::from).collect(),
    };
    if global.json { output::json(&findings) } else { findings.print() }?;
    Ok(Exit::passed(findings.commands.iter().all(|command| command.runs)))
}

fn name(mode: Mode) -> &'static str {
    if mode == Mode::Base { "base" } else { "namespaces" }
}

fn describe(mode: Mode, probed: &Result<Machine, toolmoat_confine::Error>) -> ModeFindings {
    let (mut enforces, mut limits) = (Vec::new(), Vec::new());
    let mut either = |holds, yes, no| if holds { enforces.push(yes) } else { limits.push(no) };
    if let Ok(machine) = probed {
        let namespaces = mode == Mode::Namespaces;
        either(
            machine.has_broker(),
            "the host carries out a command's changes, so it can write beside hidden and protected entries",
            "a command that may write is denied, because seccomp's listener is taken or Yama forbids reading a process",
        );
        either(
            namespaces,
            "files and processes outside the view do not exist for a command",
            "a command can list hidden directories, and learn the size and times of any file that it can name",
        );
        either(
            machine.has_loopback(),
            "a rule with `subprocesses` gets a loopback of its own",
            "a command has no loopback network, so tests cannot start servers",
        );
        either(
            machine.has_unix_sockets(),
            "such a rule can use Unix sockets among its own processes",
            "a command has no Unix sockets but for `socketpair`",
        );
        limits.extend(
            (machine.landlock() < 2).then_some("a temporary file cannot be linked or renamed into another directory"),
        );
        enforces
            .insert(0, "a command reads and writes only its view, reaches no network, and does not outlive its call");
    }
    let reason = probed.as_ref().err().map(|error| match error {
        toolmoat_confine::Error::Unsupported { reason } => reason.clone(),
        other => other.to_string(),
    });
    ModeFindings { name: name(mode), available: probed.is_ok(), reason, enforces, limits }
}

fn advice(used: Option<&Machine>, namespaces_work: bool) -> Vec<String> {
    let Some(machine) = used else {
        return vec![
            "run toolmoat on Linux 5.13 or later with Landlock, in a virtual machine if need be; the file and HTTP tools work here as they are".into(),
            "a rule with `unconfined = true` runs here, with all the access of this user".into(),
        ];
    };
    let mut advice = Vec::new();
    if machine.mode() == Mode::Base && namespaces_work {
        advice.push("unset TOOLMOAT_NAMESPACES, which turns namespaces off");
    } else if machine.mode() == Mode::Base {
        let is =
            |file, value| std::fs::read_to_string(format!("/proc/sys/{file}")).is_ok_and(|text| text.trim() == value);
        advice.extend(SWITCHES.iter().filter(|(file, value, _)| is(file, *value)).map(|(.., what)| *what));
        advice.push(
            "a container has to allow user namespaces and an unmasked /proc; with Docker that takes `--security-opt` \
             with `seccomp=unconfined`, `apparmor=unconfined` and `systempaths=unconfined`, which weaken the container",
        );
    } else if !machine.has_loopback() {
        advice.push("allow network namespaces, with `sysctl -w user.max_net_namespaces=15000`");
    } else if !machine.has_unix_sockets() {
        advice.push("Unix sockets take a kernel with version 9 of Landlock");
    }
    advice.extend(
        (machine.landlock() < 2).then_some("cargo and others move files between directories, which takes Linux 5.19"),
    );
    advice.into_iter().map(str::to_owned).collect()
}

impl From<RuleCheck> for CommandFindings {
    fn from(RuleCheck { tool, rule, verdict }: RuleCheck) -> Self {
        let (program, layers, reason) = match verdict {
            Ok((program, layers)) => (Some(program.to_string_lossy().into_owned()), layers, None),
            Err(reason) => (None, Vec::new(), Some(reason)),
        };
        Self { tool, rule, runs: reason.is_none(), program, layers, reason }
    }
}

impl Findings {
    fn print(&self) -> Result<(), Failure> {
        let landlock = self.landlock.map(|version| format!(", Landlock version {version}")).unwrap_or_default();
        output::line(format!("{}{landlock}", cell(&self.system)))?;
        for mode in &self.modes {
            let state = match &mode.reason {
                Some(reason) => format!("{}: {}", paint(BAD, "not available"), cell(reason)),
                None => paint(GOOD, if self.mode == Some(mode.name) { "in use" } else { "available" }),
            };
            output::line(format!("\n{} mode: {state}", paint(BOLD, mode.name)))?;
            mode.enforces.iter().try_for_each(|what| output::line(format!("  {} {what}", paint(GOOD, "+"))))?;
            mode.limits.iter().try_for_each(|what| output::line(format!("  {} {what}", paint(WARN, "-"))))?;
        }
        if !self.commands.is_empty() {
            output::line(format!("\n{}", paint(BOLD, "Commands in the policy")))?;
        }
        for command in &self.commands {
            let state = match (command.runs, command.layers.is_empty()) {
                (false, _) => paint(BAD, "cannot run"),
                (true, true) => paint(WARN, "unconfined"),
                (true, false) => paint(GOOD, "confined  "),
            };
            let detail = command.reason.as_ref().or(command.program.as_ref()).map_or("", String::as_str);
            output::line(format!(
                "  {state}  {}",
                cell(&format!("[tools.{}] {}: {detail}", command.tool, command.rule))
            ))?;
        }
        if !self.advice.is_empty() {
            output::line(format!("\n{}", paint(BOLD, "To get more")))?;
        }
        self.advice.iter().try_for_each(|advice| output::line(format!("  {advice}")))
    }
}
