//! `toolmoat new`: writes a tool project that carries its own SDK and WIT.

mod language;

use std::fs;
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub use language::Language;
use language::{README, Template};
use serde_json::json;

use crate::{Exit, Failure, Global, output};

const MAX_NAME: usize = 48;
const BUILD: &str = "toolmoat build";
const COMPONENT: &str = "{{name}}.wasm";

/// Start a project for a new tool in Rust, Python or JavaScript
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat new weather --lang python
  toolmoat new tools/word-count --lang rust")]
pub struct Args {
    /// The directory to create, whose last part names the project
    name: PathBuf,
    /// The language to write the tool in
    #[arg(long, value_enum, ignore_case = true)]
    lang: Language,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let (name, template) = (checked_name(&args.name)?, args.lang.template());
    let fill = |text: &str| {
        text.replace("{{commands}}", &commands(template).join("\n"))
            .replace("{{kit}}", template.kit)
            .replace("{{source}}", template.source)
            .replace("{{component}}", COMPONENT)
            .replace("{{version}}", env!("CARGO_PKG_VERSION"))
            .replace("{{name}}", name)
    };
    let filled = template.manifests.iter().chain([&README]).map(|(path, text)| (*path, fill(text)));
    let copied = template.copies.iter().copied().flatten().map(|(path, text)| (*path, (*text).to_owned()));
    create(&args.name, filled.chain(copied))?;

    let dir = args.name.to_string_lossy();
    if global.json {
        output::json(&json!({
            "directory": dir,
            "source": template.source,
            "setup": template.setup,
            "build": BUILD,
            "test": template.test,
            "component": fill(COMPONENT),
        }))?;
    } else {
        output::line(format!("Created {}. Its first tool is in {}. Next:\n", output::cell(&dir), template.source))?;
        output::line(format!("  cd {}", output::cell(&shell_path(&dir))))?;
        commands(template).iter().try_for_each(|command| output::line(format!("  {}", fill(command))))?;
    }
    Ok(Exit::Ok)
}

/// From a new project to a fuzzed tool.
fn commands(template: &Template) -> Vec<&'static str> {
    let trying = [
        "toolmoat dev count_words path=README.md --once",
        template.test,
        BUILD,
        "toolmoat inspect {{component}}",
        "toolmoat fuzz {{component}}",
    ];
    [template.setup, &trying].concat()
}

/// A name that cargo, npm and OCI registries all accept.
fn checked_name(dir: &Path) -> Result<&str, Failure> {
    let name = dir.file_name().and_then(|name| name.to_str()).unwrap_or_default();
    let is_word = |word: &str| !word.is_empty() && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9'));
    let starts_well = name.starts_with(|c: char| c.is_ascii_lowercase());
    if !starts_well || name.len() > MAX_NAME || !name.split(['-', '_']).all(is_word) {
        return Err(Failure::usage(format!(
            "{dir:?} cannot name a project; use up to {MAX_NAME} lower-case letters and digits, with a letter first \
             and `-` or `_` between words, as in word-count"
        )));
    }
    if name.replace('_', "-") == "toolmoat-sdk" {
        return Err(Failure::usage(format!("{name:?} is the name of the SDK inside the project; choose another")));
    }
    Ok(name)
}

/// Makes `dir`, which must not exist, with all of `files` or not at all.
fn create(dir: &Path, mut files: impl Iterator<Item = (&'static str, String)>) -> Result<(), Failure> {
    let cannot = |error: io::Error| Failure::failed(format!("cannot create {dir:?}: {error}"));
    dir.parent().map_or(Ok(()), fs::create_dir_all).map_err(cannot)?;
    fs::create_dir(dir).map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => {
            Failure::usage(format!("{dir:?} is there already, and was left as it is; choose another name"))
        }
        _ => cannot(error),
    })?;
    let write = |(path, text): (&str, String)| {
        let file = dir.join(path);
        fs::create_dir_all(file.parent().unwrap_or(dir))?;
        fs::write(file, text)
    };
    files.try_for_each(write).map_err(|error| {
        _ = fs::remove_dir_all(dir);
        cannot(error)
    })
}

/// `path` as one word of a shell command, which passes for no option.
fn shell_path(path: &str) -> String {
    let path = if path.starts_with('-') { format!("./{path}") } else { path.to_owned() };
    let is_plain = path.chars().all(|c| c.is_ascii_alphanumeric() || "-_./".contains(c));
    if is_plain { path } else { format!("'{}'", path.replace('\'', r"'\''")) }
}
