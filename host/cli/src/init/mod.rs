//! `toolmoat init`: writes a policy that suits the project in the current directory, or one job.

mod draft;
pub mod installation;
mod project;
mod registries;
mod rule;
mod text;
mod toolchains;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde_json::json;
use toolmoat_core::ambient::{holds_home, real_path};
use toolmoat_policy::check::Warning;
use toolmoat_policy::{Origin, Policy};

use self::draft::{Draft, Job};
use self::project::Project;
use crate::global::POLICY_FILE;
use crate::policy::{check, survey};
use crate::{Exit, Failure, Global, output};

/// The most warnings of one kind that are spelled out at the top of a policy.
const MAX_NAMED: usize = 3;

/// Write a commented, least-privilege policy for the project in this directory
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat init
  toolmoat init --for coding
  toolmoat init --print")]
pub struct Args {
    /// The agent's job [default: edit the sources and run the tests, with no network]
    #[arg(long = "for", value_name = "JOB")]
    job: Option<Job>,
    /// Replace the policy file if there is one
    #[arg(long)]
    force: bool,
    /// Print the policy, and write nothing
    #[arg(long, conflicts_with = "force")]
    print: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let here = real_path(&std::env::current_dir()?);
    if holds_home(&here) {
        return Err(Failure::usage(format!(
            "{here:?} holds too much to be a workspace; run this in a project's directory"
        )));
    }
    let project = match args.job {
        Some(Job::Support | Job::Research) => Project { root: here.clone(), package: here.clone() },
        _ => Project::around(&here),
    };
    let shown = global.policy.as_deref().unwrap_or(Path::new(POLICY_FILE));
    let file = std::path::absolute(shown)?;
    let dir = real_path(file.parent().unwrap_or(&file));
    let Draft { text, found, gaps } = Draft::new(args.job, &project, way_to(&project.root, &dir));
    let origin = Origin { name: "the new policy".to_owned(), dir, home: survey::home() };
    let risks = check::review(&Policy::parse(&text, &origin)?.with_real_paths(real_path))?.0;
    let policy = heading(&risks) + &text;
    if !args.print {
        save(&file, &policy, args.force)?;
    }
    survey::history_note(&project.root).into_iter().for_each(output::note);
    if global.json {
        let (file, root) = ((!args.print).then(|| file.to_string_lossy()), project.root.to_string_lossy());
        output::json(
            &json!({ "file": file, "root": root, "found": found, "not_set_up": gaps, "risks": risks, "policy": policy }),
        )?;
        return Ok(Exit::Ok);
    }
    if project.root != here {
        output::note(format!("the workspace is the whole project, {:?}", project.root));
    }
    gaps.iter().for_each(output::note);
    if args.print {
        output::bytes(policy.as_bytes())?;
        return Ok(Exit::Ok);
    }
    let commands = match args.job {
        Some(Job::Coding) if found.is_empty() => "a confined shell".to_owned(),
        Some(Job::Coding) => format!("a confined shell for {}", found.join(", ")),
        _ if found.is_empty() => "no commands".to_owned(),
        _ => format!("commands for {}", found.join(", ")),
    };
    output::line(format!("Wrote {}, with {commands}.", output::cell(&shown.to_string_lossy())))?;
    if !risks.is_empty() {
        output::line(format!("Its first lines name the risks that it accepts: {}.", kinds(&risks).join(", ")))?;
    }
    output::line("Next: `toolmoat policy explain` says what it allows, and `toolmoat tools` lists the tools.")?;
    Ok(Exit::Ok)
}

/// `root` as a policy in `dir` names it.
fn way_to(root: &Path, dir: &Path) -> String {
    let way = match dir.strip_prefix(root).map(|rest| rest.iter().count()) {
        Ok(0) => PathBuf::from("."),
        Ok(depth) => std::iter::repeat_n("..", depth).collect(),
        Err(_) => root.to_owned(),
    };
    way.to_string_lossy().into_owned()
}

/// The comment at the top of the policy, with what `policy check` says of it.
fn heading(risks: &[Warning]) -> String {
    let mut lines =
        vec!["What the tools of an agent may touch. Whatever this file does not grant is denied.".to_owned()];
    if !risks.is_empty() {
        lines.extend([String::new(), "It accepts these risks:".to_owned()]);
        for kind in kinds(risks) {
            let named = risks.iter().filter(|risk| risk.id == kind).take(MAX_NAMED);
            lines.extend(named.map(|risk| format!("- {kind}: {}", output::cell(&risk.message))));
        }
        lines.push(format!("Check it with: toolmoat policy check --strict --allow {}", kinds(risks).join(" --allow ")));
    }
    lines.iter().map(|line| format!("{}\n", format!("# {line}").trim_end())).collect()
}

fn kinds(risks: &[Warning]) -> Vec<&'static str> {
    toolmoat_policy::check::IDS.iter().copied().filter(|id| risks.iter().any(|risk| risk.id == *id)).collect()
}

/// The file appears whole or not at all, and a link in its place is never followed.
fn save(file: &Path, policy: &str, force: bool) -> Result<(), Failure> {
    let write = || {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o644));
        let mut draft = builder.tempfile_in(file.parent().unwrap_or(file))?;
        draft.write_all(policy.as_bytes())?;
        if force { draft.persist(file) } else { draft.persist_noclobber(file) }
            .map(drop)
            .map_err(|failure| failure.error)
    };
    write().map_err(|error| match error.kind() {
        ErrorKind::AlreadyExists => Failure::usage(format!(
            "{file:?} is there already, and was left as it is; --print shows what init would write, and --force replaces it"
        )),
        _ => Failure::failed(format!("cannot write {file:?}: {error}")),
    })
}
