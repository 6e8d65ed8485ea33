//! Builds a JavaScript project with the esbuild and jco of its own `node_modules`.

use std::path::{Path, PathBuf};

use super::project::{Project, WORK_DIR};
use super::{files, toolchain};
use crate::{Failure, output};

const GET_NODE: &str = "install Node 20 or later, with npm";
const MANIFESTS: [&str; 2] = ["package.json", "package-lock.json"];

macro_rules! scripts {
    ($($name:literal),+) => {
        &[("package.json", r#"{ "type": "module" }"#), $(($name, include_str!(concat!("../../templates/javascript/builder/", $name)))),+]
    };
}
const SCRIPTS: &[(&str, &str)] = scripts!("bundler.js", "loader.js", "main.js", "trace.js");

pub fn install(project: &Project) -> Result<(), Failure> {
    // Without one, npm would install into the nearest project above.
    if !project.dir.join(MANIFESTS[0]).is_file() {
        return Err(Failure::failed("the project has no package.json; copy the one that `toolmoat new` writes"));
    }
    project.unless_current("install", &project.dir.join("node_modules"), &MANIFESTS.map(PathBuf::from), || {
        output::note("installing package.json into node_modules");
        let mut npm = toolchain::command(project, "npm");
        // No package that can run in a component needs an install script.
        npm.args(["install", "--ignore-scripts", "--include=dev", "--no-audit", "--no-fund", "--loglevel=error"]);
        toolchain::run(&mut npm, GET_NODE, "npm could not install the packages").map(drop)
    })
}

/// Runs one step of `main.js`.
pub fn run_step(project: &Project, step: &str, out: &Path) -> Result<(), Failure> {
    project.write_work_files(SCRIPTS)?;
    if step != "draft" {
        output::note("running jco");
    }
    let mut node = toolchain::command(project, "node");
    node.arg(project.work_file("main.js")).arg(step).arg(out);
    let done = toolchain::run(&mut node, GET_NODE, "the project does not build")?;
    for line in String::from_utf8_lossy(&done.stderr).lines() {
        output::warning(line.trim_start_matches("warning: "));
    }
    Ok(())
}

pub fn has_sdk(project: &Project) -> bool {
    project.dir.join("toolmoat-sdk").is_dir()
}

/// What the base of a draft is made from: its source, which the `draft` step writes, the WIT and the engine.
pub fn base_inputs(project: &Project) -> Result<Vec<PathBuf>, Failure> {
    let engine = "node_modules/@bytecodealliance/componentize-js/package.json";
    let wit = files::all(&project.dir)?.into_iter().filter(|path| path.starts_with("wit"));
    Ok(wit.chain([Path::new(WORK_DIR).join("base.js"), engine.into()]).collect())
}
