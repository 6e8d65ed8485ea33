//! A component's `package-docs` section: the comments of the WIT that it was built from.

use std::collections::{BTreeMap, HashMap};

use serde_json::Value as Json;

use crate::{Export, Type};

/// A longer section is ignored.
const MAX_SECTION: usize = 4 << 20;
/// Worlds that are searched for a comment. Each is searched again for every export.
const MAX_WORLDS: usize = 256;
/// Bytes kept of a function's comment: all that a tool's description may hold.
const MAX_DESCRIPTION: usize = 16 << 10;
/// Bytes kept of the comment on a type or field, which a schema repeats wherever the type is used.
const MAX_NOTE: usize = 1 << 10;

/// The comments of one WIT package. They are optional, so a section that cannot be read is an empty one.
#[derive(Debug, Default)]
pub struct Docs(Json);

impl Docs {
    /// The name of the custom section.
    pub const SECTION: &str = "package-docs";

    /// Reads the section: a version byte, then JSON.
    pub fn parse(section: &[u8]) -> Self {
        match section {
            [0 | 1, json @ ..] if json.len() <= MAX_SECTION => Self(serde_json::from_slice(json).unwrap_or_default()),
            _ => Self::default(),
        }
    }

    /// The comment on an exported function.
    pub fn function(&self, export: &Export) -> Option<String> {
        let found = self.find(export.interface.as_deref(), &["func_exports", "funcs"], &export.name)?;
        // Version 0 has the text itself, and version 1 may wrap it.
        text(found.get("docs").unwrap_or(found), MAX_DESCRIPTION)
    }

    fn find(&self, interface: Option<&str>, tables: &[&str], name: &str) -> Option<&Json> {
        let worlds = self.0["worlds"].as_object().into_iter().flat_map(|worlds| worlds.values().take(MAX_WORLDS));
        let scopes: Vec<&Json> = match interface {
            None => worlds.collect(),
            Some(id) if id.contains('/') => vec![&self.0["interfaces"][crate::names::short_name(id)]],
            Some(inline) => {
                worlds.flat_map(|world| [&world["interface_exports"][inline], &world["interfaces"][inline]]).collect()
            }
        };
        scopes.into_iter().find_map(|scope| tables.iter().find_map(|table| scope[table].get(name)))
    }
}

/// The comments on types, found by their shape: a compiled function's types have no names.
#[derive(Debug, Default)]
pub struct Notes(HashMap<Type, Option<Note>>);

#[derive(Debug, Default, PartialEq)]
pub(crate) struct Note {
    pub(crate) docs: Option<String>,
    items: BTreeMap<String, String>,
}

impl Notes {
    /// Notes that `interface`, or else the world, calls `ty` by `name`.
    /// Two types of one shape with different comments get none, since nothing tells which a function means.
    pub fn add(&mut self, docs: &Docs, interface: Option<&str>, name: &str, ty: Type) {
        // Only its own items are kept, or many types could each keep a copy of one huge list of comments.
        let own: Vec<&String> = match &ty {
            Type::Record(fields) => fields.iter().map(|(name, _)| name).collect(),
            Type::Variant(cases) => cases.iter().map(|(name, _)| name).collect(),
            Type::Enum(names) | Type::Flags(names) => names.iter().collect(),
            // The comment on `type port = u16` is not about every `u16`.
            _ => return,
        };
        let Some(found) = docs.find(interface, &["types"], name) else { return };
        let items = own.into_iter().filter_map(|name| Some((name.clone(), text(&found["items"][name], MAX_NOTE)?)));
        let items = items.collect();
        let note = Note { docs: text(&found["docs"], MAX_NOTE), items };
        if note == Note::default() {
            return;
        }
        let agrees = self.0.get(&ty).is_none_or(|earlier| earlier.as_ref() == Some(&note));
        self.0.insert(ty, agrees.then_some(note));
    }

    pub(crate) fn of(&self, ty: &Type) -> Option<&Note> {
        self.0.get(ty)?.as_ref()
    }
}

impl Note {
    pub(crate) fn item(&self, name: &str) -> Option<&str> {
        self.items.get(name).map(String::as_str)
    }
}

fn text(docs: &Json, most: usize) -> Option<String> {
    let docs = docs.as_str()?.trim();
    // A WIT file saved with CRLF gives the same tools.
    Some(docs[..docs.floor_char_boundary(most)].replace("\r\n", "\n")).filter(|docs| !docs.is_empty())
}
