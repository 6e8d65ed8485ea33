//! JSON from a caller, read as a value of a WIT type.

use base64::Engine;
use base64::alphabet::STANDARD;
use base64::engine::{DecodePaddingMode, GeneralPurpose, GeneralPurposeConfig};
use serde_json::{Map, Value as Json};

use crate::types::{Type, Value, position};

/// The host memory that the values of one call may take. A short text can stand for many: `{}` is a whole record.
const MAX_FOOTPRINT: usize = 192 << 20;
/// What the engine spends on each value, even on one byte of a list.
const PER_VALUE: usize = 48;
/// Past this, a number written with a fraction or an exponent may have lost digits.
const EXACT: f64 = (1u64 << 53) as f64;
/// How many names a message lists.
const SHOWN: usize = 20;

const BASE64: GeneralPurpose = GeneralPurpose::new(
    &STANDARD,
    GeneralPurposeConfig::new().with_decode_padding_mode(DecodePaddingMode::Indifferent),
);

/// A value that does not fit its type. The message never quotes the value.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{} {problem}", if path.is_empty() { "the value" } else { path })]
pub struct Mismatch {
    /// A JSON pointer.
    path: String,
    problem: String,
}

impl Mismatch {
    fn new(problem: impl Into<String>) -> Self {
        Self { path: String::new(), problem: problem.into() }
    }

    fn at(mut self, step: impl std::fmt::Display) -> Self {
        self.path = format!("/{step}{}", self.path);
        self
    }
}

/// Reads `json` as a value of `ty`.
pub fn decode(ty: &Type, json: &Json) -> Result<Value, Mismatch> {
    Decoder::new().value(ty, json)
}

pub(crate) struct Decoder {
    room: usize,
}

impl Decoder {
    pub(crate) fn new() -> Self {
        Self { room: MAX_FOOTPRINT }
    }

    fn charge(&mut self, bytes: usize) -> Result<(), Mismatch> {
        let most = MAX_FOOTPRINT / PER_VALUE;
        let full = || Mismatch::new(format!("is past the {most} values or bytes that one call may pass; send less"));
        self.room = self.room.checked_sub(bytes).ok_or_else(full)?;
        Ok(())
    }

    fn value(&mut self, ty: &Type, json: &Json) -> Result<Value, Mismatch> {
        self.charge(PER_VALUE)?;
        Ok(match ty {
            Type::Bool => Value::Bool(json.as_bool().ok_or_else(|| Mismatch::new("must be true or false"))?),
            Type::U8 => Value::U8(integer(ty, json)?),
            Type::U16 => Value::U16(integer(ty, json)?),
            Type::U32 => Value::U32(integer(ty, json)?),
            Type::U64 => Value::U64(integer(ty, json)?),
            Type::S8 => Value::S8(integer(ty, json)?),
            Type::S16 => Value::S16(integer(ty, json)?),
            Type::S32 => Value::S32(integer(ty, json)?),
            Type::S64 => Value::S64(integer(ty, json)?),
            Type::F32 => Value::F32(narrow(float(json)?)?),
            Type::F64 => Value::F64(float(json)?),
            Type::Char => Value::Char(text(json)?.parse().map_err(|_| Mismatch::new("must be one character"))?),
            Type::String => Value::String(text(json)?.to_owned()),
            Type::List(item) if **item == Type::U8 => Value::Bytes(self.bytes(text(json)?)?),
            Type::List(item) => Value::List(each(json, |json| self.value(item, json))?),
            Type::Record(fields) => Value::Record(self.record(fields, json)?),
            Type::Tuple(items) => Value::Tuple(self.tuple(items, json)?),
            Type::Variant(cases) => {
                let (name, held) = self.case(cases.iter().map(|(name, ty)| (name.as_str(), ty.as_ref())), json)?;
                Value::Variant(name.to_owned(), held)
            }
            Type::Enum(names) => Value::Enum(self.name(names, json)?),
            Type::Option(_) if json.is_null() => Value::Option(None),
            Type::Option(_) => self.field("some", ty, object(json, ["some"].into_iter())?)?,
            Type::Result(ok, err) => {
                match self.case([("ok", ok.as_deref()), ("err", err.as_deref())].into_iter(), json)? {
                    ("ok", held) => Value::Result(Ok(held)),
                    (_, held) => Value::Result(Err(held)),
                }
            }
            Type::Flags(names) => {
                let given = each(json, |json| self.name(names, json))?;
                Value::Flags(names.iter().filter(|name| given.contains(name)).cloned().collect())
            }
        })
    }

    pub(crate) fn record(&mut self, fields: &[(String, Type)], json: &Json) -> Result<Vec<(String, Value)>, Mismatch> {
        let given = object(json, fields.iter().map(|(name, _)| name.as_str()))?;
        fields.iter().map(|(name, ty)| Ok((name.clone(), self.field(name, ty, given)?))).collect()
    }

    fn tuple(&mut self, items: &[Type], json: &Json) -> Result<Vec<Value>, Mismatch> {
        let keys: Vec<_> = (0..items.len()).map(position).collect();
        let given = object(json, keys.iter().map(String::as_str))?;
        keys.iter().zip(items).map(|(key, ty)| self.field(key, ty, given)).collect()
    }

    fn field(&mut self, name: &str, ty: &Type, given: &Map<String, Json>) -> Result<Value, Mismatch> {
        self.charge(name.len())?;
        let value = match (ty, given.get(name)) {
            (Type::Option(_), None | Some(Json::Null)) => self.charge(PER_VALUE).map(|()| Value::Option(None)),
            (Type::Option(held), Some(json)) => self.value(held, json).map(|held| Value::Option(Some(held.into()))),
            (_, Some(json)) => self.value(ty, json),
            (_, None) => Err(Mismatch::new("is missing")),
        };
        value.map_err(|mismatch| mismatch.at(name))
    }

    fn case<'a>(
        &mut self,
        cases: impl Iterator<Item = (&'a str, Option<&'a Type>)> + Clone,
        json: &Json,
    ) -> Result<(&'a str, Option<Box<Value>>), Mismatch> {
        let only = json.as_object().filter(|given| given.len() == 1).and_then(|given| given.iter().next());
        let chosen = only.and_then(|(key, held)| Some((cases.clone().find(|(name, _)| name == key)?, held)));
        let Some(((name, ty), held)) = chosen else {
            let names = listed(cases.map(|(name, _)| name));
            return Err(Mismatch::new(format!("must be an object with exactly one of these keys: {names}")));
        };
        self.charge(name.len())?;
        match ty {
            Some(ty) => Ok((name, Some(self.value(ty, held).map_err(|mismatch| mismatch.at(name))?.into()))),
            None if *held == Json::Bool(true) => Ok((name, None)),
            None => Err(Mismatch::new("must be true").at(name)),
        }
    }

    fn name(&mut self, names: &[String], json: &Json) -> Result<String, Mismatch> {
        let unknown = || Mismatch::new(format!("must be one of: {}", listed(names.iter().map(String::as_str))));
        let name = names.iter().find(|name| json.as_str() == Some(name)).ok_or_else(unknown)?;
        self.charge(name.len())?;
        Ok(name.clone())
    }

    /// Base64 as programs write it: wrapped or not, padded or not, in either alphabet.
    fn bytes(&mut self, text: &str) -> Result<Vec<u8>, Mismatch> {
        let standard = |byte| match byte {
            b'-' => b'+',
            b'_' => b'/',
            other => other,
        };
        let symbols: Vec<u8> = text.bytes().filter(|byte| !byte.is_ascii_whitespace()).map(standard).collect();
        let bytes = BASE64.decode(symbols).map_err(|_| Mismatch::new("must be bytes in base64"))?;
        self.charge(bytes.len().saturating_mul(PER_VALUE))?;
        Ok(bytes)
    }
}

fn integer<T: TryFrom<i128>>(ty: &Type, json: &Json) -> Result<T, Mismatch> {
    let whole = || json.as_f64().filter(|number| number.fract() == 0.0 && number.abs() < EXACT).map(|n| n as i128);
    let number = json.as_i64().map(i128::from).or(json.as_u64().map(i128::from)).or_else(whole);
    number.and_then(|number| number.try_into().ok()).ok_or_else(|| {
        let (least, greatest) = ty.bounds().unwrap_or_default();
        Mismatch::new(format!("must be a whole number from {least} to {greatest}"))
    })
}

fn float(json: &Json) -> Result<f64, Mismatch> {
    match json.as_str() {
        Some("NaN") => Ok(f64::NAN),
        Some("Infinity") => Ok(f64::INFINITY),
        Some("-Infinity") => Ok(f64::NEG_INFINITY),
        _ => json.as_f64().ok_or_else(|| Mismatch::new("must be a number")),
    }
}

fn narrow(wide: f64) -> Result<f32, Mismatch> {
    let narrow = wide as f32;
    if wide.is_finite() && narrow.is_infinite() {
        return Err(Mismatch::new(format!("must be a number from {:e} to {:e}", f32::MIN, f32::MAX)));
    }
    Ok(narrow)
}

fn text(json: &Json) -> Result<&str, Mismatch> {
    json.as_str().ok_or_else(|| Mismatch::new("must be a string"))
}

fn each<T>(json: &Json, mut read: impl FnMut(&Json) -> Result<T, Mismatch>) -> Result<Vec<T>, Mismatch> {
    let items = json.as_array().ok_or_else(|| Mismatch::new("must be an array"))?;
    items.iter().enumerate().map(|(index, item)| read(item).map_err(|mismatch| mismatch.at(index))).collect()
}

/// An object with no key but `keys`. A misspelt optional field would otherwise pass for an absent one.
fn object<'a, 'k>(
    json: &'a Json,
    keys: impl Iterator<Item = &'k str> + Clone,
) -> Result<&'a Map<String, Json>, Mismatch> {
    let given = json.as_object().ok_or_else(|| Mismatch::new("must be an object"))?;
    if keys.clone().filter(|key| given.contains_key(*key)).count() < given.len() {
        return Err(Mismatch::new(format!("has an unknown key; its keys are: {}", listed(keys))));
    }
    Ok(given)
}

fn listed<'a>(mut names: impl Iterator<Item = &'a str>) -> String {
    let shown = names.by_ref().take(SHOWN).collect::<Vec<_>>().join(", ");
    match names.count() {
        0 if shown.is_empty() => "(none)".to_owned(),
        0 => shown,
        more => format!("{shown} and {more} more"),
    }
}
