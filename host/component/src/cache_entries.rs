//! What the cache directory holds, for a person to look at and to prune.
//!
//! A file counts only if it is this user's regular file, with a name of a form that the cache writes.

use std::collections::BTreeMap;
use std::io;
use std::path::Path;
use std::sync::Arc;
use std::time::{SystemTime, UNIX_EPOCH};

use serde::Serialize;
use toolmoat_core::ambient::{self, PrivateDir};

/// What an entry is.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Kind {
    /// One component's native code and tool definitions, for one version of the engine.
    Compiled,
    /// A component from a registry, or its signatures. Only `lock --fetch` brings it back.
    Pulled,
    /// The remembered digest of a file, or the short form of a lock file.
    Index,
}

/// The files that belong together.
pub struct Entry {
    /// What it is.
    pub kind: Kind,
    /// The name of its files, without their extensions.
    pub name: String,
    /// Their size.
    pub bytes: u64,
    /// When one was last read or written. Where a file system keeps no access times, that is when it was made.
    pub used: SystemTime,
    dir: Arc<PrivateDir>,
    files: Vec<String>,
}

impl Entry {
    /// Deletes its files. A process that has loaded the code keeps running it.
    pub fn remove(&self) -> io::Result<()> {
        self.files.iter().try_for_each(|file| match self.dir.remove(file) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
            removed => removed,
        })
    }
}

/// The entries of the cache in `root`, by kind and name. It creates nothing.
pub fn list(root: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = BTreeMap::new();
    for place in ["compiled", "pulled"].into_iter().filter(|place| ambient::is_entry(&root.join(place))) {
        let dir = Arc::new(PrivateDir::open(root).and_then(|_| PrivateDir::open(&root.join(place)))?);
        for file in dir.names()? {
            let Some((kind, name)) = classify(place, &file) else { continue };
            let metadata = dir.file(&file).and_then(|opened| opened.metadata());
            let Some(metadata) = metadata.ok().filter(|it| it.is_file()) else { continue };
            let entry = entries.entry((kind, name.to_owned())).or_insert_with(|| Entry {
                kind,
                name: name.to_owned(),
                bytes: 0,
                used: UNIX_EPOCH,
                dir: dir.clone(),
                files: Vec::new(),
            });
            entry.bytes += metadata.len();
            entry.used = entry.used.max(metadata.accessed()?).max(metadata.modified()?);
            entry.files.push(file);
        }
    }
    Ok(entries.into_values().collect())
}

/// The kind and the name of the entry that `file` in the directory `place` is a part of.
fn classify<'a>(place: &str, file: &'a str) -> Option<(Kind, &'a str)> {
    let (name, extension) = file.split_once('.')?;
    let is_hex = |part: &str| part.bytes().all(|byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f'));
    let lengths = name.split('-').map(|part| is_hex(part).then_some(part.len())).collect::<Option<Vec<_>>>()?;
    match (place, &lengths[..], extension) {
        ("compiled", [64, 16], "cwasm" | "sum" | "tools") => Some((Kind::Compiled, name)),
        ("compiled", [64], "pins") | ("compiled", [1..=16, 1..=16], "digest") => Some((Kind::Index, name)),
        ("pulled", [64], "wasm" | "signatures.json") => Some((Kind::Pulled, name)),
        _ => None,
    }
}
