//! `toolmoat policy check`: whether a policy loads, and which of its grants undo the boundary.

use clap::builder::PossibleValuesParser;
use serde_json::json;
use toolmoat_core::ambient::{programs, real_path};
use toolmoat_policy::check::{Facts, IDS, Warning, check};
use toolmoat_policy::testing::Judge;
use toolmoat_policy::workspace::Access;
use toolmoat_policy::{HostPaths, Policy, Source};
use toolmoat_redact::Redactor;

use super::subject::Subject;
use super::survey::{self, Survey};
use super::tool_schemas;
use crate::output::{self, BAD, GOOD, WARN, cell, counted, paint};
use crate::{Exit, Failure, Global};

/// Warn about grants that undo the boundary, each with its fix
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat policy check
  toolmoat policy check --strict --allow any-host")]
pub struct Args {
    #[command(flatten)]
    subject: Subject,
    /// Exit with 1 if there is a warning
    #[arg(long)]
    strict: bool,
    /// Leave out the warnings of this kind (may be repeated)
    #[arg(long, value_name = "KIND", value_parser = PossibleValuesParser::new(IDS.iter().copied().chain([tool_schemas::ID])))]
    allow: Vec<String>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let loaded = args.subject.load_whole(global)?;
    let policy = Policy::clone(&loaded.rules).with_real_paths(real_path);
    let errors = missing_files(&policy);
    let (mut warnings, mut gaps) = review(&policy)?;
    if errors.is_empty() && !args.allow.iter().any(|id| id == tool_schemas::ID) {
        let (refused, unknown) = tool_schemas::review(&loaded);
        warnings.extend(refused);
        gaps.extend(unknown);
    }
    warnings.retain(|warning| !args.allow.iter().any(|id| id == warning.id));
    let passed = errors.is_empty() && (warnings.is_empty() || !args.strict);
    if global.json {
        output::json(&json!({ "passed": passed, "errors": errors, "warnings": warnings, "unchecked": gaps }))?;
        return Ok(Exit::passed(passed));
    }
    gaps.iter().for_each(output::note);
    for error in &errors {
        output::line(format!("{} {}", paint(BAD, "error"), cell(error)))?;
    }
    for warning in &warnings {
        output::line(format!("{} {}", paint(WARN, "warning"), output::safe(&warning.to_string())))?;
    }
    let verdict = if passed { paint(GOOD, "ok") } else { paint(BAD, "failed") };
    output::line(format!("{verdict}: {}, {}", counted(errors.len(), "error"), counted(warnings.len(), "warning")))?;
    Ok(Exit::passed(passed))
}

/// The warnings about `policy`, whose paths are real, and what could not be looked at.
pub fn review(policy: &Policy) -> Result<(Vec<Warning>, Vec<String>), Failure> {
    let redactor = Redactor::builtin().with_patterns(&policy.redact.patterns)?;
    let survey = survey(policy);
    let facts = Facts {
        home: survey::home(),
        program_dirs: programs::search_path().iter().map(|dir| real_path(dir)).chain(survey.program_dirs).collect(),
        credential_files: survey.credential_files,
        tracked: survey.tracked,
        is_credential: &|text| !redactor.find(text.as_bytes()).is_empty(),
    };
    Ok((check(policy, &facts), survey.gaps))
}

fn survey(policy: &Policy) -> Survey {
    let root = policy.root();
    if !root.is_dir() || policy.as_written().places(Access::Read).next().is_none() {
        return Survey::default();
    }
    let mut survey = Survey::of(root, Judge::new(policy, &HostPaths::of(policy)).rules());
    if policy.tools.iter().any(|entry| !entry.commands.is_empty()) && root.join(".git").exists() {
        survey.ask_git(root);
    }
    survey
}

/// What would stop a host from starting. Secrets are left out, since a reviewer's machine does not have them.
fn missing_files(policy: &Policy) -> Vec<String> {
    let root = policy.root();
    let root =
        (!root.is_dir()).then(|| format!("workspace.root: {root:?} is not a directory; create it, or mend the path"));
    let mut files = vec![("network.ca".to_owned(), policy.network.ca.as_ref())];
    for entry in &policy.tools {
        let component = if let Source::File(path) = &entry.component { Some(path) } else { None };
        files.push((format!("tools.{}.component", entry.name), component));
        files.push((format!("tools.{}.signed_by", entry.name), entry.signed_by.as_ref()));
    }
    let missing = files.into_iter().filter_map(|(key, path)| Some((key, path.filter(|path| !path.is_file())?)));
    root.into_iter()
        .chain(missing.map(|(key, path)| format!("{key}: there is no file {path:?}; mend the path")))
        .collect()
}
