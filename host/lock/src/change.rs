//! How the tools of two builds of a component differ.

use std::collections::BTreeSet;

use serde::Serialize;
use serde_json::Value;

use crate::file::Tools;

/// A tool that came or went, or one field of a definition that changed.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct Change<'a> {
    /// The tool's name.
    pub tool: &'a str,
    /// Such as `description`. `None` when it is the whole tool that came or went.
    pub field: Option<&'a str>,
    /// What was pinned.
    pub old: Option<&'a Value>,
    /// What is there now.
    pub new: Option<&'a Value>,
}

/// Every difference between `old` and `new`. There is none exactly when they are equal.
pub fn changes<'a>(old: &'a Tools, new: &'a Tools) -> Vec<Change<'a>> {
    let mut changes = Vec::new();
    for tool in old.keys().chain(new.keys()).collect::<BTreeSet<_>>() {
        match (old.get(tool), new.get(tool)) {
            (Some(Value::Object(old)), Some(Value::Object(new))) => {
                let fields: BTreeSet<_> = old.keys().chain(new.keys()).collect();
                let change =
                    |field: &'a String| Change { tool, field: Some(field), old: old.get(field), new: new.get(field) };
                changes.extend(fields.into_iter().map(change));
            }
            (old, new) => changes.push(Change { tool, field: None, old, new }),
        }
    }
    changes.retain(|change| change.old != change.new);
    changes
}

impl std::fmt::Display for Change<'_> {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match (self.field, self.new) {
            (Some(field), _) => write!(f, "the {} of {:?} changed", field.escape_debug(), self.tool),
            (None, Some(_)) => write!(f, "the tool {:?} is new", self.tool),
            (None, None) => write!(f, "the tool {:?} is gone", self.tool),
        }
    }
}
