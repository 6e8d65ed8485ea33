//! Which entries of the workspace a tool may read and write: [`decide`].

pub(crate) mod load;
pub(crate) mod pattern;
pub(crate) mod rules;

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
        path.starts_with(&self.path)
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
    let deny = |why: &str| Denial::new(Capability::Workspace, show(path), format!("{:?} {why}", show(path)));
    if !path.components().all(|part| matches!(part, Component::Normal(_))) {
        return Err(deny("is outside the workspace; use a path beneath its root"));
    }
    if rules.is_hidden(path, is_dir) {
        return Err(deny("is hidden by the policy, so no tool may read or change it"));
    }
    if access == Access::Write && rules.is_protected(path, is_dir) {
        return Err(deny("is protected by the policy, so no tool may change it"));
    }
    let places = grant.places(access);
    let leads_to = |place: &&Place| access == Access::Read && is_dir && place.path.starts_with(path);
    if let Some(place) = places.clone().find(|place| place.covers(path)).or_else(|| places.clone().find(leads_to)) {
        return Ok(Permit { request, place });
    }
    let granted = some_of(places.map(|place| format!("{:?}", place.to_string())));
    let granted = if granted.is_empty() { "nothing" } else { &granted };
    let verb = access.as_str();
    Err(deny(&format!("is not granted to this tool, which may {verb} {granted}")).with_fix(line(access, &show(path))))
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
