//! The workspace as one call sees it, and the two steps before every act: decide and audit.

use std::path::Path;
use std::sync::Arc;

use rustix::fs::FileType;
use rustix::io::Errno;
use toolmoat_policy::workspace::{self as policy, Access, Grant, Permit, Request};
use toolmoat_policy::{Capability, Denial};

use super::Shared;
use super::budget::Spent;
use super::fault::{Fault, Result};
use super::path::{self, Name};
use crate::call::{Effect, Scope};

/// One call's hold on the workspace. Open files share it, so that their writes count against the call.
pub(super) struct View {
    pub(super) scope: Arc<Scope>,
    pub(super) shared: Arc<Shared>,
    pub(super) spent: Spent,
}

impl View {
    /// Creates the `write` entries that end in `/`. If that fails, so does the first write there, with the cause.
    pub(super) fn new(scope: Arc<Scope>, shared: Arc<Shared>) -> Self {
        let grant = &scope.entry().paths;
        for place in grant.write.iter().filter(|place| place.create) {
            let request = Request { path: &place.path, is_dir: true, access: Access::Write };
            if policy::decide(grant, &shared.rules, request).is_ok() {
                let _ = shared.make_dirs(&place.path);
            }
        }
        Self { scope, shared, spent: Spent::default() }
    }

    pub(super) fn sight(&self) -> Sight<'_> {
        Sight { scope: &self.scope, shared: &self.shared, grant: &self.scope.entry().paths }
    }

    /// Asks to change the entry at `path`, which the guest knows as `name`.
    pub(super) fn permit<'a>(&'a self, name: Name<'_>, path: &'a str, kind: Kind) -> Result<Permit<'a>> {
        let sight = self.sight();
        sight.decide(path, kind, Access::Write).map_err(|denial| sight.deny(name, denial))
    }

    /// Spends a permit: logs the change that it allows, and returns the path to act on.
    pub(super) fn announce<'a>(&self, permit: Permit<'a>) -> Result<&'a str> {
        let path = permit.request().path.to_str().ok_or(Errno::ILSEQ)?;
        let (target, rule) = (path::shown(path), &permit.rule());
        self.scope.effect(Effect { capability: Capability::Workspace, target, rule, layers: &[] })?;
        Ok(path)
    }
}

/// What the rules need to know of an entry's type.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Kind {
    File,
    Dir,
    /// A link or an absent entry. It must pass the rules for files and those for directories.
    Either,
}

impl From<FileType> for Kind {
    fn from(file_type: FileType) -> Self {
        match file_type {
            FileType::Directory => Self::Dir,
            FileType::Symlink | FileType::Unknown => Self::Either,
            _ => Self::File,
        }
    }
}

/// The workspace under one grant.
#[derive(Clone, Copy)]
pub(super) struct Sight<'a> {
    pub(super) scope: &'a Scope,
    pub(super) shared: &'a Shared,
    pub(super) grant: &'a Grant,
}

impl<'a> Sight<'a> {
    pub(super) fn decide(self, path: &'a str, kind: Kind, access: Access) -> Result<Permit<'a>, Denial> {
        let path = Path::new(path);
        let decide = |is_dir| policy::decide(self.grant, &self.shared.rules, Request { path, is_dir, access });
        match kind {
            Kind::Either => decide(false).and_then(|_| decide(true)),
            _ => decide(kind == Kind::Dir),
        }
    }

    /// Whether reading would be allowed, at less cost than `decide`.
    pub(super) fn sees(self, path: &str, kind: Kind) -> bool {
        let sees = |is_dir| policy::is_visible(self.grant, &self.shared.rules, Path::new(path), is_dir);
        if kind == Kind::Either { sees(false) && sees(true) } else { sees(kind == Kind::Dir) }
    }

    /// Logs a denial under the name that the guest used.
    pub(super) fn deny(self, name: Name<'_>, denial: Denial) -> Fault {
        self.log(policy::restate(denial, &name.to_string(), false))
    }

    /// Logs a denial that no line of policy would lift. `why` goes on from the quoted name.
    pub(super) fn refuse(self, name: Name<'_>, why: &str) -> Fault {
        self.log(policy::refusal(&name.to_string(), why))
    }

    pub(super) fn log(self, denial: Denial) -> Fault {
        self.scope.deny(denial).map_or_else(Fault::from, Fault::Denied)
    }
}
