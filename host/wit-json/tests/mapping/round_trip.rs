//! Properties over random WIT types and their values.

use proptest::collection::vec;
use proptest::prelude::*;
use proptest::test_runner::RngSeed;
use proptest::{option, sample};
use serde_json::{Value as Json, json};
use toolmoat_wit_json::{Export, Function, Notes, Reply, Type, Value, decode, encode, tool_names};

fn named<T>(items: Vec<T>) -> Vec<(String, T)> {
    // These are also the keys of the mapping's own wrappers.
    ["some", "ok", "val0", "result"].map(String::from).into_iter().zip(items).collect()
}

fn types() -> impl Strategy<Value = Type> {
    use Type::*;
    let names = || vec!["a".to_owned(), "b-c".to_owned(), "true".to_owned()];
    let plain = [Bool, U8, U16, U32, U64, S8, S16, S32, S64, F32, F64, Char, String];
    let leaves = [&plain[..], &[List(U8.into()), Enum(names()), Flags(names())]].concat();
    sample::select(leaves).prop_recursive(5, 24, 3, |inner| {
        let boxed = || option::of(inner.clone().prop_map(Box::new));
        prop_oneof![
            inner.clone().prop_map(|item| List(item.into())),
            inner.clone().prop_map(|held| Option(held.into())),
            inner.clone().prop_map(|held| Option(Option(held.into()).into())),
            vec(inner.clone(), 1..4).prop_map(Tuple),
            vec(inner.clone(), 1..4).prop_map(|fields| Record(named(fields))),
            vec(option::of(inner.clone()), 1..4).prop_map(|cases| Variant(named(cases))),
            (boxed(), boxed()).prop_map(|(ok, err)| Result(ok, err)),
        ]
    })
}

macro_rules! numbers {
    ($case:ident, $ty:ty) => {
        prop_oneof![4 => any::<$ty>(), 1 => Just(<$ty>::MIN), 1 => Just(<$ty>::MAX)].prop_map(Value::$case).boxed()
    };
}

fn values(ty: &Type, finite: bool) -> BoxedStrategy<Value> {
    let all = |types: Vec<&Type>| types.into_iter().map(|ty| values(ty, finite)).collect::<Vec<_>>();
    let held = |ty: Option<&Type>| match ty {
        Some(ty) => values(ty, finite).prop_map(|value| Some(Box::new(value))).boxed(),
        None => Just(None).boxed(),
    };
    match ty {
        Type::Bool => any::<bool>().prop_map(Value::Bool).boxed(),
        Type::U8 => numbers!(U8, u8),
        Type::U16 => numbers!(U16, u16),
        Type::U32 => numbers!(U32, u32),
        Type::U64 => numbers!(U64, u64),
        Type::S8 => numbers!(S8, i8),
        Type::S16 => numbers!(S16, i16),
        Type::S32 => numbers!(S32, i32),
        Type::S64 => numbers!(S64, i64),
        Type::F32 if finite => numbers!(F32, f32),
        Type::F64 if finite => numbers!(F64, f64),
        Type::F32 => proptest::num::f32::ANY.prop_map(Value::F32).boxed(),
        Type::F64 => proptest::num::f64::ANY.prop_map(Value::F64).boxed(),
        Type::Char => any::<char>().prop_map(Value::Char).boxed(),
        Type::String => vec(any::<char>(), 0..6).prop_map(|text| Value::String(text.into_iter().collect())).boxed(),
        Type::List(item) if **item == Type::U8 => vec(any::<u8>(), 0..9).prop_map(Value::Bytes).boxed(),
        Type::List(item) => vec(values(item, finite), 0..3).prop_map(Value::List).boxed(),
        Type::Record(fields) => {
            all(fields.iter().map(|(_, ty)| ty).collect()).prop_map(|fields| Value::Record(named(fields))).boxed()
        }
        Type::Tuple(items) => all(items.iter().collect()).prop_map(Value::Tuple).boxed(),
        Type::Variant(cases) => proptest::strategy::Union::new(
            cases
                .iter()
                .cloned()
                .map(|(name, ty)| held(ty.as_ref()).prop_map(move |held| Value::Variant(name.clone(), held))),
        )
        .boxed(),
        Type::Enum(names) => sample::select(names.clone()).prop_map(Value::Enum).boxed(),
        Type::Option(ty) => prop_oneof![held(None), held(Some(ty))].prop_map(Value::Option).boxed(),
        Type::Result(ok, err) => prop_oneof![held(ok.as_deref()).prop_map(Ok), held(err.as_deref()).prop_map(Err)]
            .prop_map(Value::Result)
            .boxed(),
        Type::Flags(names) => sample::subsequence(names.clone(), 0..=names.len()).prop_map(Value::Flags).boxed(),
    }
}

fn typed(finite: bool) -> impl Strategy<Value = (Type, Value)> {
    types().prop_flat_map(move |ty| (Just(ty.clone()), values(&ty, finite)))
}

fn identity(ty: &Type) -> Function {
    let export = Export { interface: None, name: "identity".to_owned() };
    Function { export, params: vec![("x".to_owned(), ty.clone())], result: Some(ty.clone()) }
}

fn has_single_types(schema: &Json) -> bool {
    let inner = schema["properties"].as_object().into_iter().flat_map(|properties| properties.values());
    schema["type"].is_string() && inner.chain(schema.get("items")).all(has_single_types)
}

proptest! {
    #![proptest_config(ProptestConfig {
        cases: 600,
        rng_seed: RngSeed::Fixed(8),
        failure_persistence: None,
        ..ProptestConfig::default()
    })]

    #[test]
    fn values_of_every_type_round_trip_through_json_text((ty, value) in typed(false)) {
        let text = encode(value.clone()).to_string();
        let back = decode(&ty, &serde_json::from_str(&text).unwrap()).unwrap();
        // As text, so that NaN equals itself and zero keeps its sign.
        prop_assert_eq!(format!("{back:?}"), format!("{value:?}"));
    }

    #[test]
    fn arguments_fit_a_schema_that_has_no_unions((ty, value) in typed(true)) {
        let function = identity(&ty);
        let schema = function.input_schema(&Notes::default());
        let arguments = encode(Value::Record(vec![("x".to_owned(), value.clone())]));
        prop_assert!(has_single_types(&schema), "{schema}");
        prop_assert!(jsonschema::is_valid(&schema, &arguments), "{arguments} against {schema}");
        prop_assert_eq!(function.arguments(&arguments), Ok(vec![value]));
    }

    #[test]
    fn a_reply_is_structured_exactly_when_it_has_a_schema_and_fits_it((ty, value) in typed(false)) {
        let failed = matches!(value, Value::Result(Err(_)));
        match (Reply::from(Some(value)), identity(&ty).output_schema(&Notes::default())) {
            (Reply::Failed(_), _) => prop_assert!(failed),
            (Reply::Text(_), schema) => prop_assert!(schema.is_none() && !failed),
            (Reply::Structured(json), schema) => {
                let schema = schema.unwrap();
                prop_assert!(!failed && schema["type"] == "object" && jsonschema::is_valid(&schema, &json));
            }
        }
    }

    #[test]
    fn a_value_of_another_type_is_refused_or_read_consistently(ty in types(), (_, other) in typed(true)) {
        let (function, arguments) = (identity(&ty), json!({ "x": encode(other) }));
        if let Ok(values) = function.arguments(&arguments) {
            prop_assert_eq!(decode(&ty, &encode(values[0].clone())), Ok(values[0].clone()));
        }
    }

    #[test]
    fn tool_names_are_valid_and_unique(paths in vec((option::of("(a:b/)?[ab](@1)?"), "[ab-]{0,3}(x{46})?"), 0..12)) {
        let exports: Vec<_> = paths.into_iter().map(|(interface, name)| Export { interface, name }).collect();
        let names = tool_names(&exports);
        for (index, name) in names.iter().enumerate() {
            prop_assert!((1..=48).contains(&name.len()) && name.bytes().all(|b| b.is_ascii_alphanumeric() || b == b'_'));
            prop_assert!(!names[..index].contains(name));
        }
    }
}
