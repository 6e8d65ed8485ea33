//! The tools of this component. Each is one typed, documented function.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use toolmoat_sdk::{Need, Result, Structured, Tool};

/// Counts the lines and words in a UTF-8 text file.
#[derive(Deserialize, JsonSchema)]
struct CountWords {
    /// The file, relative to the workspace root.
    path: String,
}

#[derive(Serialize, JsonSchema)]
struct Counts {
    lines: usize,
    words: usize,
}

fn count_words(args: CountWords) -> Result<Structured<Counts>> {
    let text = std::fs::read_to_string(&args.path)?;
    let lines = text.lines().count();
    let words = text.split_whitespace().count();
    Ok(Structured::new(Counts { lines, words }))
}

// `wants` is shown to whoever adds the component. It grants nothing.
toolmoat_sdk::export! {
    tools: [Tool::new("count_words", count_words).read_only().needs(Need::Read)],
    wants: { "read": ["."] },
}

#[cfg(test)]
mod tests;
