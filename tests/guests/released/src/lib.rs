//! The source of `tests/compatibility/1/tool.wasm`. It must go on compiling, unchanged, against every later SDK.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolmoat_sdk::commands::Command;
use toolmoat_sdk::http::Request;
use toolmoat_sdk::{Result, Structured, Tool, context, workspace};

/// Uses each capability once.
#[derive(Deserialize, JsonSchema)]
struct Arguments {
    /// A file to read, and to have `cat` read.
    path: String,
    /// A page to get.
    url: String,
}

#[derive(Serialize, JsonSchema)]
struct Seen {
    file: String,
    command: String,
    page: String,
}

fn all(Arguments { path, url }: Arguments) -> Result<Structured<Seen>> {
    context::progress(1.0, None, Some("started"));
    let file = workspace::read_text(&path)?;
    std::fs::write("out/plain.txt", &file)?;
    workspace::write("out/atomic.txt", &file)?;
    let command = Command::new(["cat"]).arg(path).run()?.stdout;
    Ok(Structured::new(Seen { file, command, page: Request::get(&url)?.send()?.text()? }))
}

toolmoat_sdk::export! {
    tools: [Tool::new("all", all)],
    wants: { "read": ["."] },
}
