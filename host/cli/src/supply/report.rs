//! What an operator is shown of a component. Its author wrote most of it, so nothing in it stays invisible, and no
//! line of it starts at the margin.

use std::collections::BTreeMap;

use serde_json::{Value, json};
use toolmoat_component::{Definition, verify};
use toolmoat_lock::{Tools, invisible};

use super::{Candidate, schemas, table};
use crate::Failure;
use crate::output::{self, BOLD, paint};

pub fn json(candidate: &Candidate) -> Result<Value, Failure> {
    let manifest = candidate.component.manifest();
    let tools = verify::tools(manifest);
    let named = |tool: &Definition| {
        let mut definition = tools[&tool.name].clone();
        definition["name"] = tool.name.as_str().into();
        definition
    };
    Ok(json!({
        "component": candidate.name,
        "digest": candidate.binary.digest(),
        "size": candidate.binary.bytes()?.len(),
        "manifest": candidate.pulled.as_ref().map(|pulled| &pulled.manifest),
        "signed_by": candidate.signed_by,
        "tools": manifest.tools.iter().map(|tool| named(tool)).collect::<Value>(),
        "left_out": manifest.left_out,
        "imports": manifest.imports,
        "wants": manifest.wants,
        "invisible": invisible_characters(&tools),
        "schema_warnings": schemas::problems(&tools),
    }))
}

pub fn print(candidate: &Candidate) -> Result<(), Failure> {
    let manifest = candidate.component.manifest();
    let size = bytesize::ByteSize(candidate.binary.bytes()?.len() as u64);
    let mut facts = vec![format!("digest    {}", candidate.binary.digest()), format!("size      {size}")];
    facts.extend(candidate.pulled.as_ref().map(|pulled| format!("manifest  {}", pulled.manifest)));
    facts.extend(candidate.signed_by.as_ref().map(|key| format!("signed by {key}")));
    section(&output::cell(&candidate.name), facts)?;
    section("\nTools", manifest.tools.iter().map(|tool| tool_text(tool)))?;
    if !manifest.left_out.is_empty() {
        section("\nLeft out", manifest.left_out.iter().map(|it| format!("{} {}", it.export, it.reason)))?;
    }
    section("\nImports (which grant nothing)", manifest.imports.iter().cloned())?;
    section("\nWants (a request, not a grant)", table::wanted(manifest.wants.as_ref()))?;
    if let Some(key) = table::unknown(manifest.wants.as_ref()).next() {
        let (key, known) = (&key[..key.floor_char_boundary(100)], table::WANTS.join(", "));
        output::warning(format!("its wish for {key:?} is ignored: a component can want only {known}"));
    }
    let tools = verify::tools(manifest);
    warn_of_invisible(&tools);
    for problem in schemas::problems(&tools) {
        output::warning(format!("{}; its author can {}", problem.message, problem.fix));
    }
    Ok(())
}

/// Prints a heading, and untrusted text beneath it.
pub fn section(title: &str, items: impl IntoIterator<Item = String>) -> Result<(), Failure> {
    output::line(paint(BOLD, title))?;
    let text = items.into_iter().collect::<Vec<_>>().join("\n");
    output::line(indented(if text.is_empty() { "none" } else { &text }, "  "))
}

pub fn indented(text: &str, margin: &str) -> String {
    let lines = text.lines().map(|line| format!("{margin}{}", invisible::reveal(line)).trim_end().to_owned());
    lines.collect::<Vec<_>>().join("\n")
}

fn tool_text(tool: &Definition) -> String {
    let schema = &tool.input_schema;
    let is_required = |name: &str| schema["required"].as_array().is_some_and(|names| names.iter().any(|it| it == name));
    let parameter = |(name, property): (&String, &Value)| {
        let kind = property["type"].as_str().unwrap_or("any");
        output::cell(&format!("{name}{}: {kind}", if is_required(name) { "" } else { "?" }))
    };
    let parameters: Vec<_> = schema["properties"].as_object().into_iter().flatten().map(parameter).collect();
    let mut notes: Vec<_> = tool.title.iter().chain([&tool.description]).cloned().collect();
    comments(schema, "arguments", &mut notes);
    tool.output_schema.iter().for_each(|schema| comments(schema, "result", &mut notes));
    format!("{}({})\n{}", tool.name, parameters.join(", "), indented(&notes.join("\n"), "    "))
}

/// The descriptions inside a schema, which a model reads as it does the tool's own.
fn comments(schema: &Value, place: &str, found: &mut Vec<String>) {
    match schema {
        Value::Array(items) => items.iter().for_each(|item| comments(item, place, found)),
        Value::Object(fields) => {
            found.extend(schema["description"].as_str().map(|text| format!("- {place}: {text}")));
            for (key, value) in fields {
                match value.as_object().filter(|_| key == "properties" || key == "$defs") {
                    Some(named) => named.iter().for_each(|(name, schema)| comments(schema, name, found)),
                    None => comments(value, place, found),
                }
            }
        }
        _ => {}
    }
}

/// For each tool that has any, how often each invisible character stands in its definition.
pub fn invisible_characters(tools: &Tools) -> BTreeMap<&str, BTreeMap<String, usize>> {
    let counts = tools.iter().map(|(name, definition)| (name.as_str(), invisible::count(definition)));
    counts.filter(|(_, found)| !found.is_empty()).collect()
}

pub fn warn_of_invisible(tools: &Tools) {
    const SHOWN: usize = 5;
    for (tool, found) in invisible_characters(tools) {
        let codes = found.keys().take(SHOWN).map(String::as_str).chain((found.len() > SHOWN).then_some("and more"));
        let codes = codes.collect::<Vec<_>>().join(", ");
        let message =
            format!("the definition of {tool} has invisible characters ({codes}), which a model reads and you cannot");
        output::warning(message);
    }
}
