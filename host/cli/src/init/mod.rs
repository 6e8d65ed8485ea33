//! `toolmoat init`: writes a least-privilege policy that suits the project in the current directory.

mod text;
pub mod toolchains;

use std::io::{ErrorKind, Write};
use std::path::{Path, PathBuf};

use serde_json::json;
use toolmoat_core::ambient::real_path;
use toolmoat_policy::workspace::{HostPaths, Pattern, Rules, Settings};

use self::text::Plan;
use crate::global::POLICY_FILE;
use crate::policy::survey::{self, Survey};
use crate::{Exit, Failure, Global, output};

/// Directories whose name says that they hold what an agent is asked to edit.
const SOURCES: &[&str] =
    &["src", "lib", "app", "crates", "packages", "test", "tests", "spec", "benches", "examples", "doc", "docs"];
/// A directory with one of these is a package of its own.
const MANIFESTS: &[&str] = &["__init__.py", "Cargo.toml", "package.json"];
/// The most files that are hidden by name, to keep the policy short. `policy check` lists any others.
const MAX_HIDDEN: usize = 50;

/// Write a commented, least-privilege policy for the project in this directory
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat init
  toolmoat init --print")]
pub struct Args {
    /// Replace the policy file if there is one
    #[arg(long)]
    force: bool,
    /// Print the policy, and write nothing
    #[arg(long, conflicts_with = "force")]
    print: bool,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let root = real_path(&std::env::current_dir()?);
    if root.parent().is_none() || survey::home().is_some_and(|home| home.starts_with(&root)) {
        return Err(Failure::usage(format!(
            "{root:?} holds too much to be a workspace; run this in a project's directory"
        )));
    }
    let shown = global.policy.as_deref().unwrap_or(Path::new(POLICY_FILE));
    let file = std::path::absolute(shown)?;
    let plan = plan(&root, file.parent().map(real_path) == Some(root.clone()));
    let policy = text::policy(&plan);
    let found: Vec<_> = plan.groups.iter().map(|group| group.name).collect();
    if !args.print {
        save(&file, &policy, args.force)?;
        // A command can be granted a file only if it exists, and Cargo takes an empty lock file for none.
        if found.contains(&"Cargo") && std::fs::File::create_new(root.join("Cargo.lock")).is_ok() {
            output::note("made an empty Cargo.lock, for cargo to fill in");
        }
    }
    survey::history_note(&root).into_iter().for_each(output::note);
    if global.json {
        output::json(
            &json!({ "file": (!args.print).then(|| file.to_string_lossy()), "found": found, "policy": policy }),
        )?;
    } else if args.print {
        output::bytes(policy.as_bytes())?;
    } else {
        let commands =
            if found.is_empty() { "no commands".to_owned() } else { format!("commands for {}", found.join(", ")) };
        output::line(format!("Wrote {}, with {commands}.", output::cell(&shown.to_string_lossy())))?;
        output::line("Next: `toolmoat policy explain` says what it allows, and `toolmoat tools` lists the tools.")?;
    }
    Ok(Exit::Ok)
}

/// `beside` says that the policy file will be in `root` itself.
fn plan(root: &Path, beside: bool) -> Plan {
    let survey = Survey::of(root, &Rules::new(&Settings::default(), &HostPaths::default()));
    let write = source_dirs(root);
    let programs = survey.program_dirs.iter().filter_map(|dir| dir.parent()?.strip_prefix(root).ok());
    Plan {
        root: if beside { ".".to_owned() } else { root.to_string_lossy().into_owned() },
        hide: survey.credential_files.iter().take(MAX_HIDDEN).map(|file| Pattern::exactly(file)).collect(),
        protect: programs.filter(|dir| write.iter().any(|own| dir.starts_with(own))).map(Pattern::exactly).collect(),
        groups: toolchains::detect(root),
        write,
    }
}

fn source_dirs(root: &Path) -> Vec<String> {
    let has_manifest = |dir: &Path| MANIFESTS.iter().any(|name| dir.join(name).is_file());
    let is_source = |dir: &Path, name: &str| {
        let plain =
            name.starts_with(char::is_alphanumeric) && !name.contains(|c: char| c.is_control() || "*\\".contains(c));
        let holds_crates = || subdirs(dir).any(|inner| inner.join("Cargo.toml").is_file());
        let is_ours = !matches!(name, "node_modules" | "vendor" | "target" | "dist" | "build");
        plain && is_ours && (SOURCES.contains(&name) || has_manifest(dir) || holds_crates())
    };
    let named = subdirs(root).filter_map(|dir| Some((dir.file_name()?.to_str()?.to_owned(), dir)));
    let mut found: Vec<_> = named.filter(|(name, dir)| is_source(dir, name)).map(|(name, _)| name).collect();
    found.sort();
    found
}

fn subdirs(dir: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = std::fs::read_dir(dir).into_iter().flatten().flatten();
    entries.filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir())).map(|entry| entry.path())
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
