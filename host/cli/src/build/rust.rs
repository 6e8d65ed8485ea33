//! Builds a Rust project with cargo.

use std::fs;
use std::path::Path;
use std::process::Stdio;

use serde_json::Value;

use super::project::Project;
use super::toolchain;
use crate::Failure;

pub fn build(project: &Project, debug: bool, out: &Path) -> Result<(), Failure> {
    let mut cargo = toolchain::command(project, "cargo");
    cargo.args(["build", "--lib", "--target", "wasm32-wasip2", "--message-format", "json-render-diagnostics"]);
    cargo.args((!debug).then_some("--release")).stderr(Stdio::inherit());
    let done = toolchain::output(&mut cargo, "get Rust from https://rustup.rs")?;
    let printed = String::from_utf8_lossy(&done.stdout);
    if !done.status.success() {
        let advice = if has_target(project) { "" } else { "; run `rustup target add wasm32-wasip2`" };
        return Err(Failure::failed(format!("cargo could not build the project{advice}")));
    }
    let messages = printed.lines().rev().filter_map(|line| line.parse::<Value>().ok());
    let mut files = messages.filter_map(|message| message["filenames"].as_array().cloned()).flatten();
    let component = files.find_map(|file| file.as_str().filter(|name| name.ends_with(".wasm")).map(str::to_owned));
    let component = component.ok_or_else(|| {
        Failure::failed("cargo built no component; add `crate-type = [\"cdylib\"]` under `[lib]` in Cargo.toml")
    })?;
    fs::copy(&component, out).map(drop).map_err(|error| Failure::failed(format!("cannot copy {component:?}: {error}")))
}

fn has_target(project: &Project) -> bool {
    let mut rustc = toolchain::command(project, "rustc");
    let asked = rustc.args(["--print", "target-libdir", "--target", "wasm32-wasip2"]).output();
    asked.is_ok_and(|done| Path::new(String::from_utf8_lossy(&done.stdout).trim()).is_dir())
}
