//! Gets a command ready for the kernel, and words the kernel's refusals.

use std::os::fd::OwnedFd;
use std::path::PathBuf;
use std::sync::Arc;

use toolmoat_confine::{Child, Error, Observer, Plan, Prepared, Report};
use toolmoat_policy::DenialKind;
use toolmoat_policy::command::Reach;

use super::error::CommandError;
use super::files::CommandFiles;
use super::home::kept_home;
use super::invocation::Invocation;
use super::network;
use super::plan::plan;
use super::programs::Missing;
use crate::ambient;
use crate::context::Abort;
use crate::outcome::LimitKind;
use crate::proxy::Proxy;
use crate::workspace::{Denials, FsError, Name, View};

/// A command whose confinement has been worked out. Nothing has started.
pub(super) struct Ready<'a> {
    invocation: Invocation<'a>,
    how: How,
    proxy: Option<Proxy>,
}

/// A command that runs, and the proxy that serves it until it ends.
pub(super) struct Started {
    pub(super) child: Child,
    _proxy: Option<Proxy>,
}

impl Started {
    pub(super) fn wait(self, observer: &mut dyn Observer) -> Result<Report, Error> {
        self.child.wait(observer)
    }
}

enum How {
    Confined(Box<Prepared>),
    Unconfined(Box<Plan>),
}

impl<'a> Ready<'a> {
    pub(super) fn new(invocation: Invocation<'a>) -> Result<Self, CommandError> {
        let Invocation { gate, table, request } = invocation;
        let (rule, context) = (invocation.rule(), invocation.context());
        let program = table.programs.of(rule).map_err(|missing| match missing {
            Missing::NotInstalled => CommandError::failed(context, missing.explain(&rule.words[0])),
            Missing::InWorkspace => invocation.deny(DenialKind::NotGranted, missing.explain(&rule.words[0])),
        })?;
        let home = rule.keep_home.then(|| kept_home(gate, &table.workspace)).transpose().map_err(|error| {
            context.hint(format!("`{rule}` has `keep_home`, but its home cannot be made: {error}"));
            CommandError::failed(context, "the command's home directory could not be made")
        })?;
        let mut plan = Plan {
            home,
            shared_loopback: request.loopback.clone(),
            long_lived: request.is_job || gate.config().server.is_some(),
            argv: request.permit.argv().iter().map(Into::into).collect(),
            cwd: working_dir(invocation)?,
            stdin: request.stdin.clone(),
            ..plan(table, &gate.config().paths, rule, program)
        };
        let proxy = network::connect(invocation, &mut plan)?;
        if rule.unconfined {
            return Ok(Self { invocation, proxy, how: How::Unconfined(plan.into()) });
        }
        let machine = ambient::programs::machine().map_err(|reason| unenforceable(invocation, reason))?;
        let prepared = table.index().and_then(|index| machine.prepare(index, &plan, &|| context.check().is_ok()));
        Ok(Self { invocation, proxy, how: How::Confined(prepared.map_err(|error| explain(invocation, error))?.into()) })
    }

    pub(super) fn layers(&self) -> Vec<&'static str> {
        match &self.how {
            How::Confined(prepared) => prepared.layers(),
            How::Unconfined(_) => vec!["unconfined"],
        }
    }

    /// Makes its standard input a pipe, and returns the end to write to.
    pub(super) fn pipe_stdin(&mut self) -> Result<OwnedFd, CommandError> {
        let invocation = self.invocation;
        let How::Confined(prepared) = &mut self.how else {
            return Err(invocation.deny(DenialKind::Unenforceable, "a server cannot be `unconfined`".to_owned()));
        };
        prepared.pipe_stdin().map_err(|error| explain(invocation, error))
    }

    /// Starts the command. What the broker refuses it goes to `denials`.
    pub(super) fn spawn(self, denials: &Arc<Denials>) -> Result<Started, CommandError> {
        let Invocation { gate, table, .. } = self.invocation;
        let child = match self.how {
            How::Confined(prepared) => {
                let outside = prepared.reads_outside().into();
                prepared.spawn(Arc::new(CommandFiles::new(
                    gate,
                    table,
                    self.invocation.rule(),
                    denials.clone(),
                    outside,
                )))
            }
            How::Unconfined(plan) => toolmoat_confine::spawn_unconfined(table.workspace.real_path(), &plan),
        };
        child.map(|child| Started { child, _proxy: self.proxy }).map_err(|error| explain(self.invocation, error))
    }

    pub(super) fn run(self, denials: &Arc<Denials>, observer: &mut dyn Observer) -> Result<Report, CommandError> {
        let invocation = self.invocation;
        self.spawn(denials)?.wait(observer).map_err(|error| explain(invocation, error))
    }
}

/// Makes the command's view, which creates its granted directories, and finds its working directory there.
fn working_dir(invocation: Invocation<'_>) -> Result<PathBuf, CommandError> {
    let Invocation { gate, table, request } = invocation;
    let paths = Reach::new(&gate.config().paths, invocation.rule()).paths();
    let view = View::with_grant(gate.clone(), table.workspace.clone(), Some(paths));
    let found = view.and_then(|view| match &request.cwd {
        Some(typed) => view.locate_dir(Name::typed(typed)),
        None => Ok(String::new()),
    });
    found.map(PathBuf::from).map_err(|error| match error {
        FsError::Denied(text) => CommandError::Denied(text),
        FsError::Aborted(abort) => abort.into(),
        error => {
            let typed = request.cwd.as_deref().unwrap_or(".");
            CommandError::failed(invocation.context(), format!("cannot run in {typed:?}: {error}"))
        }
    })
}

fn unenforceable(invocation: Invocation<'_>, reason: String) -> CommandError {
    invocation.context().hint(format!(
        "`{}` cannot be confined here; `toolmoat doctor` says how to change that, and only `unconfined = true` \
         in its rule runs it without confinement",
        invocation.rule()
    ));
    invocation.deny(DenialKind::Unenforceable, reason)
}

/// The model hears the cause, and the operator alone hears of paths on the host and of hidden names.
fn explain(invocation: Invocation<'_>, error: Error) -> CommandError {
    let (rule, context) = (invocation.rule(), invocation.context());
    let tell_operator = || context.hint(format!("`{rule}`: {error}"));
    match &error {
        Error::Unsupported { .. } | Error::NeedsBroker { .. } => unenforceable(invocation, error.to_string()),
        Error::Unfit { .. } => {
            tell_operator();
            invocation.deny(DenialKind::Unenforceable, "its rule names a path that cannot be given to a command".into())
        }
        Error::CwdOutside { .. } => invocation.deny(DenialKind::NotGranted, error.to_string()),
        Error::TooLarge { .. } => CommandError::limit(context, LimitKind::Resources, error.to_string()),
        Error::Interrupted => match context.check() {
            Err(Abort::Limit(_)) | Ok(()) => Abort::limit(LimitKind::Timeout, error.to_string()).into(),
            Err(abort) => abort.into(),
        },
        Error::Os { source, .. } if source.kind() == std::io::ErrorKind::ArgumentListTooLong => {
            CommandError::failed(context, "an argument is too long for the system; pass it as `stdin` or in a file")
        }
        Error::Os { source, .. } => {
            tell_operator();
            CommandError::failed(context, format!("the program could not be started: {source}"))
        }
    }
}
