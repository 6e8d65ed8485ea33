//! [`View`]: the workspace as one call sees it, and the steps before every change: lock, decide and audit.

use std::sync::Arc;

use rustix::fs::{FileType, Stat};
use rustix::io::Errno;
use toolmoat_policy::DenialKind;
use toolmoat_policy::workspace::{Access, Grant, Permit};

use super::beneath::{self, type_of};
use super::budget::{Budget, HandleSlot};
use super::command_scope::CommandScope;
use super::error::{FsError, Result};
use super::path::Name;
use super::resolver::{Kind, Resolver};
use super::root::Workspace;
use super::write_lock::WriteLock;
use crate::context::CallContext;
use crate::gate::{Action, Clearance, Gate};

const SEVERAL_NAMES: &str = "has several hard links, so changing it in place could change a file \
    outside the grant; write a new file and move it over this one";

/// The workspace under one call's grant. Open files share it, so that their writes count against the call.
pub struct View {
    pub(super) gate: Arc<Gate>,
    pub(super) workspace: Arc<Workspace>,
    /// Stands in for the table's own grant, in the view of a command whose rule widens it.
    wider: Option<Grant>,
    /// Set in the view through which a running command's calls are carried out.
    command: Option<CommandScope>,
    pub(super) budget: Budget,
}

impl View {
    /// The view that the call's table grants.
    pub fn new(gate: Arc<Gate>, workspace: Arc<Workspace>) -> Result<Self> {
        Self::with_grant(gate, workspace, None)
    }

    pub(crate) fn with_grant(gate: Arc<Gate>, workspace: Arc<Workspace>, wider: Option<Grant>) -> Result<Self> {
        let view = Self { budget: Budget::new(gate.context().clone()), gate, workspace, wider, command: None };
        view.create_granted_dirs()?;
        Ok(view)
    }

    /// The view of a command that has passed the gate.
    pub(crate) fn of_command(gate: Arc<Gate>, workspace: Arc<Workspace>, scope: CommandScope) -> Self {
        let (budget, wider) = (Budget::new(gate.context().clone()), Some(scope.paths.clone()));
        Self { budget, gate, workspace, wider, command: Some(scope) }
    }

    /// Creates the `write` entries that end in `/`. If one cannot be made, the first write there fails with the cause.
    fn create_granted_dirs(&self) -> Result<()> {
        for granted in self.resolver().grant.write.iter().filter(|granted| granted.create) {
            let Some(path) = granted.path.to_str() else { continue };
            if matches!(self.workspace.entry(path).and_then(|entry| entry.stat()), Ok(None) | Err(Errno::NOENT))
                && let Ok(permit) = self.resolver().decide(path, Kind::Dir, Access::Write)
                && !permit.asks()
                && let Err(error) = beneath::make_dirs(self.workspace.root(), self.audit_write(permit)?)
            {
                self.context().hint(format!("cannot create {:?}: {error}", granted.to_string()));
            }
        }
        Ok(())
    }

    /// The call's limits, clock and redactor.
    pub fn context(&self) -> &CallContext {
        self.gate.context()
    }

    /// Takes one of the handles that the call may hold open.
    pub fn handle_slot(&self) -> Result<HandleSlot> {
        self.budget.handle()
    }

    /// How many bytes the call has written.
    pub fn bytes_written(&self) -> u64 {
        self.budget.written()
    }

    pub(super) fn resolver(&self) -> Resolver<'_> {
        let grant = self.wider.as_ref().unwrap_or(&self.gate.config().paths);
        Resolver { gate: &self.gate, workspace: &self.workspace, grant, command: self.command.as_ref() }
    }

    pub(super) fn is_for_command(&self) -> bool {
        self.wider.is_some()
    }

    pub(super) fn write_lock(&self) -> Result<WriteLock> {
        WriteLock::acquire(&self.workspace, self.context())
    }

    /// Asks to change the entry at `path`, which the tool knows as `name`.
    pub(super) fn permit<'a>(&'a self, name: Name<'_>, path: &'a str, kind: Kind) -> Result<Permit<'a>> {
        let resolver = self.resolver();
        resolver.decide(path, kind, Access::Write).map_err(|refusal| resolver.deny(name, refusal))
    }

    /// Spends a permit: takes the change through the gate, and returns the path to act on.
    pub(super) fn audit_write<'a>(&self, permit: Permit<'a>) -> Result<&'a str> {
        self.audit_cleared(permit, None)
    }

    /// The same, for a change that a person may have had to approve.
    pub(super) fn audit_cleared<'a>(&self, permit: Permit<'a>, clearance: Option<&Clearance>) -> Result<&'a str> {
        let path = permit.request().path.to_str().ok_or(Errno::ILSEQ)?;
        match self.command {
            // An install makes 30,000 files, so the command's own record covers its changes.
            Some(_) => self.context().check()?,
            None => self.gate.pass(Action::Change(&permit, clearance))?,
        }
        Ok(path)
    }

    /// Refuses a file with several names. Another may be hidden, protected or outside, and there is no way to find out.
    pub(super) fn check_writable_in_place(&self, name: Name<'_>, stat: &Stat) -> Result<()> {
        match type_of(stat) {
            FileType::RegularFile if stat.st_nlink > 1 => {
                Err(self.resolver().refuse(name, DenialKind::UnsafeLink, SEVERAL_NAMES))
            }
            FileType::RegularFile => Ok(()),
            FileType::Symlink => Err(Errno::LOOP.into()),
            _ => Err(FsError::Special),
        }
    }
}
