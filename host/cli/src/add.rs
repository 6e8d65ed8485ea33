//! `toolmoat add`: shows what a component wants, asks, and adds it to the policy and the lock file.

use std::path::{Path, PathBuf};

use serde_json::json;
use toolmoat_component::listing;
use toolmoat_component::verify::{self, VerifiedLoader};
use toolmoat_lock::Lock;
use toolmoat_policy::{Source, ToolConfig};

use crate::supply::base::{Base, Draft};
use crate::supply::files::{self, Snapshot};
use crate::supply::registry::{self, Access};
use crate::supply::{self, Candidate, Loader, report, table};
use crate::{Exit, Failure, Global, output};

/// Add a component to the policy, and pin it in toolmoat.lock
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat add tools/weather.wasm
  toolmoat add oci://ghcr.io/acme/weather:1.0 --signed-by keys/acme.pub
  toolmoat add oci://ghcr.io/acme/weather:1.0 --yes --grant")]
pub struct Args {
    /// A .wasm file, oci://REGISTRY/NAME:TAG or builtin:NAME
    component: PathBuf,
    /// The NAME of the new [tools.NAME] table [default: the file's or the repository's]
    #[arg(long)]
    name: Option<String>,
    /// Expose only these of its tools
    #[arg(long, value_name = "TOOL", value_delimiter = ',')]
    only: Option<Vec<String>>,
    /// Put this before each tool's name
    #[arg(long)]
    prefix: Option<String>,
    /// Require a signature from this cosign public key, now and at every load
    #[arg(long, value_name = "KEY")]
    signed_by: Option<PathBuf>,
    /// Do not ask. The component is granted nothing, unless you also pass --grant
    #[arg(long, short)]
    yes: bool,
    /// With --yes, grant all that the component wants
    #[arg(long, requires = "yes")]
    grant: bool,
    #[command(flatten)]
    access: Access,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let (base, source) = (Base::read(global)?, supply::source(&args.component)?);
    let name = args.name.clone().map_or_else(|| default_name(&source), Ok)?;
    if base.entries().any(|entry| entry.name == name) {
        let advice = "choose another with --name, or run `toolmoat lock` to accept a new build";
        return Err(Failure::usage(format!("the policy already has [tools.{name}]; {advice}")));
    }
    let lines = lines(&args, &source, &base.policy.rules.dir)?;
    let bare = base.with(&name, &lines)?;
    let (lock_file, loader) = (Snapshot::take(&base.policy.lock_path())?, Loader::new(args.access));
    let entry = bare.entry(&name)?;
    let candidate = loader.load(&entry.component, entry.signed_by.as_deref(), None)?;
    if !global.json {
        report::print(&candidate)?;
    }

    let wants = table::wanted(candidate.component.manifest().wants.as_ref());
    let granted = match (!wants.is_empty()).then(|| base.with(&name, &[lines, wants].concat())).transpose() {
        Err(error) if !args.grant => {
            output::warning(format!("what it wants cannot be granted as it stands: {error}"));
            None
        }
        drafted => drafted?,
    };
    let fullest = granted.as_ref().filter(|_| args.grant || !args.yes).unwrap_or(&bare);
    let pins = base.check(fullest, &name, &candidate, &loader)?;
    if !global.json {
        show(&base, &bare, fullest)?;
    }
    let chosen =
        if args.yes { Some(fullest) } else { (!global.json).then(|| choose(&bare, granted.as_ref())).flatten() };
    if let Some(draft) = chosen {
        // A pin with no table is harmless, so it goes first.
        files::replace(&[(&lock_file, pins.to_text()?.as_bytes()), (&base.file, &draft.bytes)])?;
    }
    if global.json {
        let (table, component) = (&chosen.unwrap_or(fullest).table, report::json(&candidate)?);
        output::json(&json!({ "added": chosen.is_some(), "name": name, "table": table, "component": component }))?;
    }
    let chosen =
        chosen.ok_or_else(|| Failure::failed("nothing was added; to add it without a question, pass --yes"))?;
    let grants = if chosen.table == bare.table {
        "with no grant: its table is where to give it some"
    } else {
        "with its grants"
    };
    output::note(format!("added [tools.{name}] to {:?}, {grants}", base.file.path));
    Ok(Exit::Ok)
}

fn show(base: &Base, bare: &Draft, fullest: &Draft) -> Result<(), Failure> {
    report::section(
        &format!("\nTo be added to {}", output::cell(&base.file.path.to_string_lossy())),
        [fullest.table.clone()],
    )?;
    let wider = toolmoat_policy::diff(&bare.policy.rules, &fullest.policy.rules).wider;
    if wider.is_empty() { Ok(()) } else { report::section("\nThis grants", wider.iter().map(ToString::to_string)) }
}

fn choose<'a>(bare: &'a Draft, granted: Option<&'a Draft>) -> Option<&'a Draft> {
    let question = match granted {
        Some(_) => "\nAdd it? y: with these grants, w: without them, n: no [y/w/N]",
        None => "\nAdd it? [y/N]",
    };
    match &*supply::ask(question) {
        "y" | "yes" => granted.or(Some(bare)),
        "w" | "without" => Some(bare),
        _ => None,
    }
}

impl Base {
    /// Checks that `draft` will load, and returns its lock. No pin that exists is changed, but the one called `name`.
    fn check(&self, draft: &Draft, name: &str, candidate: &Candidate, loader: &Loader) -> Result<Lock, Failure> {
        let verified = VerifiedLoader::new(&self.policy, &loader.cache)?;
        let load = |entry: &ToolConfig| {
            if entry.name == name { Ok(candidate.component.clone()) } else { verified.load(entry) }
        };
        supply::during("loading the policy's other components", |_| {
            let tables = Vec::from_iter(draft.policy.rules.tools.iter().filter(|table| !table.has_calls()).cloned());
            let components = tables.iter().map(|table| load(table)).collect::<Result<Vec<_>, _>>()?;
            listing::expose(tables.iter().zip(&components).map(|(table, loaded)| (&**table, loaded.manifest())))
                .map(drop)
        })?;

        let mut pins = verify::read(&self.policy)?.unwrap_or_default();
        // Once there is a lock file, a component that it does not list fails the load.
        for entry in self.entries().filter(|entry| matches!(entry.component, Source::File(_) | Source::Server)) {
            if !pins.components.contains_key(&entry.name) {
                output::note(format!("[tools.{}] has no pin yet, and will be pinned as it is now", entry.name));
                let pin = match entry.component {
                    Source::Server => supply::pin_server(&self.policy, &entry.name)?,
                    _ => loader.load(&entry.component, None, None)?.pin()?,
                };
                pins.components.insert(entry.name.clone(), pin);
            }
        }
        if !matches!(draft.entry(name)?.component, Source::Builtin(_)) {
            pins.components.insert(name.to_owned(), candidate.pin()?);
        }
        Ok(pins)
    }
}

impl Draft {
    fn entry(&self, name: &str) -> Result<&ToolConfig, Failure> {
        let found = self.policy.rules.entry(name);
        found.map(|entry| &**entry).ok_or_else(|| Failure::usage(format!("{name:?} cannot name a table; use --name")))
    }
}

fn default_name(source: &Source) -> Result<String, Failure> {
    let stem = match source {
        Source::Builtin(which) => which.as_str().to_owned(),
        Source::File(path) => path.file_stem().unwrap_or_default().to_string_lossy().into_owned(),
        Source::Oci(reference) => registry::parse(reference)?.repository().rsplit('/').take(1).collect(),
        Source::Server | Source::Functions => String::new(),
    };
    let words: Vec<_> =
        stem.split(|c: char| !c.is_ascii_alphanumeric() && c != '-').filter(|it| !it.is_empty()).collect();
    Ok(if words.is_empty() { "tool".to_owned() } else { words.join("_") })
}

/// The lines that the operator chose, for a policy in `dir`.
fn lines(args: &Args, source: &Source, dir: &Path) -> Result<Vec<String>, Failure> {
    let component = match source {
        Source::Builtin(_) | Source::Oci(_) => source.to_string(),
        Source::File(path) => table::path(path, dir)?,

        Source::Server | Source::Functions => return Err(Failure::usage(format!("{source} is not a component"))),
    };
    let key = args.signed_by.as_deref().map(|key| table::path(key, dir)).transpose()?;
    let values = [
        ("component", json!(component)),
        ("signed_by", json!(key)),
        ("only", json!(args.only)),
        ("prefix", json!(args.prefix)),
    ];
    Ok(values.iter().filter_map(|(key, value)| table::line(key, value)).collect())
}
