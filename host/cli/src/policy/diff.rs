//! `toolmoat policy diff`: what widened and what narrowed between two policies.

use std::io::Read;
use std::path::{Path, PathBuf};

use serde_json::json;
use toolmoat_core::ambient::real_path;
use toolmoat_policy::{MAX_BYTES, Origin, Policy, decode, diff};
use toolmoat_redact::Redactor;

use super::survey;
use crate::output::{self, BAD, BOLD, GOOD, cell, paint};
use crate::{Exit, Failure, Global};

/// Compare two policies by meaning, and exit with 1 if the new one is wider
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat policy diff old.toml toolmoat.toml
  git show main:toolmoat.toml | toolmoat policy diff - toolmoat.toml")]
pub struct Args {
    /// The earlier policy. One from `-` or a pipe is read as if it stood beside the other
    old: PathBuf,
    /// The later policy
    new: PathBuf,
}

pub fn run(Args { old, new }: Args, global: &Global) -> Result<Exit, Failure> {
    if old == Path::new("-") && new == old {
        return Err(Failure::usage("only one of the two policies can come from standard input"));
    }
    let (old, new) = (load(&old, &new)?, load(&new, &old)?);
    let changes = diff(&old, &new);
    let is_wider = !changes.wider.is_empty();
    if global.json {
        output::json(&json!({ "passed": !is_wider, "wider": changes.wider, "narrower": changes.narrower }))?;
        return Ok(Exit::passed(!is_wider));
    }
    for change in &changes.wider {
        output::line(format!("{}     {}: {}", paint(BAD, "wider"), cell(&change.key), cell(&change.summary)))?;
        output::line(format!("          for example: {}", cell(&change.example)))?;
    }
    for change in &changes.narrower {
        output::line(format!("{}  {}: {}", paint(GOOD, "narrower"), cell(&change.key), cell(&change.summary)))?;
    }
    let verdict = match (is_wider, changes.narrower.is_empty()) {
        (true, _) => "The new policy allows more than the old one.",
        (false, false) => "The new policy allows less than the old one.",
        (false, true) => "The two policies allow the same.",
    };
    output::line(paint(BOLD, verdict))?;
    if old.dir != new.dir && changes.wider.iter().any(|change| change.key == "workspace.root") {
        output::note(
            "paths start from each file's own directory; for two versions of one file, give the old one as `-`",
        );
    }
    Ok(Exit::passed(!is_wider))
}

/// Reads a policy without its ceiling, which is one of the things compared.
fn load(path: &Path, other: &Path) -> Result<Policy, Failure> {
    let is_stdin = path == Path::new("-");
    let name = if is_stdin { "standard input".to_owned() } else { path.display().to_string() };
    let mut bytes = Vec::new();
    let mut read = |source: &mut dyn Read| source.take(MAX_BYTES as u64 + 1).read_to_end(&mut bytes);
    let done = if is_stdin {
        read(&mut std::io::stdin())
    } else {
        std::fs::File::open(path).and_then(|mut file| read(&mut file))
    };
    done.map_err(|error| Failure::usage(format!("cannot read the policy {name:?}: {error}; check the path")))?;
    let has_place = |path: &&Path| path.is_file() && !path.starts_with("/dev/fd") && *path != Path::new("/dev/stdin");
    let mut dir = std::path::absolute([path, other].into_iter().find(has_place).unwrap_or(Path::new("-")))?;
    dir.pop();
    let origin = Origin { name, dir, home: survey::home() };
    let policy = decode(&bytes, &origin.name).and_then(|text| Policy::parse(&text, &origin));
    let policy = policy.map_err(|error| Failure::usage(Redactor::builtin().redact(error.to_string()).as_str()))?;
    Ok(policy.with_real_paths(real_path))
}
