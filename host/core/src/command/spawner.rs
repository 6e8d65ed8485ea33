//! [`Spawner`]: what turns a permitted command into a process.

use std::fmt;
use std::sync::Arc;

use toolmoat_confine::{Observer, Report};

use super::error::CommandError;
use super::invocation::Invocation;
use super::kernel::Ready;
use crate::workspace::Denials;

/// Decides how each permitted command is started. A test implements this to script commands or to watch them.
///
/// The policy has allowed the command by the time that it gets here. Whatever the spawner returns, the command is
/// logged before it runs, and its output is redacted and cut.
pub trait Spawner: Send + Sync {
    /// Gets one command ready. Nothing runs yet.
    fn prepare<'a>(&self, launch: Launch<'a>) -> Process<'a>;
}

/// The default [`Spawner`]: every command really runs, confined as its rule says.
#[derive(Debug, Clone, Copy, Default)]
#[non_exhaustive]
pub struct KernelSpawner;

impl Spawner for KernelSpawner {
    fn prepare<'a>(&self, launch: Launch<'a>) -> Process<'a> {
        launch.on_kernel()
    }
}

/// A permitted command, as a [`Spawner`] sees it.
pub struct Launch<'a>(pub(super) Invocation<'a>);

impl<'a> Launch<'a> {
    /// The command line, program first.
    pub fn argv(&self) -> &'a [String] {
        self.0.request.permit.argv()
    }

    /// Has the command really run, confined as its rule says.
    pub fn on_kernel(self) -> Process<'a> {
        Process(Ready::new(self.0).map(|ready| Box::new(ready) as _))
    }
}

/// A command that is ready to run, or the reason why it cannot.
#[must_use]
pub struct Process<'a>(pub(super) Result<Box<dyn Runnable + 'a>, CommandError>);

impl<'a> Process<'a> {
    /// Has `runnable` stand for the command.
    pub fn new(runnable: impl Runnable + 'a) -> Self {
        Self(Ok(Box::new(runnable)))
    }
}

/// A command that can be run once it has passed the gate.
pub trait Runnable {
    /// What confines the command, for the audit log.
    fn layers(&self) -> Vec<&'static str>;

    /// Runs it to its end.
    fn run(self: Box<Self>, denials: &Arc<Denials>, observer: &mut dyn Observer) -> Result<Report, CommandError>;
}

impl Runnable for Ready<'_> {
    fn layers(&self) -> Vec<&'static str> {
        Ready::layers(self)
    }

    fn run(self: Box<Self>, denials: &Arc<Denials>, observer: &mut dyn Observer) -> Result<Report, CommandError> {
        Ready::run(*self, denials, observer)
    }
}

impl fmt::Debug for Launch<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Launch").finish_non_exhaustive()
    }
}

impl fmt::Debug for Process<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Process").finish_non_exhaustive()
    }
}
