//! Lists a component's exported functions as tools, without running it.

use toolmoat_wit_json::{Docs, Export, Function, Notes, tool_names};
use wasmparser::{Parser, Payload};
use wasmtime::Engine;
use wasmtime::component::Component;
use wasmtime::component::types::{ComponentExtern, ComponentFunc, ComponentItem};

use super::signature::Reader;
use crate::manifest::{Definition, LeftOut, MAX_JSON, MAX_TOTAL, Manifest};

/// Exports of a component and of its interfaces together, and likewise imports.
const MAX_ITEMS: usize = 20_000;
/// Bytes in the name of an export or of its interface.
const MAX_NAME: usize = 512;
/// How many functions the message about a component with no tools names.
const SHOWN: usize = 5;

/// `bytes` are those that `component` was compiled from.
pub(crate) fn describe(component: &Component, bytes: &[u8]) -> Result<Manifest, String> {
    let (engine, world) = (component.engine(), component.component_type());
    let (imports, exports) = (items(engine, world.imports(engine))?, items(engine, world.exports(engine))?);
    let docs = package_docs(bytes);
    let notes = notes(&docs, imports.iter().chain(&exports));
    let (functions, mut left_out) = functions(exports);

    let names = tool_names(&functions.iter().map(|function| function.export.clone()).collect::<Vec<_>>());
    let (mut tools, mut total) = (Vec::new(), 0);
    for (name, function) in names.into_iter().zip(functions) {
        let export = function.export.to_string();
        let tool = define(name, function, &docs, &notes);
        let size = [&tool.input_schema].into_iter().chain(&tool.output_schema).map(|it| it.to_string().len()).max();
        total += size.unwrap_or(0);
        if total > MAX_TOTAL {
            return Err(format!("its schemas are larger than {MAX_TOTAL} bytes in all; split it"));
        } else if size > Some(MAX_JSON) {
            left_out.push(LeftOut { export, reason: format!("has a schema larger than {MAX_JSON} bytes") });
        } else {
            tools.push(tool);
        }
    }
    if tools.is_empty() {
        let reasons: String = left_out.iter().take(SHOWN).map(|it| format!("\n{} {}", it.export, it.reason)).collect();
        return Err(format!("it exports no function that can be a tool; export one that takes plain values{reasons}"));
    }
    Ok(Manifest { left_out, ..Manifest::new(tools, None)? })
}

fn define(name: String, function: Function, docs: &Docs, notes: &Notes) -> Definition {
    Definition {
        name,
        description: docs.function(&function.export).unwrap_or_else(|| format!("Calls `{}`.", function.export)),
        input_schema: function.input_schema(notes).into(),
        output_schema: function.output_schema(notes).map(Into::into),
        // Nothing is known of what it does, so clients should assume the worst.
        destructive: true,
        function: Some(function).into(),
        ..Definition::default()
    }
}

/// The world's own items, and those of its interfaces.
fn items<'a>(
    engine: &Engine,
    world: impl Iterator<Item = (&'a str, ComponentExtern<'a>)>,
) -> Result<Vec<(Export, ComponentItem)>, String> {
    let mut items = Vec::new();
    let mut push = |interface: Option<&str>, name: &str, item| {
        if items.len() == MAX_ITEMS || name.len().max(interface.map_or(0, str::len)) > MAX_NAME {
            return Err(format!("its world has over {MAX_ITEMS} items, or a name of over {MAX_NAME} bytes; split it"));
        }
        items.push((Export { interface: interface.map(str::to_owned), name: name.to_owned() }, item));
        Ok(())
    };
    for (name, item) in world {
        match item.ty {
            ComponentItem::ComponentInstance(interface) => {
                interface.exports(engine).try_for_each(|(inner, item)| push(Some(name), inner, item.ty))?;
            }
            other => push(None, name, other)?,
        }
    }
    Ok(items)
}

fn functions(exports: Vec<(Export, ComponentItem)>) -> (Vec<Function>, Vec<LeftOut>) {
    let (mut reader, mut functions, mut left_out) = (Reader::new(), Vec::new(), Vec::new());
    for (export, item) in exports {
        let ComponentItem::ComponentFunc(func) = item else { continue };
        if is_build_hook(&export, &func) {
            continue;
        }
        match reader.function(export.clone(), &func) {
            Ok(function) => functions.push(function),
            Err(unfit) => left_out.push(LeftOut { export: export.to_string(), reason: unfit.to_string() }),
        }
    }
    (functions, left_out)
}

/// Wizer and componentize-py run these once, to snapshot an interpreter, and leave them exported.
fn is_build_hook(export: &Export, func: &ComponentFunc) -> bool {
    export.name == "wizer-initialize" || (export.name == "init" && func.params().any(|(name, _)| name == "stub-wasi"))
}

fn notes<'a>(docs: &Docs, items: impl Iterator<Item = &'a (Export, ComponentItem)>) -> Notes {
    let (mut reader, mut notes) = (Reader::new(), Notes::default());
    for (place, item) in items {
        if let ComponentItem::Type(ty) = item
            && let Ok(ty) = reader.named(ty)
        {
            notes.add(docs, place.interface.as_deref(), &place.name, ty);
        }
    }
    notes
}

/// The section of the component itself, or else of the first thing inside it that has one.
fn package_docs(bytes: &[u8]) -> Docs {
    let (mut depth, mut found) = (0, None);
    for payload in Parser::new(0).parse_all(bytes).map_while(Result::ok) {
        match payload {
            Payload::Version { .. } => depth += 1,
            Payload::End(_) => depth -= 1,
            Payload::CustomSection(section) if section.name() == Docs::SECTION && (depth == 1 || found.is_none()) => {
                found = Some(section.data());
            }
            _ => {}
        }
    }
    found.map(Docs::parse).unwrap_or_default()
}
