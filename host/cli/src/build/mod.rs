//! `toolmoat build`: installs what a project declares, and builds its component.

pub mod draft;
pub mod files;
mod javascript;
pub mod project;
mod python;
mod rust;
mod toolchain;

use std::fs;
use std::path::{Path, PathBuf};

use project::Project;
use serde_json::json;
use toolmoat_component::{Binary, Cache, Component};

use crate::new::Language;
use crate::{Exit, Failure, Global, output};

/// Build a tool project in Rust, Python or JavaScript into NAME.wasm
///
/// What the project declares is installed first, if that has changed. Installing and building run the project's
/// toolchain unconfined, as you.
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat build
  toolmoat build tools/word-count --no-install")]
pub struct Args {
    /// The project's directory
    #[arg(default_value = ".")]
    dir: PathBuf,
    /// Use the packages that are in .venv or node_modules already
    #[arg(long)]
    no_install: bool,
    /// Build a Rust project with cargo's dev profile
    #[arg(long)]
    debug: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let project = Project::open(&args.dir)?;
    let _alone = project.lock()?;
    if !args.no_install {
        install(&project)?;
    }
    // The last good build stays in place until this one is known to load.
    let (built, cache) = (project.work_file("built.wasm"), Cache::open(None).with_quick_compiler());
    build(&project, args.debug, &built)?;
    let manifest = Component::describe(&Binary::file(&built, &cache)?, &cache).map_err(Failure::failed)?;
    let component = args.dir.join(project.component_name());
    let component = component.strip_prefix(".").unwrap_or(&component);
    fs::rename(&built, component).map_err(|error| Failure::failed(format!("cannot write {component:?}: {error}")))?;

    let (component, tools) = (component.to_string_lossy(), Vec::from_iter(manifest.tools.iter().map(|it| &*it.name)));
    if global.json {
        output::json(&json!({ "component": component, "tools": tools }))?;
    } else {
        output::line(output::cell(&format!("Built {component}, with the tools: {}", tools.join(", "))))?;
    }
    Ok(Exit::Ok)
}

/// Installs what the project declares, unless that is what was installed last.
pub fn install(project: &Project) -> Result<(), Failure> {
    match project.language {
        // Cargo does so as it builds.
        Language::Rust => Ok(()),
        Language::Python => python::install(project),
        Language::Javascript => javascript::install(project),
    }
}

/// Writes the project's component to `out`.
pub fn build(project: &Project, debug: bool, out: &Path) -> Result<(), Failure> {
    match project.language {
        Language::Rust => rust::build(project, debug, out),
        Language::Python => python::componentize(project, "final", out),
        Language::Javascript => javascript::run_step(project, "final", out),
    }
}
