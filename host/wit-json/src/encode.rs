//! A WIT value, written as JSON.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde_json::{Map, Value as Json};

use crate::types::{Value, position};

/// Writes `value` as the JSON that [`decode`](crate::decode()) reads back.
pub fn encode(value: Value) -> Json {
    match value {
        Value::Bool(value) => value.into(),
        Value::U8(number) => number.into(),
        Value::U16(number) => number.into(),
        Value::U32(number) => number.into(),
        Value::U64(number) => number.into(),
        Value::S8(number) => number.into(),
        Value::S16(number) => number.into(),
        Value::S32(number) => number.into(),
        Value::S64(number) => number.into(),
        Value::F32(number) => float(widen(number)),
        Value::F64(number) => float(number),
        Value::Char(character) => character.to_string().into(),
        Value::String(text) | Value::Enum(text) => text.into(),
        Value::Bytes(bytes) => STANDARD.encode(bytes).into(),
        Value::List(items) => items.into_iter().map(encode).collect(),
        Value::Record(fields) => object(fields),
        Value::Tuple(items) => object((0..).map(position).zip(items)),
        Value::Variant(name, held) => case(name, held),
        Value::Option(_) => object([("some".to_owned(), value)]),
        Value::Result(Ok(held)) => case("ok".to_owned(), held),
        Value::Result(Err(held)) => case("err".to_owned(), held),
        Value::Flags(names) => names.into(),
    }
}

/// An object in which an absent option is an absent key.
pub(crate) fn object(fields: impl IntoIterator<Item = (String, Value)>) -> Json {
    let present = |(name, value)| match value {
        Value::Option(held) => Some((name, encode(*held?))),
        value => Some((name, encode(value))),
    };
    Json::Object(fields.into_iter().filter_map(present).collect())
}

fn case(name: String, held: Option<Box<Value>>) -> Json {
    Json::Object(Map::from_iter([(name, held.map_or(Json::Bool(true), |held| encode(*held)))]))
}

/// Keeps the short spelling, so that 0.1 does not become 0.10000000149011612.
fn widen(number: f32) -> f64 {
    number.to_string().parse().ok().filter(|short| *short as f32 == number).unwrap_or(number.into())
}

fn float(number: f64) -> Json {
    match number {
        f64::INFINITY => "Infinity".into(),
        f64::NEG_INFINITY => "-Infinity".into(),
        _ if number.is_nan() => "NaN".into(),
        _ => number.into(),
    }
}
