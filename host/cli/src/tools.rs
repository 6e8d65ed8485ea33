//! `toolmoat tools`: what a model would be offered.

use serde_json::Value;
use toolmoat::Tool;

use crate::output::{self, BOLD, DIM, cell, paint};
use crate::{Exit, Failure, Global};

/// List the tools that the policy exposes
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat tools
  toolmoat tools read_file
  toolmoat tools --json --format openai")]
pub struct Args {
    /// Describe this tool and its arguments in full
    tool: Option<String>,
    /// Print JSON definitions in the shape that this API takes [default with --json: mcp]
    #[arg(long, value_enum)]
    format: Option<Format>,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Format {
    Mcp,
    Openai,
    OpenaiStrict,
    OpenaiResponses,
    Anthropic,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let host = global.host()?;
    let format = args.format.or(global.json.then_some(Format::Mcp));
    let chosen = args.tool.as_deref().map(|name| find(host.tools(), name)).transpose()?;
    match (chosen, format) {
        (Some(tool), Some(format)) => output::json(&definition(tool, format))?,
        (Some(tool), None) => describe(tool)?,
        (None, Some(format)) => output::json(&Value::from_iter(host.tools().iter().map(|t| definition(t, format))))?,
        (None, None) => list(host.tools())?,
    }
    Ok(Exit::Ok)
}

fn find<'a>(tools: &'a [Tool], name: &str) -> Result<&'a Tool, Failure> {
    let absent = || Failure::usage(format!("the policy exposes no tool named {name:?}; `toolmoat tools` lists them"));
    tools.iter().find(|tool| tool.name() == name).ok_or_else(absent)
}

fn definition(tool: &Tool, format: Format) -> Value {
    match format {
        Format::Mcp => toolmoat_mcp::definition(tool),
        Format::Openai => tool.to_openai(),
        Format::OpenaiStrict => tool.to_openai_strict(),
        Format::OpenaiResponses => tool.to_openai_responses(),
        Format::Anthropic => tool.to_anthropic(),
    }
}

fn list(tools: &[Tool]) -> Result<(), Failure> {
    if tools.is_empty() {
        output::note("the policy exposes no tools; add a `[tools.NAME]` table that grants something");
    }
    let width = tools.iter().map(|tool| tool.name().len()).max().unwrap_or(0);
    tools.iter().try_for_each(|tool| {
        let name = paint(BOLD, format!("{:width$}", tool.name()));
        output::line(format!("{name}  {}", cell(&first_sentence(tool.description()))))
    })
}

fn first_sentence(text: &str) -> String {
    let paragraph = text.trim().split("\n\n").next().unwrap_or_default().replace('\n', " ");
    paragraph.split_inclusive(". ").next().unwrap_or_default().trim_end().to_owned()
}

fn describe(tool: &Tool) -> Result<(), Failure> {
    output::line(format!("{}\n{}", paint(BOLD, tool.name()), indent(tool.description(), "  ")))?;
    let schema = tool.input_schema();
    for (name, property) in schema["properties"].as_object().into_iter().flatten() {
        let required = schema["required"].as_array().is_some_and(|names| names.iter().any(|each| each == name));
        let kind = cell(property["type"].as_str().unwrap_or("any"));
        let facts = paint(DIM, format!("{kind}, {}", if required { "required" } else { "optional" }));
        output::line(format!("\n  {}  {facts}", paint(BOLD, cell(name))))?;
        if let Some(description) = property["description"].as_str() {
            output::line(indent(description, "    "))?;
        }
    }
    Ok(())
}

fn indent(text: &str, margin: &str) -> String {
    Vec::from_iter(text.lines().map(|line| format!("{margin}{}", output::safe(line)).trim_end().to_owned())).join("\n")
}
