//! Builds a Python project with componentize-py, from the project's own `.venv`.

use std::collections::BTreeMap;
use std::fs::{self, File};
use std::path::{Path, PathBuf};

use super::project::{Project, WORK_DIR};
use super::{files, toolchain};
use crate::{Failure, output};

const REQUIREMENTS: &str = "requirements.txt";
const COMPONENTIZE: &str = ".venv/bin/componentize-py";
const SDK: &str = "toolmoat_sdk";
const GET_PYTHON: &str = "install Python 3.10 or later";

macro_rules! scripts {
    ($($name:literal),+) => {
        &[$((concat!("toolmoat_build/", $name), include_str!(concat!("../../templates/python/sdk/toolmoat_build/", $name)))),+]
    };
}
const SCRIPTS: &[(&str, &str)] = scripts!("__init__.py", "archive.py", "draft.py", "final.py", "imports.py");

pub fn install(project: &Project) -> Result<(), Failure> {
    // The others may be files that `requirements.txt` includes.
    let is_list = |path: &PathBuf| {
        let name = path.to_string_lossy();
        name.ends_with(".txt") && (name.starts_with("requirements") || name.starts_with("constraints"))
    };
    let lists = Vec::from_iter(files::all(&project.dir)?.into_iter().filter(is_list));
    if !project.dir.join(REQUIREMENTS).is_file() {
        return Err(Failure::failed(format!(
            "the project has no {REQUIREMENTS}; list componentize-py and its packages there, or install them in \
             .venv yourself and pass --no-install"
        )));
    }
    project.unless_current("install", &project.dir.join(COMPONENTIZE), &lists, || {
        output::note(format!("installing {REQUIREMENTS} into .venv"));
        if !project.dir.join(".venv/bin/pip").exists() {
            let mut venv = toolchain::command(project, "python3");
            toolchain::run(venv.args(["-m", "venv", ".venv"]), GET_PYTHON, "cannot make .venv")?;
        }
        let mut pip = toolchain::command(project, project.dir.join(".venv/bin/python"));
        pip.args([
            "-m",
            "pip",
            "install",
            "--quiet",
            "--disable-pip-version-check",
            "--no-compile",
            "-r",
            REQUIREMENTS,
        ]);
        toolchain::run(&mut pip, "delete .venv and build again", "pip could not install the packages").map(drop)
    })
}

/// Builds the module `entry` of `toolmoat_build`.
pub fn componentize(project: &Project, entry: &str, out: &Path) -> Result<(), Failure> {
    project.write_work_files(SCRIPTS)?;
    output::note("running componentize-py");
    let mut command = toolchain::command(project, project.dir.join(COMPONENTIZE));
    command.args(["-d", "wit", "-w", "component", "componentize", "-p", ".", "-p", WORK_DIR]);
    command.arg(format!("toolmoat_build.{entry}")).arg("-o").arg(out);
    command.env("VIRTUAL_ENV", project.dir.join(".venv")).env("RUST_BACKTRACE", "0");
    let if_missing = format!("list componentize-py in {REQUIREMENTS}; if the project has moved, delete .venv");
    let done = toolchain::output(&mut command, &if_missing)?;
    if done.status.success() {
        return Ok(());
    }
    // What the project printed stands between two traces of componentize-py itself.
    let printed = String::from_utf8_lossy(&done.stderr);
    let printed = printed.split_once("AssertionError: ").map_or(&*printed, |(_, rest)| rest);
    let printed = printed.split("\nCaused by:\n    0: error while executing at wasm").next().unwrap_or(printed);
    Err(toolchain::failure("the project does not build", &done, printed))
}

pub fn has_sdk(project: &Project) -> bool {
    project.dir.join(SDK).is_dir()
}

/// What the base of a draft is made from: the scripts, the SDK, the WIT and the names of the installed packages.
pub fn base_inputs(project: &Project) -> Result<Vec<PathBuf>, Failure> {
    project.write_work_files(SCRIPTS)?;
    let entries = |dir: PathBuf| fs::read_dir(dir).into_iter().flatten().flatten().map(|entry| entry.path());
    let installed = entries(project.dir.join(".venv/lib")).flat_map(|python| entries(python.join("site-packages")));
    let mut inputs = Vec::from_iter(installed.filter(|path| path.extension().is_some_and(|it| it == "dist-info")));
    inputs.sort();
    inputs.extend(SCRIPTS.iter().map(|(name, _)| Path::new(WORK_DIR).join(name)));
    inputs
        .extend(files::all(&project.dir)?.into_iter().filter(|path| path.starts_with(SDK) || path.starts_with("wit")));
    Ok(inputs)
}

/// The author's own modules, as a JSON object of their paths and text.
pub fn sources(project: &Project, limit: usize) -> Result<Vec<u8>, Failure> {
    let is_own = |path: &PathBuf| {
        path.extension().is_some_and(|it| it == "py") && !path.starts_with(SDK) && !path.starts_with("wit_world")
    };
    let mut sources = BTreeMap::new();
    for path in files::all(&project.dir)?.into_iter().filter(is_own) {
        let read =
            File::open(project.dir.join(&path)).and_then(|file| toolmoat_core::ambient::read_all(&file, limit as u64));
        // An import of a module that is left out then says that it is missing.
        if let Ok(bytes) = read {
            sources.insert(path.to_string_lossy().into_owned(), toolmoat_text::decode(&bytes).text.into_owned());
        }
    }
    Ok(serde_json::to_vec(&sources)?)
}
