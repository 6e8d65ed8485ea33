//! Spends a permit: works out the confinement, logs the command, and only then runs it.

use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use toolmoat_confine::{Command, Error, Observer, Report, Stream};
use toolmoat_policy::command::{Rule, join};
use toolmoat_policy::workspace::{Grant, Place};
use toolmoat_policy::{Capability, Denial};

use super::bind::{Program, wit};
use super::capture::Capture;
use super::programs::Missing;
use super::{Broker, Room, ending, request};
use crate::ambient;
use crate::call::{Effect, Scope, Stop};
use crate::workspace::Fault;

/// How often a running command reports progress.
const PROGRESS: Duration = Duration::from_millis(500);

/// Why a command gave no result.
pub(super) enum Refusal {
    Stop(Stop),
    /// Yet to be logged.
    Deny(Denial),
    /// Logged already.
    Denied(String),
    Failed(String),
    /// The cause, and the redacted end of what the command printed.
    Limit(String, String),
    TimedOut(String, wit::Output),
}

impl From<Stop> for Refusal {
    fn from(stop: Stop) -> Self {
        Self::Stop(stop)
    }
}

/// One command of one call.
pub(super) struct Job<'a> {
    pub(super) scope: &'a Scope,
    pub(super) broker: &'a Broker,
    pub(super) rule: &'a Rule,
    pub(super) line: String,
}

pub(super) fn run(scope: &Scope, room: &mut Room, program: Program) -> Result<wit::Output, Refusal> {
    let (rule, argv) = (program.permit.rule(), program.permit.argv());
    let broker = scope.grant().command.0.as_ref().ok_or_else(|| Refusal::Failed("no command is granted".into()))?;
    let job = Job { scope, broker, rule, line: join(argv) };
    if let Some(output) = super::script::play(&job, argv)? {
        return Ok(output);
    }
    rule.timeout.inspect(|&timeout| scope.extend(timeout));
    let file = job.program()?;
    job.create_dirs()?;
    let command = Command {
        argv: argv.iter().map(Into::into).collect(),
        cwd: program.cwd.as_deref().map_or(Ok(PathBuf::new()), |typed| job.cwd(typed))?,
        stdin: program.stdin,
        ..request::command(broker, scope.entry(), rule, file)
    };

    let started = Instant::now();
    let capture = || Capture::new(scope.redactor(), scope.limits().output as usize);
    let mut watch = Watch { job: &job, captures: [capture(), capture()], started, before: room.busy, reports: 0 };
    let report = job.start(&command, &mut watch);
    room.busy += started.elapsed();
    ending::conclude(&job, file, report?, watch.captures)
}

impl Job<'_> {
    fn deny(&self, reason: String) -> Refusal {
        Refusal::Deny(Denial::new(Capability::Command, self.line.as_str(), reason))
    }

    fn program(&self) -> Result<&Path, Refusal> {
        self.broker.programs.of(self.rule).map_err(|missing| match missing {
            Missing::NotInstalled => Refusal::Failed(missing.explain(&self.rule.words[0])),
            Missing::InWorkspace => self.deny(missing.explain(&self.rule.words[0])),
        })
    }

    fn writable(&self) -> impl Iterator<Item = &Place> {
        self.scope.entry().paths.write.iter().chain(&self.rule.write)
    }

    /// The kernel can grant only what exists.
    fn create_dirs(&self) -> Result<(), Refusal> {
        let workspace = &self.broker.workspace;
        for place in self.writable().filter(|place| place.create && !place.path.as_os_str().is_empty()) {
            let guarded =
                || workspace.rules().is_hidden(&place.path, true) || workspace.rules().is_protected(&place.path, true);
            if workspace.root().symlink_metadata(&place.path).is_ok() || guarded() {
                continue;
            }
            let name = place.to_string();
            self.scope.effect(Effect { capability: Capability::Workspace, target: &name, rule: &name, layers: &[] })?;
            if let Err(error) = workspace.make_dirs(&place.path) {
                self.scope.hint(format!("cannot create {name:?} for `{}`: {error}", self.rule));
            }
        }
        Ok(())
    }

    fn cwd(&self, typed: &str) -> Result<PathBuf, Refusal> {
        let grant = Grant { read: self.scope.entry().paths.read.clone(), write: self.writable().cloned().collect() };
        match self.broker.workspace.cwd(self.scope, &grant, typed) {
            Ok((_, path)) => Ok(path.into()),
            Err(Fault::Denied(text)) => Err(Refusal::Denied(text)),
            Err(Fault::Trap(ref trap)) if let Some(stop) = trap.downcast_ref::<Stop>() => Err(stop.clone().into()),
            Err(fault) => Err(Refusal::Failed(format!("cannot run in {typed:?}: {fault}"))),
        }
    }

    fn start(&self, command: &Command, watch: &mut Watch) -> Result<Report, Refusal> {
        let rule = self.rule.to_string();
        let log = |layers: &[&str]| {
            self.scope.effect(Effect { capability: Capability::Command, target: &self.line, rule: &rule, layers })
        };
        let ran = if self.rule.unconfined {
            log(&["unconfined"])?;
            toolmoat_confine::run_unconfined(self.broker.workspace.real_path(), command, watch)
        } else {
            let machine = ambient::programs::machine().map_err(|reason| self.unenforceable(reason))?;
            let keep_going = || self.scope.check().is_ok();
            let prepared = self.broker.indexed().and_then(|indexed| machine.prepare(indexed, command, &keep_going));
            let prepared = prepared.map_err(|error| self.explain(error))?;
            log(&prepared.layers())?;
            prepared.run(watch)
        };
        ran.map_err(|error| self.explain(error))
    }

    fn unenforceable(&self, reason: String) -> Refusal {
        self.scope.hint(format!(
            "`{}` cannot be confined here; `toolmoat doctor` says how to change that, and only `unconfined = true` \
             in its rule runs it without confinement",
            self.rule
        ));
        self.deny(reason)
    }

    /// The model hears the cause, and the operator alone hears of paths on the host and of hidden names.
    fn explain(&self, error: Error) -> Refusal {
        let told = |text: &str| {
            self.scope.hint(format!("`{}`: {error}", self.rule));
            text.to_owned()
        };
        match &error {
            Error::Unsupported { .. } => self.unenforceable(error.to_string()),
            Error::NeedsNamespaces { entry, .. } => {
                self.scope.hint(format!(
                    "`{}` needs namespaces because of {entry:?}; narrow `write` to directories that hold no hidden or \
                     protected entry, or see `toolmoat doctor`",
                    self.rule
                ));
                self.deny(error.to_string())
            }
            Error::Unfit { .. } => self.deny(told("its rule names a path that cannot be given to a command")),
            Error::CwdOutside { .. } => self.deny(error.to_string()),
            Error::TooLarge { .. } => Refusal::Limit(error.to_string(), String::new()),
            Error::Interrupted => match self.scope.check() {
                Err(Stop::Limit(_)) | Ok(()) => Stop::Limit(error.to_string()).into(),
                Err(stop) => stop.into(),
            },
            Error::Os { source, .. } if source.kind() == std::io::ErrorKind::ArgumentListTooLong => {
                Refusal::Failed("an argument is too long for the system; pass it as `stdin` or in a file".into())
            }
            Error::Os { source, .. } => Refusal::Failed(told(&format!("the program could not be started: {source}"))),
        }
    }
}

/// Keeps what a command prints, tells the caller that it is alive, and ends it when its time is up.
struct Watch<'a> {
    job: &'a Job<'a>,
    captures: [Capture; 2],
    started: Instant,
    before: Duration,
    reports: u128,
}

impl Observer for Watch<'_> {
    fn output(&mut self, stream: Stream, bytes: &[u8]) {
        self.captures[usize::from(stream == Stream::Stderr)].push(bytes);
    }

    fn keep_going(&mut self) -> bool {
        let (Job { scope, rule, .. }, elapsed) = (self.job, self.started.elapsed());
        let due = elapsed.as_millis() / PROGRESS.as_millis();
        if std::mem::replace(&mut self.reports, due) < due {
            let printed: u64 = self.captures.iter().map(Capture::printed).sum();
            let message = format!("`{rule}` has run for {:.1} s and printed {printed} bytes", elapsed.as_secs_f64());
            scope.progress((self.before + elapsed).as_secs_f64(), None, Some(message));
        }
        rule.timeout.is_none_or(|timeout| elapsed < timeout) && scope.check().is_ok()
    }
}
