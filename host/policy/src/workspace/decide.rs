//! The decision on one entry of the workspace.

use std::collections::HashSet;
use std::path::Path;

use super::grant::{Access, Grant, PathGrant};
use super::path::{is_inside, show, spelling};
use super::rules::Rules;
use crate::denial::{Capability, Denial, DenialKind, quote, some_of};

/// An entry that a tool has reached.
#[derive(Clone, Copy, Debug)]
pub struct Request<'a> {
    /// Its real path from the root, after links: plain names only, and none for the root.
    pub path: &'a Path,
    /// Whether it is, or would be, a directory.
    pub is_dir: bool,
    /// What is to be done with it.
    pub access: Access,
}

/// Permission for one [`Request`].
#[must_use]
#[derive(Debug)]
pub struct Permit<'a> {
    request: Request<'a>,
    place: &'a PathGrant,
    asks: bool,
}

impl<'a> Permit<'a> {
    /// For a protected entry that a command's rule unlocks by the grant `place`.
    pub(crate) fn unlocked(request: Request<'a>, place: &'a PathGrant) -> Self {
        Self { request, place, asks: false }
    }

    /// What was approved.
    pub fn request(&self) -> Request<'a> {
        self.request
    }

    /// Whether a person must approve this change first.
    pub fn asks(&self) -> bool {
        self.asks
    }

    /// The rule that allowed it, for the audit log.
    pub fn rule(&self) -> String {
        line(self.request.access, &self.place.to_string())
    }
}

/// Why an entry is refused. It names no path, so that the caller can word it for the name that the tool used, which
/// does not tell where a link leads.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Refusal {
    /// The kind of the denial.
    pub kind: DenialKind,
    /// The rest of a sentence that starts with the quoted path, such as "is hidden by the policy".
    pub why: String,
    /// The narrowest policy line that would allow the request, as TOML. None where no line should.
    pub fix: Option<String>,
}

impl Refusal {
    /// A refusal with no fix. `why` goes on from the quoted path.
    pub fn new(kind: DenialKind, why: impl Into<String>) -> Self {
        Self { kind, why: why.into(), fix: None }
    }

    /// The refusal of a path that leaves the root.
    pub fn outside() -> Self {
        Self::new(DenialKind::OutsideWorkspace, "is outside the workspace; use a path beneath its root")
    }

    /// This refusal of a link's target, worded for the link. The kind and the fix stay.
    #[must_use]
    pub fn through_link(self) -> Self {
        Self { why: format!("leads through a link to something that {}", self.why), ..self }
    }

    /// The denial of the path that the tool called `name`.
    pub fn of(self, name: &str) -> Denial {
        let Self { kind, why, fix } = self;
        Denial { fix, ..Denial::new(Capability::Workspace, kind, name, format!("{name:?} {why}")) }
    }
}

/// Judges one entry.
pub fn decide<'a>(grant: &'a Grant, rules: &Rules, request: Request<'a>) -> Result<Permit<'a>, Refusal> {
    let request = Request { path: request.path.strip_prefix(".").unwrap_or(request.path), ..request };
    if !is_inside(request.path) {
        return Err(Refusal::outside());
    }
    match allowed_by(grant, rules, request) {
        Some(place) => {
            let asks = request.access == Access::Write && rules.asks(request.path, request.is_dir);
            Ok(Permit { request, place, asks })
        }
        None => Err(refusal_for(grant, rules, request)),
    }
}

/// Whether [`decide`] would allow reading `path`, which holds plain names only. A listing asks this of every entry.
pub fn is_visible(grant: &Grant, rules: &Rules, path: &Path, is_dir: bool) -> bool {
    allowed_by(grant, rules, Request { path, is_dir, access: Access::Read }).is_some()
}

/// The grant that allows `request`. This is the whole decision; the grants come first as they are cheaper to match.
fn allowed_by<'a>(grant: &'a Grant, rules: &Rules, request: Request<'_>) -> Option<&'a PathGrant> {
    covering(grant, request).filter(|_| barred_by(rules, request).is_none())
}

/// The granted path that covers the entry, or else one to which the entry is a directory on the way.
fn covering<'a>(grant: &'a Grant, Request { path, is_dir, access }: Request<'_>) -> Option<&'a PathGrant> {
    let leads_to = |place: &&PathGrant| access == Access::Read && is_dir && place.path.starts_with(path);
    grant.places(access).find(|place| place.covers(path)).or_else(|| grant.places(access).find(leads_to))
}

/// The kind of rule that refuses `request` whatever is granted, and the words for it.
fn barred_by(rules: &Rules, Request { path, is_dir, access }: Request<'_>) -> Option<(DenialKind, &'static str)> {
    if rules.is_hidden(path, is_dir) {
        Some((DenialKind::Hidden, "is hidden by the policy, so no tool may read or change it"))
    } else if access == Access::Write && rules.is_protected(path, is_dir) {
        Some((DenialKind::Protected, "is protected by the policy, so no tool may change it"))
    } else {
        None
    }
}

/// Words the refusal of `request`. A hidden or protected entry gets no fix, since no grant would allow it.
fn refusal_for(grant: &Grant, rules: &Rules, request: Request<'_>) -> Refusal {
    if let Some((kind, why)) = barred_by(rules, request) {
        return Refusal::new(kind, why);
    }
    let Request { path, access, .. } = request;
    let mut named = HashSet::new();
    let granted = some_of(
        grant.places(access).filter(|place| named.insert(&place.path)).map(|place| format!("{:?}", place.to_string())),
    );
    let granted = if granted.is_empty() { "nothing" } else { &granted };
    Refusal {
        kind: DenialKind::NotGranted,
        why: format!("is not granted to this tool, which may {} {granted}", access.as_str()),
        fix: spelling(&show(path)).map(|place| line(access, &place)),
    }
}

fn line(access: Access, place: &str) -> String {
    format!("{} = [{}]", access.as_str(), quote(place))
}
