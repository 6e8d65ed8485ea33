//! [`Resolver`]: the workspace under one grant, and the verdicts on single entries from which paths are resolved.

use std::path::Path;

use rustix::fs::FileType;
use rustix::io::Errno;
use toolmoat_policy::DenialKind;
use toolmoat_policy::command::EntryKind;
use toolmoat_policy::workspace::{self as policy, Access, Grant, Permit, Refusal, Request};

use super::command_scope::CommandScope;
use super::error::{FsError, Result};
use super::path::Name;
use super::root::Workspace;
use crate::context::CallContext;
use crate::gate::{Action, Extent, Gate};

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

impl Kind {
    /// What a look at the metadata of such an entry reveals.
    pub(super) fn metadata(self) -> Extent {
        if self == Self::Dir { Extent::DirMetadata } else { Extent::FileMetadata }
    }
}

#[derive(Clone, Copy)]
pub(super) struct Resolver<'a> {
    pub(super) gate: &'a Gate,
    pub(super) workspace: &'a Workspace,
    pub(super) grant: &'a Grant,
    /// Set in the view of a running command.
    pub(super) command: Option<&'a CommandScope>,
}

impl<'a> Resolver<'a> {
    pub(super) fn context(self) -> &'a CallContext {
        self.gate.context()
    }

    pub(super) fn decide(self, path: &'a str, kind: Kind, access: Access) -> Result<Permit<'a>, Refusal> {
        let path = Path::new(path);
        if let Some(command) = self.command.filter(|_| access == Access::Write) {
            let kind = match kind {
                Kind::File => EntryKind::File,
                Kind::Dir => EntryKind::Dir,
                Kind::Either => EntryKind::Link,
            };
            return command.decide_change(&self.workspace.rules, path, kind);
        }
        let decide = |is_dir| policy::decide(self.grant, &self.workspace.rules, Request { path, is_dir, access });
        match kind {
            Kind::Either => decide(false).and_then(|_| decide(true)),
            _ => decide(kind == Kind::Dir),
        }
    }

    /// Whether reading would be allowed. It spares the words of a refusal, which a listing has no use for.
    pub(super) fn is_visible(self, path: &str, kind: Kind) -> bool {
        let visible = |is_dir| policy::is_visible(self.grant, &self.workspace.rules, Path::new(path), is_dir);
        if kind == Kind::Either { visible(false) && visible(true) } else { visible(kind == Kind::Dir) }
    }

    /// Takes a read of the visible entry at `path` through the gate.
    pub(super) fn pass_read(self, path: &str, extent: Extent) -> Result<()> {
        // A command took the labels of its whole view when it started.
        if self.command.is_some() {
            return Ok(());
        }
        let labels = self.workspace.labels().map(|labels| match extent {
            Extent::Contents | Extent::FileMetadata => labels.of(path.as_ref(), false),
            Extent::Listing => labels.of(path.as_ref(), true),
            Extent::DirMetadata => labels.of_name(path.as_ref(), true),
        });
        Ok(self.gate.pass(Action::Read { path, extent, labels: labels.unwrap_or_default() })?)
    }

    /// Logs a denial under the name that the tool used, so that it does not tell where a link leads.
    pub(super) fn deny(self, name: Name<'_>, refusal: Refusal) -> FsError {
        let Some(command) = self.command else { return self.gate.deny(refusal.of(&name.to_string())).into() };
        // A command has places outside too, so the broker takes such a path from here.
        if refusal.kind == DenialKind::OutsideWorkspace {
            return Errno::XDEV.into();
        }
        command.denials.add(refusal.of(&name.to_string()));
        Errno::ACCESS.into()
    }

    /// Logs a denial that no line of policy would lift. `why` goes on from the quoted name.
    pub(super) fn refuse(self, name: Name<'_>, kind: DenialKind, why: &str) -> FsError {
        self.deny(name, Refusal::new(kind, why))
    }
}
