//! The things that a tool can do, as the gate sees them.

use toolmoat_policy::{Capability, command, http, workspace};

/// Something that the policy grants and that is about to happen. Whatever has an effect carries its permit.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    /// Something about a workspace entry is about to reach the tool.
    Read {
        /// The entry's real path from the root.
        path: &'a str,
        /// How much of it.
        extent: Extent,
    },
    /// A workspace entry is about to be created, changed or removed.
    Change(&'a workspace::Permit<'a>),
    /// A command is about to start.
    Command {
        /// Its command line and rule.
        permit: &'a command::Permit,
        /// The kernel's layers that confine it.
        layers: &'a [&'a str],
    },
    /// A host name that the tool chose is about to be looked up, which carries it off this machine.
    LookUp(&'a http::Permit),
    /// A request is about to be sent.
    Request(&'a http::Permit),
}

/// How much of an entry a read reveals.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Extent {
    /// A file's contents.
    Contents,
    /// The names in a directory.
    Listing,
    /// Whether a file or a link is there, and its size, times and target.
    FileMetadata,
    /// That a directory is there, and its times.
    DirMetadata,
}

/// An action as the audit log describes it, before redaction.
pub(super) struct Effect<'a> {
    pub(super) capability: Capability,
    pub(super) target: String,
    /// The rule that allows it.
    pub(super) rule: String,
    pub(super) layers: &'a [&'a str],
}

impl<'a> Action<'a> {
    /// `None` for a read, which has no record of its own.
    pub(super) fn effect(self) -> Option<Effect<'a>> {
        let effect = |capability, target, rule| Effect { capability, target, rule, layers: &[] };
        Some(match self {
            Self::Read { .. } => return None,
            Self::Change(permit) => {
                let path = permit.request().path.to_string_lossy();
                effect(Capability::Workspace, if path.is_empty() { ".".into() } else { path.into() }, permit.rule())
            }
            Self::Command { permit, layers } => Effect {
                layers,
                ..effect(Capability::Command, command::join(permit.argv()), permit.rule().to_string())
            },
            Self::LookUp(permit) => {
                let target = format!("look up {}", permit.url().host_str().unwrap_or_default());
                effect(Capability::Http, target, permit.rule().to_string())
            }
            Self::Request(permit) => effect(Capability::Http, permit.target(), permit.rule().to_string()),
        })
    }
}
