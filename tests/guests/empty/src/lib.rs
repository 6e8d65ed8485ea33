//! A tool that does nothing, so that a call to it costs only what every call costs.

use schemars::JsonSchema;
use serde::Deserialize;
use toolmoat_sdk::{Result, Tool};

/// Does nothing.
#[derive(Deserialize, JsonSchema)]
struct Nothing {}

fn empty(_: Nothing) -> Result<String> {
    Ok(String::new())
}

toolmoat_sdk::export! {
    tools: [Tool::new("empty", empty).read_only()],
}
