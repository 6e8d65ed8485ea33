//! The things that a tool can do, as the gate sees them.

use toolmoat_policy::flow::Labels;
use toolmoat_policy::{Capability, command, data, http, workspace};

/// Proof that the flow rules let one effect through, or that a person approved it. Only the gate makes one.
#[derive(Debug)]
#[must_use]
pub struct Clearance(pub(super) ());

/// Something that the policy grants and that is about to happen. Whatever has an effect carries its permit.
#[derive(Clone, Copy)]
pub enum Action<'a> {
    /// Something about a workspace entry is about to reach the tool.
    Read {
        /// The entry's real path from the root.
        path: &'a str,
        /// How much of it.
        extent: Extent,
        /// What it brings.
        labels: Labels,
    },
    /// A workspace entry is about to be created, changed or removed. One that the policy marks `ask` needs a clearance.
    Change(&'a workspace::Permit<'a>, Option<&'a Clearance>),
    /// A command is about to start.
    Command {
        /// Its command line and rule.
        permit: &'a command::Permit,
        /// The kernel's layers that confine it.
        layers: &'a [&'a str],
        /// Those of everything that it could read.
        labels: Labels,
        /// That it may start.
        clearance: &'a Clearance,
    },
    /// A host name that the tool chose is about to be looked up, which carries it off this machine.
    LookUp(&'a http::Permit, &'a Clearance),
    /// A request is about to be sent.
    Request(&'a http::Permit, &'a Clearance),
    /// The response to a request is about to reach the tool.
    Response(&'a http::Permit),
    /// A server's tool or the embedder's function is about to be called.
    Call {
        /// The tool's name.
        tool: &'a str,
        /// What its result brings, and all that a server could have read.
        labels: Labels,
        /// That it may be called.
        clearance: &'a Clearance,
    },
    /// A tool is about to change this key of its state, or to make the first entry in this scratch directory.
    Keep(&'a data::Permit, &'a str),
    /// Something about a table's state is about to reach the tool.
    ReadState {
        /// The table's name.
        table: &'a str,
        /// Those of the conversations that changed it.
        labels: Labels,
    },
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
    /// The labels of the data that it lets the tool have.
    pub(super) fn brings(self) -> Labels {
        match self {
            Self::Read { labels, .. } | Self::Command { labels, .. } | Self::Call { labels, .. } => labels,
            Self::ReadState { labels, .. } => labels,
            Self::Response(permit) => permit.rule().brings(),
            Self::Change(..) | Self::LookUp(..) | Self::Request(..) | Self::Keep(..) => Labels::default(),
        }
    }

    /// Where that data comes from.
    pub(super) fn source(self) -> String {
        match self {
            Self::Read { path, .. } => if path.is_empty() { "." } else { path }.to_owned(),
            Self::Response(permit) => permit.target(),
            Self::ReadState { table, .. } => format!("the state of [tools.{table}]"),
            _ => self.effect().map(|effect| effect.target).unwrap_or_default(),
        }
    }

    /// `None` for a read, which has no record of its own.
    pub(super) fn effect(self) -> Option<Effect<'a>> {
        let effect = |capability, target, rule| Effect { capability, target, rule, layers: &[] };
        Some(match self {
            Self::Read { .. } | Self::ReadState { .. } | Self::Response(_) => return None,
            Self::Keep(permit, target) => {
                effect(permit.request().capability(), target.to_owned(), permit.request().key().to_owned())
            }
            Self::Call { tool, .. } => effect(Capability::Call, tool.to_owned(), "calls".to_owned()),
            Self::Change(permit, _) => {
                let path = permit.request().path.to_string_lossy();
                effect(Capability::Workspace, if path.is_empty() { ".".into() } else { path.into() }, permit.rule())
            }
            Self::Command { permit, layers, .. } => Effect {
                layers,
                ..effect(Capability::Command, command::join(permit.argv()), permit.rule().to_string())
            },
            Self::LookUp(permit, _) => {
                let target = format!("look up {}", permit.url().host_str().unwrap_or_default());
                effect(Capability::Http, target, permit.rule().to_string())
            }
            Self::Request(permit, _) => effect(Capability::Http, permit.target(), permit.rule().to_string()),
        })
    }
}
