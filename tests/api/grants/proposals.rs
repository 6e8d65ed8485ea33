//! A component that uses Wasm's exceptions and garbage collection runs, within the call's limits.

use serde_json::json;
use toolmoat::{FailureKind, Host, LimitKind};
use toolmoat_tests::{Checks, World};
use wasm_encoder::{
    self as wasm, BlockType, Catch, FieldType, HeapType, InstructionSink, RefType, StorageType, ValType,
};

/// The indices of the module's types.
const BYTES: u32 = 0;
const LINK: u32 = 1;
const THROWN: u32 = 2;
const EXPORTED: u32 = 3;
const MIB: i32 = 1 << 20;

/// Each takes a number in local 0, has a reference in local 1, and returns a number.
type Body = fn(&mut InstructionSink<'_>);

const FUNCTIONS: [(&str, Body); 5] = [
    ("catch", |code| {
        code.block(BlockType::Result(ValType::I32)).try_table(BlockType::Empty, [Catch::One { tag: 0, label: 0 }]);
        code.local_get(0).throw(0).end().i32_const(0).end().i32_const(1).i32_add();
    }),
    ("throw", |code| _ = code.local_get(0).throw(0)),
    ("rethrow", |code| {
        code.loop_(BlockType::Empty).try_table(BlockType::Empty, [Catch::All { label: 0 }]);
        code.local_get(0).throw(0).end().end().unreachable();
    }),
    // Allocates that many mebibytes, each garbage at once.
    ("churn", |code| repeat(code, |code| _ = code.i32_const(MIB).array_new_default(BYTES).drop())),
    // The same, and keeps them all in a list.
    ("hoard", |code| {
        repeat(code, |code| {
            _ = code.local_get(1).i32_const(MIB).array_new_default(BYTES).struct_new(LINK).local_set(1)
        });
    }),
];

fn repeat(code: &mut InstructionSink<'_>, step: Body) {
    step(code.loop_(BlockType::Empty));
    code.local_get(0).i32_const(1).i32_sub().local_tee(0).br_if(0).end().i32_const(0);
}

fn module() -> wasm::Module {
    let any = ValType::Ref(RefType { nullable: true, heap_type: HeapType::ANY });
    let mut types = wasm::TypeSection::new();
    types.ty().array(&StorageType::I8, true);
    types.ty().struct_([FieldType { element_type: StorageType::Val(any), mutable: false }; 2]);
    types.ty().function([ValType::I32], []);
    types.ty().function([ValType::I32], [ValType::I32]);
    let (mut functions, mut exports) = (wasm::FunctionSection::new(), wasm::ExportSection::new());
    let (mut code, mut module) = (wasm::CodeSection::new(), wasm::Module::new());
    for (index, (name, write)) in (0..).zip(FUNCTIONS) {
        let mut body = wasm::Function::new([(1, any)]);
        write(&mut body.instructions());
        body.instructions().end();
        functions.function(EXPORTED);
        exports.export(name, wasm::ExportKind::Func, index);
        code.function(&body);
    }
    let tag = wasm::TagType { kind: wasm::TagKind::Exception, func_type_idx: THROWN };
    module.section(&types).section(&functions).section(wasm::TagSection::new().tag(tag));
    module.section(&exports).section(&code);
    module
}

fn host(world: &World, limits: &str) -> Host {
    let mut component = wasm::ComponentBuilder::default();
    let number = wasm::ComponentValType::Primitive(wasm::PrimitiveValType::U32);
    let (signature, mut encoder) = component.type_function(None);
    encoder.params([("n", number)]).result(Some(number));
    let module = component.core_module(None, &module());
    let instance = component.core_instantiate(None, module, []);
    for (name, _) in FUNCTIONS {
        let core = component.core_alias_export(None, instance, name, wasm::ExportKind::Func);
        let func = component.lift_func(None, core, signature, []);
        component.export(name, wasm::ComponentExportKind::Func, func, None);
    }
    world.put("../newer.wasm", component.finish());
    world.host(&format!("[tools.newer]\ncomponent = 'newer.wasm'\nlimits = {{ {limits} }}"))
}

#[test]
fn an_exception_is_caught_or_costs_one_call() {
    let world = World::new();
    let host = host(&world, "");
    host.call_blocking("throw", json!({ "n": 1 })).failed(FailureKind::Crashed).says("did not catch");
    assert_eq!(host.call_blocking("catch", json!({ "n": 41 })).data()["result"], 42);
}

#[test]
fn the_collected_heap_counts_against_the_memory_limit() {
    let world = World::new();
    let host = host(&world, "memory = '32MiB'");
    assert_eq!(host.call_blocking("churn", json!({ "n": 100 })).data()["result"], 0);
    host.call_blocking("hoard", json!({ "n": 33 })).limited(LimitKind::Memory);
    assert_eq!(host.call_blocking("hoard", json!({ "n": 7 })).data()["result"], 0);
}

#[test]
fn the_deadline_holds_while_a_guest_collects_or_throws() {
    let world = World::new();
    let host = host(&world, "timeout = '100ms'");
    for tool in ["churn", "rethrow"] {
        host.call_blocking(tool, json!({ "n": u32::MAX })).limited(LimitKind::Timeout);
    }
}
