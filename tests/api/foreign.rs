//! Components that do not know of toolmoat, run as tools.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use fastrand::Rng;
use serde_json::{Value, json};
use toolmoat::{ErrorKind, Host, Status, Tool};
use toolmoat_component::{Binary, Cache, Component};
use toolmoat_tests::supply::{GREETS, foreign};
use toolmoat_tests::{Checks, World, aws_key, cache_dir};
use wasm_encoder as wasm;

const TABLE: &str = "[tools.foreign]\ncomponent = 'foreign.wasm'\n";

fn host(world: &World, grant: &str) -> Host {
    world.put("../foreign.wasm", foreign(GREETS));
    world.host(&format!("{TABLE}{grant}"))
}

fn tool<'a>(host: &'a Host, name: &str) -> &'a Tool {
    host.tools().iter().find(|tool| tool.name() == name).unwrap()
}

/// Each function that was left out, with its reason.
fn left_out(world: &World) -> Vec<String> {
    let cache = Cache::open(Some(cache_dir().join("toolmoat")));
    let component = Component::load(Binary::file(&world.home.join("foreign.wasm"), &cache).unwrap(), &cache).unwrap();
    component.manifest().left_out.iter().map(|it| format!("{} {}", it.export, it.reason)).collect()
}

#[test]
fn exports_become_tools_with_their_comments() {
    let world = World::new();
    let host = host(&world, "");
    let mut names: Vec<_> = host.tools().iter().map(Tool::name).collect();
    names.sort_unstable();
    let expected = "crash divide echo greet name open_port read_bytes setting settings shapes_name shift spin zeros";
    assert_eq!(names.join(" "), expected);
    assert_eq!(tool(&host, "greet").description(), GREETS);
    assert_eq!(tool(&host, "shift").description(), "Moves a point east.");
    assert_eq!(tool(&host, "shapes_name").description(), "Calls `acme:foreign/shapes@1.0.0#name`.");
    let schema = tool(&host, "shift").input_schema();
    assert_eq!(schema["required"], json!(["at"]));
    assert_eq!(schema["properties"]["at"]["description"], "A place on the plane.");
    let x = json!({ "type": "integer", "minimum": i32::MIN, "maximum": i32::MAX, "description": "Metres east." });
    assert_eq!(schema["properties"]["at"]["properties"]["x"], x);

    let left_out = left_out(&world);
    assert_eq!(left_out.len(), 3, "{left_out:?}");
    assert!(left_out.iter().all(|line| line.contains("a resource")), "{left_out:?}");
    assert!(left_out.iter().any(|line| line.starts_with("acme:foreign/shapes@1.0.0#peek takes")), "{left_out:?}");
}

#[test]
fn a_value_is_a_result_and_an_err_is_a_failed_call() {
    let world = World::new();
    let host = host(&world, "");
    let call = |name, arguments| host.call_blocking(name, arguments);
    assert_eq!(call("greet", json!({ "who": "Zoë" })).is(Status::Ok).text(), "Hello, Zoë!");
    assert_eq!(call("name", json!({})).text(), "the world");
    assert_eq!(call("shapes_name", json!({})).text(), "the interface");
    assert_eq!(call("shift", json!({ "at": { "x": 1, "label": null } })).data(), &json!({ "x": 2 }));
    assert_eq!(call("divide", json!({ "a": 6, "b": 3 })).data(), &json!({ "result": 2 }));
    call("divide", json!({ "a": 7, "b": 3 })).is(Status::Error).says(r#"{"remainder":1}"#);
    call("divide", json!({ "a": 7, "b": 0 })).is(Status::Error).says("by-zero");
    call("divide", json!({ "a": -1, "b": 3 })).is(Status::Error).says("`a`");
    call("crash", json!({})).is(Status::Error).says("on request");
}

fn everything(rng: &mut Rng) -> Value {
    fn pick<const N: usize>(rng: &mut Rng, choices: [Value; N]) -> Value {
        rng.choice(choices).unwrap()
    }
    // Random bits are not credentials, so the redactor leaves them alone.
    let bytes = |rng: &mut Rng| STANDARD.encode((0..rng.usize(..6)).map(|_| rng.u8(..)).collect::<Vec<_>>());
    let shape = |rng: &mut Rng| {
        let (dot, labelled) = (json!({ "x": rng.i32(..) }), json!({ "x": i32::MIN, "label": "" }));
        let maybe = [json!({ "maybe": {} }), json!({ "maybe": { "some": rng.u8(..) } })];
        let maybe = pick(rng, maybe);
        pick(rng, [json!({ "nothing": true }), json!({ "dot": dot }), json!({ "dot": labelled }), maybe])
    };
    let mut value = json!({
        "truth": rng.bool(),
        "unsigned": { "val0": rng.u8(..), "val1": rng.u16(..), "val2": rng.u32(..), "val3": rng.u64(..) },
        "signed": { "val0": rng.i8(..), "val1": rng.i16(..), "val2": rng.i32(..), "val3": rng.i64(..) },
        "single": f64::from(rng.i16(..)) / 100.0,
        "double": (rng.f64() - 0.5) * 10f64.powi(rng.i32(-300..300)),
        "letter": rng.char(..),
        "text": (0..rng.usize(..6)).map(|_| rng.char(..)).collect::<String>(),
        "bytes": bytes(rng),
        "shapes": (0..rng.usize(..4)).map(|_| shape(rng)).collect::<Value>(),
        "colour": pick(rng, [json!("red"), json!("dark-green")]),
        "style": pick(rng, [json!([]), json!(["italic"]), json!(["bold", "italic"])]),
        "outcomes": [{ "ok": bytes(rng) }, { "err": "red" }],
        "bare": pick(rng, [json!({ "ok": true }), json!({ "err": true })]),
    });
    if rng.bool() {
        value["twice"] = pick(rng, [json!({}), json!({ "some": false })]);
    }
    value
}

#[test]
fn values_of_every_type_round_trip_through_a_component() {
    let (world, mut rng) = (World::new(), Rng::with_seed(8));
    let host = host(&world, "");
    for _ in 0..100 {
        let value = everything(&mut rng);
        let outcome = host.call_blocking("echo", json!({ "value": value }));
        assert_eq!(outcome.data(), &value);
        assert_eq!(tool(&host, "echo").validate_output(Some(&value)), Ok(()));
    }
}

#[test]
fn its_configuration_is_the_tables_env() {
    let world = World::new();
    let host = host(&world, "env = { UNITS = 'metric' }");
    assert_eq!(host.call_blocking("setting", json!({ "key": "UNITS" })).data(), &json!({ "result": "metric" }));
    assert_eq!(host.call_blocking("setting", json!({ "key": "PATH" })).data(), &json!({}));
    let all = json!({ "result": [{ "val0": "UNITS", "val1": "metric" }] });
    assert_eq!(host.call_blocking("settings", json!({})).data(), &all);
}

#[test]
fn it_is_held_to_its_grant_and_its_bytes_hide_no_credential() {
    let world = World::new();
    world.put(".env", &world.canary);
    world.put("config.ini", format!("key = {}\n", aws_key()));
    let host = host(&world, "read = ['.']");
    let read = |path| host.call_blocking("read_bytes", json!({ "path": path }));
    assert_eq!(read("notes.md").data(), &json!({ "result": STANDARD.encode("plain notes\n") }));
    read(".env").is(Status::Denied).lacks(&STANDARD.encode(&world.canary));
    assert_eq!(read("config.ini").is(Status::Error).says("withheld").redactions, 1);
    host.call_blocking("greet", json!({ "who": aws_key() })).says("[REDACTED:").lacks(&aws_key());
}

#[test]
fn the_operator_hears_why_a_tool_with_no_grant_finds_no_file() {
    let world = World::new();
    let hints =
        |grant, tool, arguments| host(&world, grant).call_blocking(tool, arguments).is(Status::Error).hints.concat();
    assert!(hints("", "read_bytes", json!({ "path": "notes.md" })).contains("add `read` to [tools.foreign]"));
    assert_eq!(hints("read = ['.']", "read_bytes", json!({ "path": "absent.md" })), "");
    assert_eq!(hints("", "crash", json!({})), "");
}

#[test]
fn a_socket_is_denied_and_logged() {
    let world = World::new();
    host(&world, "").call_blocking("open_port", json!({})).is(Status::Denied);
    assert_eq!(world.records("denied")[0]["capability"], "socket");
}

#[test]
fn it_is_held_to_its_limits() {
    let world = World::new();
    let roomy = host(&world, "");
    assert_eq!(roomy.call_blocking("zeros", json!({ "count": 3 })).data(), &json!({ "result": "AAAA" }));
    assert!(roomy.call_blocking("zeros", json!({ "count": 300_000 })).is(Status::Ok).truncated);
    roomy.call_blocking("zeros", json!({ "count": 20_000_000 })).is(Status::Limit);
    host(&world, "limits = { timeout = '100ms' }").call_blocking("spin", json!({})).is(Status::Limit);
}

/// A component with a function for each of `shapes`: its name, how many times its parameter is wrapped, and whether
/// in `result<T, T>`, which doubles the type, or in `tuple<T>`.
fn nested(shapes: &[(&str, usize, bool)]) -> Vec<u8> {
    let mut component = wasm::ComponentBuilder::default();
    for &(name, levels, doubling) in shapes {
        let mut ty = wasm::ComponentValType::Primitive(wasm::PrimitiveValType::U32);
        for _ in 0..levels {
            let (index, encoder) = component.type_defined(None);
            if doubling {
                encoder.result(Some(ty), Some(ty))
            } else {
                encoder.tuple([ty])
            }
            ty = wasm::ComponentValType::Type(index);
        }
        let (signature, mut encoder) = component.type_function(None);
        encoder.params([("x", ty)]).result(None);
        let module = component.core_module(None, &idle_module(if doubling { levels + 1 } else { 1 }));
        let instance = component.core_instantiate(None, module, []);
        let core = component.core_alias_export(None, instance, "f", wasm::ExportKind::Func);
        let func = component.lift_func(None, core, signature, []);
        component.export(name, wasm::ComponentExportKind::Func, func, None);
    }
    component.finish()
}

fn idle_module(parameters: usize) -> wasm::Module {
    let (mut types, mut body, mut module) = (wasm::TypeSection::new(), wasm::Function::new([]), wasm::Module::new());
    types.ty().function(vec![wasm::ValType::I32; parameters], []);
    body.instructions().end();
    module.section(&types).section(wasm::FunctionSection::new().function(0));
    module.section(wasm::ExportSection::new().export("f", wasm::ExportKind::Func, 0));
    module.section(wasm::CodeSection::new().function(&body));
    module
}

#[test]
fn a_type_past_its_bounds_costs_only_its_function() {
    let world = World::new();
    let shapes =
        [("deepest", 31, false), ("deep", 32, false), ("wide", 5, true), ("wordy", 11, true), ("bomb", 15, true)];
    world.put("../foreign.wasm", nested(&shapes));
    let host = world.host(TABLE);
    assert_eq!(host.tools().iter().map(Tool::name).collect::<Vec<_>>(), ["deepest", "wide"]);
    let deepest = (0..31).fold(json!(7), |inner, _| json!({ "val0": inner }));
    assert_eq!(host.call_blocking("deepest", json!({ "x": deepest })).is(Status::Ok).text(), "ok");
    assert_eq!(
        left_out(&world),
        [
            "deep has a type nested more than 32 levels deep",
            "bomb has types of more than 10000 parts, or takes its component past 200000",
            "wordy has a schema larger than 262144 bytes",
        ]
    );
}

#[test]
fn a_file_that_cannot_be_a_tool_says_which_kind_it_is() {
    let mut importer = wasm::ComponentBuilder::default();
    let (signature, mut encoder) = importer.type_function(None);
    encoder.params::<_, wasm::ComponentValType>([]).result(None);
    importer.import("launch", wasm::ComponentTypeRef::Func(signature));
    let (world, whole) = (World::new(), foreign(GREETS));
    let refusal = || {
        let error = world.try_host(TABLE).unwrap_err();
        assert_eq!(error.kind(), ErrorKind::Component);
        error.to_string()
    };
    for (bytes, says) in [
        (idle_module(0).finish(), "is a core module"),
        (importer.finish(), "an import that this host does not provide"),
        (whole[..whole.len() / 2].to_vec(), "is truncated"),
        (whole[..whole.len() - 1].to_vec(), "is truncated"),
        (nested(&[]), "exports no function"),
        (nested(&[("deep", 32, false)]), "deep has a type nested"),
    ] {
        world.put("../foreign.wasm", bytes);
        assert!(refusal().contains(says), "{}", refusal());
    }
    std::fs::File::create(world.home.join("foreign.wasm")).unwrap().set_len(1 << 30).unwrap();
    assert!(refusal().contains("too large"), "{}", refusal());
}
