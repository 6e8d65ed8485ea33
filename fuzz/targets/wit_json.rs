//! The mapping between WIT and JSON: every value comes back from its JSON, and every export gets a name of its own.
#![no_main]

use std::collections::HashSet;

use arbitrary::{Result, Unstructured};
use serde_json::Value as Json;
use toolmoat_fuzz::{some, text};
use toolmoat_wit_json::{Docs, Export, Function, Notes, Type, Value, decode, encode, tool_names};

/// These include the keys that the mapping itself uses.
const FIELDS: [&str; 5] = ["some", "ok", "val0", "err", "a-b"];
const NAMES: &[&str] = &["a", "b", "-", "_", ":", "/", "@1.0.0", "a-name-that-takes-up-half-the-room", "_00000001"];

libfuzzer_sys::fuzz_target!(|bytes: &[u8]| {
    let _exhausted = run(&mut Unstructured::new(bytes));
});

fn run(input: &mut Unstructured<'_>) -> Result<()> {
    let ty = any_type(input, 4)?;
    comes_back(&ty, any_value(input, &ty)?);
    let export = |input: &mut Unstructured<'_>| {
        Ok(Export { interface: some(input, 1, |input| text(input, 4, NAMES))?.pop(), name: text(input, 3, NAMES)? })
    };
    let exports = some(input, 5, export)?;
    let names = tool_names(&exports);
    assert_eq!(names.iter().collect::<HashSet<_>>().len(), exports.len(), "{names:?}");
    let is_plain = |name: &String| name.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
    assert!(names.iter().all(|name| (1..=48).contains(&name.len()) && is_plain(name)), "{names:?}");

    let rest = input.bytes(input.len())?;
    if let Some(value) = serde_json::from_slice(rest).ok().and_then(|json| decode(&ty, &json).ok()) {
        comes_back(&ty, value);
    }
    let mut notes = Notes::default();
    notes.add(&Docs::parse(rest), None, "a", ty.clone());
    let export = Export { interface: None, name: "a".to_owned() };
    let function = Function { export, params: vec![("it".to_owned(), ty.clone())], result: Some(ty) };
    has_one_type_throughout(&function.input_schema(&notes));
    assert!(function.output_schema(&notes).is_none_or(|schema| schema["type"] == "object"));
    Ok(())
}

/// Values are compared as they print, so that NaN equals itself.
fn comes_back(ty: &Type, value: Value) {
    let json = encode(value.clone());
    assert_eq!(format!("{:?}", decode(ty, &json)), format!("Ok({value:?})"), "{ty:?} as {json}");
    if let Json::Object(mut fields) = json {
        fields.insert("unknown".to_owned(), 1.into());
        assert!(decode(ty, &fields.into()).is_err(), "{ty:?} takes an unknown key");
    }
}

fn has_one_type_throughout(schema: &Json) {
    assert!(schema["type"].is_string(), "{schema}");
    let properties = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    properties.chain(schema.get("items")).for_each(has_one_type_throughout);
}

fn any_type(input: &mut Unstructured<'_>, depth: usize) -> Result<Type> {
    use Type::{Bool, Char, F32, F64, S8, S16, S32, S64, U8, U16, U32, U64};
    let inner = |input: &mut Unstructured<'_>| any_type(input, depth - 1);
    let maybe = |input: &mut Unstructured<'_>| Ok(some(input, 1, inner)?.pop());
    let names = FIELDS[..input.int_in_range(1..=FIELDS.len())?].iter().map(|name| (*name).to_owned());
    Ok(match if depth == 0 { 0 } else { input.int_in_range(0..=8)? } {
        0 => input.choose(&[Bool, U8, U16, U32, U64, S8, S16, S32, S64, F32, F64, Char, Type::String])?.clone(),
        1 => Type::List(inner(input)?.into()),
        2 => Type::Option(inner(input)?.into()),
        3 => Type::Record(names.map(|name| Ok((name, inner(input)?))).collect::<Result<_>>()?),
        4 => Type::Tuple(names.map(|_| inner(input)).collect::<Result<_>>()?),
        5 => Type::Variant(names.map(|name| Ok((name, maybe(input)?))).collect::<Result<_>>()?),
        6 => Type::Result(maybe(input)?.map(Box::new), maybe(input)?.map(Box::new)),
        7 => Type::Enum(names.collect()),
        _ => Type::Flags(names.collect()),
    })
}

fn any_value(input: &mut Unstructured<'_>, ty: &Type) -> Result<Value> {
    let held =
        |input: &mut Unstructured<'_>, ty: Option<&Type>| ty.map(|ty| Ok(any_value(input, ty)?.into())).transpose();
    Ok(match ty {
        Type::Bool => Value::Bool(input.arbitrary()?),
        Type::U8 => Value::U8(input.arbitrary()?),
        Type::U16 => Value::U16(input.arbitrary()?),
        Type::U32 => Value::U32(input.arbitrary()?),
        Type::U64 => Value::U64(input.arbitrary()?),
        Type::S8 => Value::S8(input.arbitrary()?),
        Type::S16 => Value::S16(input.arbitrary()?),
        Type::S32 => Value::S32(input.arbitrary()?),
        Type::S64 => Value::S64(input.arbitrary()?),
        Type::F32 => Value::F32(input.arbitrary()?),
        Type::F64 => Value::F64(input.arbitrary()?),
        Type::Char => Value::Char(input.arbitrary()?),
        Type::String => Value::String(text(input, 4, NAMES)?),
        Type::List(item) if **item == Type::U8 => Value::Bytes(some(input, 9, |input| input.arbitrary())?),
        Type::List(item) => Value::List(some(input, 3, |input| any_value(input, item))?),
        Type::Record(fields) => Value::Record(
            fields.iter().map(|(name, ty)| Ok((name.clone(), any_value(input, ty)?))).collect::<Result<_>>()?,
        ),
        Type::Tuple(items) => Value::Tuple(items.iter().map(|ty| any_value(input, ty)).collect::<Result<_>>()?),
        Type::Variant(cases) => {
            let (name, ty) = input.choose(cases)?;
            Value::Variant(name.clone(), held(input, ty.as_ref())?)
        }
        Type::Enum(names) => Value::Enum(input.choose(names)?.clone()),
        Type::Option(_) if input.arbitrary()? => Value::Option(None),
        Type::Option(ty) => Value::Option(held(input, Some(ty))?),
        Type::Result(ok, _) if input.arbitrary()? => Value::Result(Ok(held(input, ok.as_deref())?)),
        Type::Result(_, err) => Value::Result(Err(held(input, err.as_deref())?)),
        Type::Flags(names) => {
            Value::Flags(names.iter().filter(|_| input.arbitrary().unwrap_or(false)).cloned().collect())
        }
    })
}
