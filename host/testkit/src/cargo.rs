//! Builds a Rust tool from inside its own tests.

use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

use crate::Error;

/// Builds the package in `dir` for WASI, and returns its component.
pub(crate) fn build(dir: &Path) -> Result<PathBuf, Error> {
    let cargo = std::env::var_os("CARGO").unwrap_or_else(|| "cargo".into());
    let built = Command::new(cargo)
        .args(["build", "--quiet", "--lib", "--target", "wasm32-wasip2", "--message-format", "json-render-diagnostics"])
        .current_dir(dir)
        .stderr(Stdio::inherit())
        .output()?;
    let messages =
        built.stdout.rsplit(|&byte| byte == b'\n').filter_map(|line| serde_json::from_slice::<Value>(line).ok());
    let mut files = messages.filter_map(|message| message["filenames"].as_array().cloned()).flatten();
    let component = files.find_map(|file| file.as_str().filter(|name| name.ends_with(".wasm")).map(PathBuf::from));
    component.filter(|_| built.status.success()).ok_or_else(|| {
        Error::Usage(format!(
            "{dir:?} did not build a component; it needs `crate-type = [\"cdylib\"]` and `rustup target add wasm32-wasip2`"
        ))
    })
}
