//! Paths as text: what a tool names, and the plain form from the root. Nothing here touches a file.

use std::fmt;

use unicode_normalization::UnicodeNormalization;

/// A path as a tool gave it.
#[derive(Clone, Copy)]
pub struct Name<'a> {
    /// The directory at which a relative `path` starts, as a plain path.
    pub base: &'a str,
    /// What the tool gave.
    pub path: &'a str,
    /// A person or a model wrote it, as opposed to a library that may only be looking around.
    pub typed: bool,
}

impl<'a> Name<'a> {
    /// A path from `wasi:filesystem`.
    pub fn at(base: &'a str, path: &'a str) -> Self {
        Self { base, path, typed: false }
    }

    /// A path from one of our own interfaces.
    pub fn typed(path: &'a str) -> Self {
        Self { base: "", path, typed: true }
    }

    /// Whether its spelling says that it is a directory.
    pub(super) fn wants_dir(self) -> bool {
        wants_dir(self.path)
    }
}

impl fmt::Display for Name<'_> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        if !self.base.is_empty() && !self.path.starts_with('/') {
            write!(f, "{}/", self.base)?;
        }
        f.write_str(self.path)
    }
}

pub(super) fn wants_dir(path: &str) -> bool {
    path.ends_with('/') || path.ends_with("/.")
}

/// Whether a path that opens with `name` is absolute to a shell, to Windows or to a browser. `goes_on` says that more
/// names follow.
pub(super) fn starts_elsewhere(name: &str, goes_on: bool) -> bool {
    match name.as_bytes() {
        [b'~'] | [b'~', b'\\', ..] | [b'A'..=b'Z' | b'a'..=b'z', b':', b'\\', ..] => true,
        [b'A'..=b'Z' | b'a'..=b'z', b':'] | b"file:" => goes_on,
        _ => false,
    }
}

/// The names in `path` that lead somewhere.
pub(super) fn names(path: &str) -> impl DoubleEndedIterator<Item = &str> {
    path.split('/').filter(|name| !matches!(*name, "" | "."))
}

pub(super) fn join(dir: &str, name: &str) -> String {
    if dir.is_empty() { name.to_owned() } else { [dir, name].join("/") }
}

pub(super) fn parent(path: &str) -> &str {
    path.rsplit_once('/').map_or("", |(parent, _)| parent)
}

/// How a plain path is shown: the root is `.`.
pub fn shown(path: &str) -> &str {
    if path.is_empty() { "." } else { path }
}

/// Where `names` lead from `dir` if none of them is a link, or `None` if that is above the root.
pub(super) fn as_written<'a>(dir: &str, names: impl Iterator<Item = &'a str>) -> Option<String> {
    let mut path = dir.to_owned();
    for name in names {
        match name {
            ".." if path.is_empty() => return None,
            ".." => path.truncate(parent(&path).len()),
            _ if path.is_empty() => path.push_str(name),
            _ => path.extend(["/", name]),
        }
    }
    Some(path)
}

/// `relative` from `dir` as a plain path, unless it holds `..`, whose meaning depends on links.
pub(super) fn plain(dir: &str, relative: &str) -> Option<String> {
    if names(relative).any(|name| name == "..") { None } else { as_written(dir, names(relative)) }
}

/// An absolute path with no empty name and no `.`.
pub(super) fn tidy_root(root: &str) -> String {
    format!("/{}", names(root).collect::<Vec<_>>().join("/"))
}

/// What follows `root` in the absolute `path`, comparing whole names in either Unicode normal form.
pub(super) fn strip_root<'a>(root: &str, mut path: &'a str) -> Option<&'a str> {
    for wanted in names(root) {
        let name = loop {
            let (name, rest) = path.split_once('/').unwrap_or((path, ""));
            path = rest;
            if !matches!(name, "" | ".") || rest.is_empty() {
                break name;
            }
        };
        if name != wanted && (name.is_ascii() || !name.nfc().eq(wanted.nfc())) {
            return None;
        }
    }
    Some(path)
}

/// The other ways in which Unicode spells `name`.
pub(super) fn respellings(name: &str) -> Vec<String> {
    if name.is_ascii() {
        return Vec::new();
    }
    [name.nfc().collect::<String>(), name.nfd().collect()].into_iter().filter(|other| other != name).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_root_is_stripped_by_whole_names_in_either_normal_form() {
        let rows = [
            ("/ws", "/ws/a", Some("a")),
            ("/ws", "//ws/./a", Some("./a")),
            ("/ws", "/ws-other/a", None),
            ("/caf\u{e9}", "/cafe\u{301}/a", Some("a")),
            ("/caf\u{e9}", "/cafe/a", None),
        ];
        for (root, path, rest) in rows {
            assert_eq!(strip_root(root, path), rest, "{path}");
        }
    }

    #[test]
    fn a_path_cannot_climb_above_the_root() {
        assert_eq!(as_written("a", names("../b")).as_deref(), Some("b"));
        assert_eq!(as_written("a", names("../../b")), None);
        assert_eq!(plain("a", "b/../c"), None);
    }
}
