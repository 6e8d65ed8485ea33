//! `toolmoat lock`: pins the policy's components, and shows what changed before it accepts a change.

use std::time::Duration;

use serde::Serialize;
use serde_json::{Value, json};
use similar::{ChangeTag, TextDiff};
use toolmoat_component::verify::{self, VerifiedLoader};
use toolmoat_core::policy::LoadedPolicy;
use toolmoat_lock::{Change, Lock, Pin, Tools, changes};
use toolmoat_policy::Source;

use crate::output::{self, BAD, BOLD, DIM, GOOD, paint};
use crate::supply::files::{self, Snapshot};
use crate::supply::registry::{Access, SCHEME};
use crate::supply::{self, Loader, report};
use crate::{Exit, Failure, Global};

/// After this, a comparison of two texts settles for a coarser answer.
const DIFF_TIME: Duration = Duration::from_millis(200);

/// Pin each component's digest, and the tool definitions of each component and server, in toolmoat.lock
#[derive(clap::Args)]
#[command(
    after_help = "A component with no pin yet is pinned. One that differs from its pin is shown, and you are asked.

Examples:
  toolmoat lock
  toolmoat lock weather --yes
  toolmoat lock --fetch"
)]
pub struct Args {
    /// Only these [tools.NAME] tables
    #[arg(value_name = "NAME", conflicts_with = "fetch")]
    names: Vec<String>,
    /// Accept every difference without asking
    #[arg(long, short, group = "mode")]
    yes: bool,
    /// Change nothing, and exit 1 if the lock file is absent or out of date
    #[arg(long, group = "mode")]
    check: bool,
    /// Change nothing, and pull exactly what is pinned, wherever the tags have moved
    #[arg(long, group = "mode")]
    fetch: bool,
    #[command(flatten)]
    access: Access,
}

/// A pin that came, went or changed.
struct Difference<'a> {
    name: &'a str,
    old: Option<&'a Pin>,
    new: Option<&'a Pin>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let absent = || Failure::usage("there is no toolmoat.toml here; run `toolmoat init`, or name one with --policy");
    let policy = LoadedPolicy::from_file(global.policy_file().ok_or_else(absent)?)?;
    let loader = Loader::new(args.access);
    if args.fetch {
        return fetch(&policy, &loader, global);
    }
    let file = Snapshot::take(&policy.lock_path())?;
    let old = verify::read(&policy)?;
    let new = relock(&policy, old.as_ref(), &args.names, &loader)?;
    let old = old.unwrap_or_default();
    let differences = differences(&old, &new);
    if !global.json {
        differences.iter().try_for_each(Difference::print)?;
    }

    let current = file.bytes.is_some() && differences.is_empty();
    let changes_a_pin = differences.iter().any(|it| it.old.is_some() && it.new.is_some());
    let agreed = || !global.json && supply::confirm("Accept these changes?");
    let written = !current && !args.check && (args.yes || !changes_a_pin || agreed());
    if written {
        files::replace(&[(&file, new.to_text()?.as_bytes())])?;
    }
    let path = file.path.display().to_string();
    if global.json {
        let differences: Vec<_> = differences.iter().map(Difference::json).collect();
        output::json(&json!({ "lock": path, "written": written, "differences": differences }))?;
    } else if current || written {
        output::line(format!("{} {}", output::cell(&path), if written { "written" } else { "is up to date" }))?;
    }
    match (current || written, args.check) {
        (true, _) => Ok(Exit::Ok),
        (false, true) if file.bytes.is_none() => {
            Err(Failure::failed(format!("there is no {path:?}; run `toolmoat lock`")))
        }
        (false, true) => Err(Failure::failed(format!("{path:?} is out of date; run `toolmoat lock`"))),
        (false, false) => Err(Failure::failed("nothing was accepted, and the old pins stand; to accept, pass --yes")),
    }
}

/// `old`, with the pins of `names`, or else all of them, made anew.
fn relock(policy: &LoadedPolicy, old: Option<&Lock>, names: &[String], loader: &Loader) -> Result<Lock, Failure> {
    let entries =
        || policy.rules.tools.iter().filter(|entry| !matches!(entry.component, Source::Builtin(_) | Source::Functions));
    if let Some(name) = names.iter().find(|name| entries().all(|entry| entry.name != **name)) {
        let known = entries().map(|entry| entry.name.as_str()).collect::<Vec<_>>().join(", ");
        return Err(Failure::usage(format!("the policy has no [tools.{name}] to pin; it has: {known}")));
    }
    let mut new = old.filter(|_| !names.is_empty()).cloned().unwrap_or_default();
    // Once there is a lock file, a component that it does not list fails the load.
    let would_fail = |source: &Source| old.is_none() && matches!(source, Source::File(_) | Source::Server);
    for entry in
        entries().filter(|entry| names.is_empty() || names.contains(&entry.name) || would_fail(&entry.component))
    {
        let pin = match entry.component {
            Source::Server => supply::pin_server(policy, &entry.name)?,
            _ => loader.load(&entry.component, entry.signed_by.as_deref(), None)?.pin()?,
        };
        new.components.insert(entry.name.clone(), pin);
    }
    Ok(new)
}

fn fetch(policy: &LoadedPolicy, loader: &Loader, global: &Global) -> Result<Exit, Failure> {
    let verified = VerifiedLoader::new(policy, &loader.cache)?;
    let pins = verify::read(policy)?.map(|lock| lock.components).unwrap_or_default();
    let mut fetched = Vec::new();
    for entry in policy.rules.tools.iter().filter(|it| !it.has_calls()) {
        let load = || supply::during(&format!("loading [tools.{}]", entry.name), |_| verified.load(entry));
        let Err(error) = load() else { continue };
        let pulled = pins.get(&entry.name).and_then(|pin| pin.pulled.as_ref());
        match (&entry.component, pulled) {
            (Source::Oci(named), Some(pulled)) if pulled.reference.strip_prefix(SCHEME) == Some(named) => {
                loader.load(&entry.component, entry.signed_by.as_deref(), Some(&pulled.manifest))?;
            }
            _ => return Err(error.into()),
        }
        load()?;
        fetched.push(&entry.name);
    }
    if global.json {
        output::json(&json!({ "fetched": fetched }))?;
    } else {
        fetched.iter().try_for_each(|name| output::line(format!("fetched [tools.{}]", output::cell(name))))?;
        output::line("every component is on this machine")?;
    }
    Ok(Exit::Ok)
}

fn differences<'a>(old: &'a Lock, new: &'a Lock) -> Vec<Difference<'a>> {
    let gone = old.components.keys().filter(|name| !new.components.contains_key(*name));
    let compare = |name: &'a String| Difference { name, old: old.components.get(name), new: new.components.get(name) };
    new.components.keys().chain(gone).map(compare).filter(|it| it.old != it.new).collect()
}

impl Difference<'_> {
    fn tools(&self) -> Vec<Change<'_>> {
        static NONE: Tools = Tools::new();
        changes(self.old.map_or(&NONE, |pin| &pin.tools), self.new.map_or(&NONE, |pin| &pin.tools))
    }

    fn json(&self) -> impl Serialize {
        let [old, new] =
            [self.old, self.new].map(|pin| pin.map(|pin| json!({ "digest": pin.digest, "pulled": pin.pulled })));
        let invisible = self.new.map(|pin| report::invisible_characters(&pin.tools));
        json!({ "name": self.name, "old": old, "new": new, "tools": self.tools(), "invisible": invisible })
    }

    fn print(&self) -> Result<(), Failure> {
        let title = paint(BOLD, output::cell(&format!("[tools.{}]", self.name)));
        let Some(new) = self.new else { return output::line(format!("{title} is no longer in the policy")) };
        if let Some(old) = self.old {
            let moved = old
                .pulled
                .as_ref()
                .zip(new.pulled.as_ref())
                .is_some_and(|(old, new)| old.reference == new.reference && old.manifest != new.manifest);
            output::line(format!("{title} has changed{}", if moved { ": its tag has moved" } else { "" }))?;
            print_diff(&origin(old), &origin(new))?;
            self.print_tools()?;
        } else {
            let names = new.tools.keys().map(String::as_str).collect::<Vec<_>>().join(", ");
            output::line(format!("{title} is new"))?;
            print_diff("", &format!("{}\ntools     {names}", origin(new)))?;
        }
        report::warn_of_invisible(&new.tools);
        Ok(())
    }

    fn print_tools(&self) -> Result<(), Failure> {
        let changes = self.tools();
        if changes.is_empty() {
            return output::line("  its tool definitions are the same");
        }
        changes.iter().try_for_each(|change| {
            output::line(format!("  {}", output::cell(&change.to_string())))?;
            print_diff(&text(change.old), &text(change.new))
        })
    }
}

fn origin(pin: &Pin) -> String {
    let pulled = pin.pulled.iter().map(|it| format!("reference {}\nmanifest  {}\n", it.reference, it.manifest));
    format!("{}digest    {}", pulled.collect::<String>(), pin.digest)
}

fn text(value: Option<&Value>) -> String {
    match value {
        None => String::new(),
        Some(Value::String(text)) => text.clone(),
        Some(other) => format!("{other:#}"),
    }
}

fn print_diff(old: &str, new: &str) -> Result<(), Failure> {
    let [old, new] =
        [old, new].map(|text| toolmoat_lock::invisible::reveal(text) + if text.is_empty() { "" } else { "\n" });
    let diff = TextDiff::configure().timeout(DIFF_TIME).diff_lines(&old, &new);
    for change in diff.grouped_ops(2).iter().flatten().flat_map(|op| diff.iter_changes(op)) {
        let (style, sign) = match change.tag() {
            ChangeTag::Delete => (BAD, '-'),
            ChangeTag::Insert => (GOOD, '+'),
            ChangeTag::Equal => (DIM, ' '),
        };
        output::line(paint(style, format!("    {sign} {}", change.value().trim_end_matches('\n'))))?;
    }
    Ok(())
}
