//! A running command, confined or not.

use crate::error::Error;
use crate::report::{Observer, Report};

/// A running command. It may move to another thread, and may outlive the thread that started it.
///
/// Dropping it kills the command's processes. Only [`wait`](Self::wait) reads the command's output
/// and checks the limits and the workspace, so call that without delay.
#[must_use = "dropping a `Child` kills the command"]
pub struct Child(Box<dyn Process>);

/// One way of running a command. Dropping the value kills the command's processes.
pub(crate) trait Process: Send {
    fn wait(self: Box<Self>, observer: &mut dyn Observer) -> Result<Report, Error>;
}

impl Child {
    pub(crate) fn new(process: impl Process + 'static) -> Self {
        Self(Box::new(process))
    }

    /// Follows the command to its end, on this thread. When this returns or unwinds, its processes have been killed.
    ///
    /// A confined command sets itself up after `spawn` has returned, so a layer that could not be applied and a program
    /// that could not be executed are reported here.
    pub fn wait(self, observer: &mut dyn Observer) -> Result<Report, Error> {
        self.0.wait(observer)
    }
}

impl std::fmt::Debug for Child {
    fn fmt(&self, formatter: &mut std::fmt::Formatter) -> std::fmt::Result {
        formatter.debug_struct("Child").finish_non_exhaustive()
    }
}
