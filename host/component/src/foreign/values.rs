//! Between the engine's values and those that map to JSON.

use toolmoat_redact::Redactor;
use toolmoat_wit_json::{Type, Value};
use wasmtime::component::Val;
use wasmtime::{Result, bail};

pub(super) fn lower(value: Value) -> Val {
    let held = |value: Option<Box<Value>>| value.map(|value| Box::new(lower(*value)));
    match value {
        Value::Bool(value) => Val::Bool(value),
        Value::U8(number) => Val::U8(number),
        Value::U16(number) => Val::U16(number),
        Value::U32(number) => Val::U32(number),
        Value::U64(number) => Val::U64(number),
        Value::S8(number) => Val::S8(number),
        Value::S16(number) => Val::S16(number),
        Value::S32(number) => Val::S32(number),
        Value::S64(number) => Val::S64(number),
        Value::F32(number) => Val::Float32(number),
        Value::F64(number) => Val::Float64(number),
        Value::Char(character) => Val::Char(character),
        Value::String(text) => Val::String(text),
        Value::Bytes(bytes) => Val::List(bytes.into_iter().map(Val::U8).collect()),
        Value::List(items) => Val::List(items.into_iter().map(lower).collect()),
        Value::Record(fields) => Val::Record(fields.into_iter().map(|(name, value)| (name, lower(value))).collect()),
        Value::Tuple(items) => Val::Tuple(items.into_iter().map(lower).collect()),
        Value::Variant(name, value) => Val::Variant(name, held(value)),
        Value::Enum(name) => Val::Enum(name),
        Value::Option(value) => Val::Option(held(value)),
        Value::Result(result) => Val::Result(result.map(held).map_err(held)),
        Value::Flags(names) => Val::Flags(names),
    }
}

/// Takes a result from the engine, and looks for credentials in its bytes: once in base64, they could not be found.
pub(super) struct Lifter<'a> {
    redactor: &'a Redactor,
    credentials: usize,
}

impl<'a> Lifter<'a> {
    pub(super) fn new(redactor: &'a Redactor) -> Self {
        Self { redactor, credentials: 0 }
    }

    pub(super) fn credentials(&self) -> usize {
        self.credentials
    }

    /// The engine has bounded the size of `val`, and `ty` bounds its depth.
    pub(super) fn lift(&mut self, ty: &Type, val: Val) -> Result<Value> {
        Ok(match (ty, val) {
            (_, Val::Bool(value)) => Value::Bool(value),
            (_, Val::U8(number)) => Value::U8(number),
            (_, Val::U16(number)) => Value::U16(number),
            (_, Val::U32(number)) => Value::U32(number),
            (_, Val::U64(number)) => Value::U64(number),
            (_, Val::S8(number)) => Value::S8(number),
            (_, Val::S16(number)) => Value::S16(number),
            (_, Val::S32(number)) => Value::S32(number),
            (_, Val::S64(number)) => Value::S64(number),
            (_, Val::Float32(number)) => Value::F32(number),
            (_, Val::Float64(number)) => Value::F64(number),
            (_, Val::Char(character)) => Value::Char(character),
            (_, Val::String(text)) => Value::String(text),
            (_, Val::Enum(name)) => Value::Enum(name),
            (_, Val::Flags(names)) => Value::Flags(names),
            (Type::List(item), Val::List(items)) if **item == Type::U8 => self.bytes(&items),
            (Type::List(item), Val::List(items)) => Value::List(self.each(std::iter::repeat(&**item), items)?),
            (Type::Tuple(types), Val::Tuple(items)) => Value::Tuple(self.each(types.iter(), items)?),
            (Type::Record(types), Val::Record(fields)) => {
                let fields = types.iter().zip(fields).map(|((_, ty), (name, val))| Ok((name, self.lift(ty, val)?)));
                Value::Record(fields.collect::<Result<_>>()?)
            }
            (Type::Variant(cases), Val::Variant(name, val)) => {
                let ty = cases.iter().find(|(case, _)| *case == name).and_then(|(_, ty)| ty.as_ref());
                Value::Variant(name, self.held(ty, val)?)
            }
            (Type::Option(ty), Val::Option(val)) => Value::Option(self.held(Some(ty), val)?),
            (Type::Result(ty, _), Val::Result(Ok(val))) => Value::Result(Ok(self.held(ty.as_deref(), val)?)),
            (Type::Result(_, ty), Val::Result(Err(val))) => Value::Result(Err(self.held(ty.as_deref(), val)?)),
            _ => bail!("its result does not have the type that it declared"),
        })
    }

    fn each<'t>(&mut self, types: impl Iterator<Item = &'t Type>, items: Vec<Val>) -> Result<Vec<Value>> {
        types.zip(items).map(|(ty, val)| self.lift(ty, val)).collect()
    }

    fn held(&mut self, ty: Option<&Type>, val: Option<Box<Val>>) -> Result<Option<Box<Value>>> {
        ty.zip(val).map(|(ty, val)| self.lift(ty, *val).map(Box::new)).transpose()
    }

    fn bytes(&mut self, items: &[Val]) -> Value {
        let bytes: Vec<u8> =
            items.iter().filter_map(|item| if let Val::U8(byte) = item { Some(*byte) } else { None }).collect();
        self.credentials += self.redactor.find(&bytes).len();
        Value::Bytes(bytes)
    }
}
