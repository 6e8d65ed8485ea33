//! The data that the host keeps for a component, outside the workspace: its `scratch`, `state` and `vars`.

use std::fmt;
use std::path::Path;

use crate::denial::{Capability, Denial, DenialKind, quote};
use crate::variable::is_variable_name;
use crate::workspace::{self, Access};

/// Where a component finds its scratch directory.
pub const SCRATCH: &str = "/tmp";
/// Where it finds it when [`SCRATCH`] would stand in front of a part of the workspace.
pub const SCRATCH_ASIDE: &str = "/.toolmoat-tmp";

/// One table's `scratch`, `state` and `vars`.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    /// Each call has a private directory.
    pub scratch: bool,
    /// It may keep values between calls.
    pub state: bool,
    /// The conversation's variables that it may read, sorted.
    pub vars: Vec<String>,
}

impl Grant {
    /// Everything that it allows.
    pub fn requests(&self) -> impl Iterator<Item = Request> {
        let switches = [self.scratch.then_some(Request::Scratch), self.state.then_some(Request::State)];
        switches.into_iter().flatten().chain(self.vars.iter().cloned().map(Request::Variable))
    }
}

/// What a component asks for.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Request {
    /// Its scratch directory.
    Scratch,
    /// Its state.
    State,
    /// The value of the variable with this name.
    Variable(String),
}

impl Request {
    /// The key of a table that grants it.
    pub fn key(&self) -> &'static str {
        match self {
            Self::Scratch => "scratch",
            Self::State => "state",
            Self::Variable(_) => "vars",
        }
    }

    /// What the audit log files it under.
    pub fn capability(&self) -> Capability {
        match self {
            Self::Scratch => Capability::Scratch,
            Self::State => Capability::State,
            Self::Variable(_) => Capability::Variable,
        }
    }
}

/// Goes on from "a tool can".
impl fmt::Display for Request {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::Scratch => f.write_str("use a scratch directory"),
            Self::State => f.write_str("keep state between calls"),
            Self::Variable(name) => write!(f, "read the variable {}", quote(name)),
        }
    }
}

/// Permission for one [`Request`].
#[must_use]
#[derive(Debug)]
pub struct Permit(Request);

impl Permit {
    /// What was approved.
    pub fn request(&self) -> &Request {
        &self.0
    }
}

/// Judges `request`.
pub fn decide(grant: &Grant, request: Request) -> Result<Permit, Denial> {
    if grant.requests().any(|granted| granted == request) {
        return Ok(Permit(request));
    }
    let (target, fix) = match &request {
        Request::Variable(name) => (name.as_str(), is_variable_name(name).then(|| format!("vars = [{}]", quote(name)))),
        other => (other.key(), Some(format!("{} = true", other.key()))),
    };
    let reason = format!("this tool may not {request}");
    Err(Denial { fix, ..Denial::new(request.capability(), DenialKind::NotGranted, target, reason) })
}

/// The path of the scratch directory for a tool with `paths`. `tmp_is_taken` says that the workspace has an entry `tmp`.
///
/// A guest starts in `/`, which is the workspace, and its C library makes the same request for `tmp/a` and `/tmp/a`.
/// So the workspace keeps that name wherever the tool could read or make something under it.
pub fn scratch_path(paths: &workspace::Grant, tmp_is_taken: bool) -> &'static str {
    let tmp = Path::new("tmp");
    let reaches = |access| paths.places(access).any(|place| place.covers(tmp) || place.path.starts_with(tmp));
    if reaches(Access::Write) || (tmp_is_taken && reaches(Access::Read)) { SCRATCH_ASIDE } else { SCRATCH }
}
