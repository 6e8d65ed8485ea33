//! The same interface for systems that have no Landlock: the probe fails, so nothing can be run.

use std::convert::Infallible;
use std::fs::File;
use std::os::fd::OwnedFd;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::child::Child;
use crate::error::Error;
use crate::files::Files;
use crate::marks::{Kind, Marks};
use crate::plan::{Mode, Plan};

/// What this kernel enforces. Here there is no such value.
#[derive(Debug)]
pub struct Machine(Infallible);

impl Machine {
    /// Says why commands cannot be confined here.
    pub fn probe(_: Mode) -> Result<Self, Error> {
        let (os, arch) = (std::env::consts::OS, std::env::consts::ARCH);
        Err(Error::Unsupported { reason: format!("that takes Linux on x86-64 or AArch64, and this is {os} on {arch}") })
    }

    /// The mode that was probed.
    pub fn mode(&self) -> Mode {
        match self.0 {}
    }

    /// The version of Landlock in use.
    pub fn landlock(&self) -> u32 {
        match self.0 {}
    }

    /// Whether there is a broker.
    pub fn has_broker(&self) -> bool {
        match self.0 {}
    }

    /// Whether a command can have a loopback network of its own.
    pub fn has_loopback(&self) -> bool {
        match self.0 {}
    }

    /// Whether a command with such a network can use Unix sockets.
    pub fn has_unix_sockets(&self) -> bool {
        match self.0 {}
    }

    /// Tries the rules on the workspace's own file system.
    pub fn try_workspace(&self, _: &Index) -> Result<(), Error> {
        match self.0 {}
    }

    /// Works out the rules for `plan`.
    pub fn prepare(&self, _: &Index, _: &Plan, _: &dyn Fn() -> bool) -> Result<Prepared, Error> {
        match self.0 {}
    }
}

/// The hidden entries of one workspace.
#[derive(Debug, Clone)]
pub struct Index(());

impl Index {
    /// Keeps nothing, as nothing will run.
    pub fn new(_: File, _: PathBuf, _: impl Fn(&Path, Kind) -> Marks + Send + Sync + 'static) -> Self {
        Self(())
    }
}

/// A command that is ready to start. Here there is no such value.
pub struct Prepared(Infallible);

impl Prepared {
    /// The layers that will confine it.
    pub fn layers(&self) -> Vec<&'static str> {
        match self.0 {}
    }

    /// Says which real paths outside the workspace the command can read.
    pub fn reads_outside(&self) -> Box<dyn Fn(&Path) -> bool + Send + Sync> {
        match self.0 {}
    }

    /// Makes its standard input a pipe.
    pub fn pipe_stdin(&mut self) -> Result<OwnedFd, Error> {
        match self.0 {}
    }

    /// Starts the command.
    pub fn spawn(self, _: Arc<dyn Files>) -> Result<Child, Error> {
        match self.0 {}
    }
}
