//! Paths as callers type them and as results show them, and the near name to offer after a miss.

use std::borrow::Cow;

use toolmoat_sdk::workspace::{self, View};
use toolmoat_sdk::{Error, Result, serde_json};

use crate::disk::Disk;

/// How many near names a miss offers.
const SUGGESTIONS: usize = 3;
/// No file system has a longer name, in bytes, so nothing is near one.
const MAX_NAME: usize = 1024;

/// A path for one line of a result. One that would break the line, or be misread, is written as a JSON string.
pub fn show(path: &str) -> Cow<'_, str> {
    if path.starts_with('"') || path.bytes().any(|byte| byte < b' ') {
        return serde_json::Value::from(path).to_string().into();
    }
    path.into()
}

/// The path that the caller means. This undoes [`show`], and takes no path at all for the root.
pub fn meant(typed: &str) -> Cow<'_, str> {
    match typed {
        "" => ".".into(),
        _ if typed.starts_with('"') => match serde_json::from_str(typed) {
            Ok(serde_json::Value::String(path)) if show(&path) == typed => path.into(),
            _ => typed.into(),
        },
        _ => typed.into(),
    }
}

pub fn join(directory: &str, name: &str) -> String {
    if directory == "." { name.to_owned() } else { [directory.trim_end_matches('/'), "/", name].concat() }
}

/// The directory and the last name of a path.
pub fn split(path: &str) -> (&str, &str) {
    match path.trim_end_matches('/').rsplit_once('/') {
        Some(("", name)) => ("/", name),
        Some(halves) => halves,
        None if path.starts_with('/') => ("/", ""),
        None => (".", path.trim_end_matches('/')),
    }
}

/// The path from the root of an entry that must exist, after links.
pub fn locate(view: &View, path: &str) -> Result<String> {
    view.locate(path).map_err(|error| explain(view, path, error))
}

/// As `?` would, but a miss names what is near.
pub fn explain(view: &View, path: &str, error: workspace::Error) -> Error {
    match error {
        workspace::Error::NotFound(_) => Error::not_found(format!("{path:?} does not exist{}", advice(view, path))),
        other => other.into(),
    }
}

/// The deepest entry on the way to `path` that exists, as a path from the root, and the names that follow it.
pub fn deepest<'a>(view: &View, path: &'a str) -> Result<(String, Vec<&'a str>)> {
    let (mut ancestors, mut names) = (vec![path], Vec::new());
    while let Some(last) = ancestors.last().filter(|last| !matches!(**last, "." | "/")) {
        let (directory, name) = split(last);
        ancestors.push(directory);
        names.push(name);
    }
    let locate = |index: usize| match view.locate(ancestors[index]) {
        Err(workspace::Error::NotFound(_)) if index < names.len() => Ok(None),
        other => other.map(Some),
    };
    // The whole path comes first, so that a denial names it. Then each look halves the range, as each costs the host
    // a walk along the path. One that leaves the root on its way goes step by step, since a look outside is a denial.
    let may_leave_root = path.starts_with('/') || names.contains(&"..");
    let (mut absent, mut present, mut real) = (0, names.len(), None);
    let mut index = 0;
    let real = loop {
        match locate(index)? {
            Some(found) => (present, real) = (index, Some(found)),
            None => absent = index + 1,
        }
        if let Some(real) = real.take_if(|_| absent >= present) {
            break real;
        }
        index = if may_leave_root { absent } else { (absent + present) / 2 };
    };
    Ok((real, names[..present].iter().rev().copied().filter(|name| *name != ".").collect()))
}

fn advice(view: &View, path: &str) -> String {
    if path.contains('\\') {
        return "; separate names with / and not with a backslash".to_owned();
    }
    let near = || {
        let (directory, missing) = deepest(view, path).ok()?;
        let (name, rest) = missing.split_first()?;
        let entries = Disk::open().ok()?.list(&directory).ok()?;
        if entries.iter().any(|entry| entry.name == *name) {
            return Some(format!(": {:?} is a link to something that does not", join(&directory, name)));
        }
        let whole = |near: &str| rest.iter().fold(join(&directory, near), |path, name| join(&path, name));
        let names = nearest(name, entries.iter().map(|entry| entry.name.as_str()));
        // As JSON, so that the caller can copy an accent or an unusual space as it stands.
        let paths: Vec<_> = names.into_iter().map(|near| serde_json::Value::from(whole(near)).to_string()).collect();
        (!paths.is_empty()).then(|| format!("; did you mean {}?", paths.join(" or ")))
    };
    near().unwrap_or_else(|| "; search_files finds a file by its name".to_owned())
}

/// The names that differ least from `wanted`, if only by letter case, a slip or two, or an extension.
fn nearest<'a>(wanted: &str, names: impl Iterator<Item = &'a str>) -> Vec<&'a str> {
    if wanted.len() > MAX_NAME {
        return Vec::new();
    }
    let wanted = wanted.trim().to_lowercase();
    let slips = (wanted.len() / 4).clamp(1, 3);
    let distance = |name: &str| {
        let name = name.to_lowercase();
        let typed = (name.len().abs_diff(wanted.len()) <= slips * 3).then(|| strsim::osa_distance(&name, &wanted));
        typed.filter(|distance| *distance <= slips).or_else(|| (stem(&name) == stem(&wanted)).then_some(slips))
    };
    let scored: Vec<_> = names.filter_map(|name| Some((distance(name)?, name))).collect();
    let best = scored.iter().map(|(distance, _)| *distance).min();
    scored.into_iter().filter(|(distance, _)| Some(*distance) == best).map(|(_, name)| name).take(SUGGESTIONS).collect()
}

fn stem(name: &str) -> &str {
    name.rsplit_once('.').map(|(stem, _)| stem).filter(|stem| !stem.is_empty()).unwrap_or(name)
}
