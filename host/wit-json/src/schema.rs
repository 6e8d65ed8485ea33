//! The JSON Schema of a WIT type.

use serde_json::{Map, Value as Json, json};

use crate::docs::{Note, Notes};
use crate::types::{Type, position};

/// Writes schemas for one direction of a call.
pub(crate) struct Schemas<'a> {
    pub(crate) notes: &'a Notes,
    /// A result may hold a float that JSON has no number for.
    pub(crate) for_results: bool,
}

impl Schemas<'_> {
    pub(crate) fn of(&self, ty: &Type) -> Json {
        let note = self.notes.of(ty);
        let mut schema = match ty {
            Type::Bool => json!({ "type": "boolean" }),
            Type::U8 | Type::U16 | Type::U32 | Type::U64 | Type::S8 | Type::S16 | Type::S32 | Type::S64 => {
                let (least, greatest) = ty.bounds().unwrap_or_default();
                json!({ "type": "integer", "minimum": least, "maximum": greatest })
            }
            Type::F32 | Type::F64 if self.for_results => {
                json!({ "anyOf": [{ "type": "number" }, { "type": "string", "enum": ["NaN", "Infinity", "-Infinity"] }] })
            }
            Type::F32 | Type::F64 => json!({ "type": "number" }),
            Type::Char => json!({ "type": "string", "minLength": 1, "maxLength": 1 }),
            Type::String => json!({ "type": "string" }),
            Type::List(item) if **item == Type::U8 => {
                json!({ "type": "string", "contentEncoding": "base64", "description": "Bytes in base64." })
            }
            Type::List(item) => json!({ "type": "array", "items": self.of(item) }),
            Type::Record(fields) => self.object(fields.iter().map(|(name, ty)| (name.clone(), ty)), note),
            Type::Tuple(items) => self.object((0..).map(position).zip(items), None),
            Type::Variant(cases) => self.choice(cases.iter().map(|(name, ty)| (name.as_str(), ty.as_ref())), note),
            Type::Enum(names) => one_of(names, note),
            Type::Option(_) => self.object([("some".to_owned(), ty)], None),
            Type::Result(ok, err) => self.choice([("ok", ok.as_deref()), ("err", err.as_deref())], None),
            Type::Flags(names) => json!({ "type": "array", "items": one_of(names, note), "uniqueItems": true }),
        };
        explain(&mut schema, note.and_then(|note| note.docs.as_deref()));
        schema
    }

    pub(crate) fn object<'t>(&self, fields: impl IntoIterator<Item = (String, &'t Type)>, note: Option<&Note>) -> Json {
        let (mut properties, mut required) = (Map::new(), Vec::new());
        for (name, ty) in fields {
            let mut schema = if let Type::Option(held) = ty {
                self.of(held)
            } else {
                required.push(name.clone());
                self.of(ty)
            };
            explain(&mut schema, note.and_then(|note| note.item(&name)));
            properties.insert(name, schema);
        }
        let mut schema = closed(properties);
        if !required.is_empty() {
            schema["required"] = required.into();
        }
        schema
    }

    fn choice<'t>(&self, cases: impl IntoIterator<Item = (&'t str, Option<&'t Type>)>, note: Option<&Note>) -> Json {
        let property = |(name, ty): (&str, Option<&Type>)| {
            let mut schema = ty.map_or_else(|| json!({ "type": "boolean", "const": true }), |ty| self.of(ty));
            explain(&mut schema, note.and_then(|note| note.item(name)));
            (name.to_owned(), schema)
        };
        let mut schema = closed(cases.into_iter().map(property).collect());
        schema["minProperties"] = 1.into();
        schema["maxProperties"] = 1.into();
        schema["description"] = "Has exactly one of its properties.".into();
        schema
    }
}

fn closed(properties: Map<String, Json>) -> Json {
    let mut schema = json!({ "type": "object", "properties": {}, "additionalProperties": false });
    schema["properties"] = properties.into();
    schema
}

fn one_of(names: &[String], note: Option<&Note>) -> Json {
    let mut schema = json!({ "type": "string", "enum": names });
    let meanings: Vec<_> = names.iter().filter_map(|name| Some(format!("{name}: {}", note?.item(name)?))).collect();
    if !meanings.is_empty() {
        schema["description"] = meanings.join("\n").into();
    }
    schema
}

/// Puts `docs` before whatever description the schema has.
fn explain(schema: &mut Json, docs: Option<&str>) {
    let Some(docs) = docs else { return };
    schema["description"] = match schema.get("description").and_then(Json::as_str) {
        Some(rest) => format!("{docs}\n{rest}").into(),
        None => docs.into(),
    };
}
