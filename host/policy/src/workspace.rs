//! Which entries of the workspace a tool may read and write: [`decide`].

pub(crate) mod load;
pub(crate) mod pattern;
pub(crate) mod rules;
#[cfg(test)]
mod tests;

use std::collections::HashSet;
use std::fmt;
use std::path::{Component, Path, PathBuf};

pub use pattern::Pattern;
pub use rules::{BUILTIN_HIDE, BUILTIN_PROTECT, Rules};

use crate::denial::some_of;
use crate::{Capability, Denial, quote};

/// The `[workspace]` table.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Settings {
    /// The root, if the file names one.
    pub root: Option<PathBuf>,
    /// Applied after [`BUILTIN_HIDE`].
    pub hide: Vec<Pattern>,
    /// Applied after [`BUILTIN_PROTECT`].
    pub protect: Vec<Pattern>,
}

/// A granted file, or a directory and all beneath it.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Place {
    /// Plain names from the root. Empty for the root itself.
    pub path: PathBuf,
    /// It was written with a final `/`, so under `write` it is created when absent.
    pub create: bool,
}

impl Place {
    /// Whether `path` is this place or lies beneath it.
    pub fn covers(&self, path: &Path) -> bool {
        self.path.as_os_str().is_empty() || path.starts_with(&self.path)
    }
}

impl fmt::Display for Place {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", show(&self.path), if self.create { "/" } else { "" })
    }
}

/// One tool's `read` and `write` lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Grant {
    /// What it may read, beside what it may write.
    pub read: Vec<Place>,
    /// What it may read and write.
    pub write: Vec<Place>,
}

impl Grant {
    /// Whether it grants nothing.
    pub fn is_empty(&self) -> bool {
        self.read.is_empty() && self.write.is_empty()
    }

    /// Whether anything is writable.
    pub fn can_write(&self) -> bool {
        !self.write.is_empty()
    }

    /// The places that allow `access`.
    pub fn places(&self, access: Access) -> impl Iterator<Item = &Place> + Clone {
        self.read.iter().filter(move |_| access == Access::Read).chain(&self.write)
    }

    /// The place that covers the entry, or else one to which it is a directory on the way.
    fn place_for(&self, Request { path, is_dir, access }: Request<'_>) -> Option<&Place> {
        let leads_to = |place: &&Place| access == Access::Read && is_dir && place.path.starts_with(path);
        self.places(access).find(|place| place.covers(path)).or_else(|| self.places(access).find(leads_to))
    }
}

/// What a tool wants to do with an entry.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Access {
    /// Open it to read, list it, or see its metadata.
    Read,
    /// Create, change, move or remove it.
    Write,
}

impl Access {
    /// The policy key that grants it.
    pub fn as_str(self) -> &'static str {
        match self {
            Self::Read => "read",
            Self::Write => "write",
        }
    }
}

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

/// Leave for one [`Request`].
#[must_use]
#[derive(Debug)]
pub struct Permit<'a> {
    request: Request<'a>,
    place: &'a Place,
}

impl<'a> Permit<'a> {
    /// What was approved.
    pub fn request(&self) -> Request<'a> {
        self.request
    }

    /// Whether this is a directory above a granted path, which lists only the way there.
    pub fn on_the_way(&self) -> bool {
        !self.place.covers(self.request.path)
    }

    /// The rule that allowed it, for the audit log.
    pub fn rule(&self) -> String {
        line(self.request.access, &self.place.to_string())
    }
}

/// Judges one entry.
pub fn decide<'a>(grant: &'a Grant, rules: &Rules, request: Request<'a>) -> Result<Permit<'a>, Denial> {
    let path = request.path.strip_prefix(".").unwrap_or(request.path);
    let request = Request { path, ..request };
    let Request { is_dir, access, .. } = request;
    let deny = |why: &str| refusal(&show(path), why);
    if !path.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(outside(&show(path)));
    }
    if rules.is_hidden(path, is_dir) {
        return Err(deny("is hidden by the policy, so no tool may read or change it"));
    }
    if access == Access::Write && rules.is_protected(path, is_dir) {
        return Err(deny("is protected by the policy, so no tool may change it"));
    }
    if let Some(place) = grant.place_for(request) {
        return Ok(Permit { request, place });
    }
    let mut named = HashSet::new();
    let granted = some_of(
        grant.places(access).filter(|place| named.insert(&place.path)).map(|place| format!("{:?}", place.to_string())),
    );
    let granted = if granted.is_empty() { "nothing" } else { &granted };
    let verb = access.as_str();
    let denial = deny(&format!("is not granted to this tool, which may {verb} {granted}"));
    Err(Denial { fix: load::spelling(&show(path)).map(|place| line(access, &place)), ..denial })
}

/// Whether [`decide`] would allow reading `path`, which holds plain names only. A listing asks this of every entry.
pub fn is_visible(grant: &Grant, rules: &Rules, path: &Path, is_dir: bool) -> bool {
    grant.place_for(Request { path, is_dir, access: Access::Read }).is_some() && !rules.is_hidden(path, is_dir)
}

/// A denial that no line of policy would lift. `why` goes on from the quoted path.
pub fn refusal(path: &str, why: &str) -> Denial {
    Denial::new(Capability::Workspace, path, format!("{path:?} {why}"))
}

/// The denial of a path that leaves the root.
pub fn outside(path: &str) -> Denial {
    refusal(path, "is outside the workspace; use a path beneath its root")
}

/// Restates a denial from this module under the name that the tool used, so that it does not tell where a link leads.
pub fn restate(denial: Denial, name: &str, through_link: bool) -> Denial {
    let why = denial.reason.strip_prefix(&format!("{:?} ", denial.target)).unwrap_or(&denial.reason);
    let lead_in = if through_link { "leads through a link to something that " } else { "" };
    Denial { fix: denial.fix.clone(), ..refusal(name, &format!("{lead_in}{why}")) }
}

fn line(access: Access, place: &str) -> String {
    format!("{} = [{}]", access.as_str(), quote(place))
}

/// A path from the root, as a policy spells it.
pub(crate) fn show(path: &Path) -> String {
    match path.to_string_lossy() {
        text if text.is_empty() => ".".to_owned(),
        text => text.replace(std::path::MAIN_SEPARATOR, "/"),
    }
}
