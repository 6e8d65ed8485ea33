//! Tool names for exported functions: as short as they can be while unique and within `[A-Za-z0-9_]{1,48}`.

use std::collections::HashMap;
use std::fmt;

use serde::{Deserialize, Serialize};

const MAX_NAME: usize = 48;
/// An underscore and eight hexadecimal digits.
const SUFFIX: usize = 9;

/// Where a component exports a function.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize)]
pub struct Export {
    /// Such as `acme:weather/forecasts@1.0.0`. `None` for a function of the world itself.
    pub interface: Option<String>,
    /// The function's WIT name.
    pub name: String,
}

impl fmt::Display for Export {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.interface {
            Some(interface) => write!(f, "{interface}#{}", self.name),
            None => f.write_str(&self.name),
        }
    }
}

/// A name for each of `exports`: the function's own, behind its interface's where two would clash, and ending in a
/// checksum of the whole path where that is still shared or too long.
pub fn tool_names(exports: &[Export]) -> Vec<String> {
    let mut names: Vec<_> = exports.iter().map(|export| snake(&export.name)).collect();
    rename(&mut names, |index, name, shared| {
        let interface = exports[index].interface.as_deref().filter(|_| shared)?;
        Some(format!("{}_{name}", snake(short_name(interface))))
    });
    rename(&mut names, |index, name, shared| {
        let fits = (1..=MAX_NAME).contains(&name.len());
        (shared || !fits).then(|| suffixed(name, crc32fast::hash(exports[index].to_string().as_bytes())))
    });
    // Checksums can be made to collide. Two names that end in their positions cannot, so this ends.
    while rename(&mut names, |index, name, shared| shared.then(|| suffixed(name, index as u32))) {}
    names
}

/// Returns whether `choose` changed a name. It is told whether another export has the same one.
fn rename(names: &mut [String], choose: impl Fn(usize, &str, bool) -> Option<String>) -> bool {
    let mut uses = HashMap::<String, usize>::new();
    names.iter().for_each(|name| *uses.entry(name.clone()).or_default() += 1);
    let mut changed = false;
    for (index, name) in names.iter_mut().enumerate() {
        if let Some(chosen) = choose(index, name, uses[name] > 1) {
            (*name, changed) = (chosen, true);
        }
    }
    changed
}

fn suffixed(name: &str, suffix: u32) -> String {
    format!("{}_{suffix:08x}", &name[..name.len().min(MAX_NAME - SUFFIX)])
}

fn snake(name: &str) -> String {
    name.chars().map(|c| if c.is_ascii_alphanumeric() { c } else { '_' }).collect()
}

/// `forecasts`, of `acme:weather/forecasts@1.0.0`.
pub(crate) fn short_name(interface: &str) -> &str {
    let path = interface.split_once('@').map_or(interface, |(path, _)| path);
    path.rsplit_once('/').map_or(path, |(_, name)| name)
}
