//! `toolmoat audit suggest`: the narrowest policy lines that would have allowed the logged denials.
//!
//! Each denial carries its line. The log is not trusted, and the policy may hide more than it did then, so each line
//! is parsed and judged again here.

use std::collections::BTreeMap;
use std::path::{Component, Path, PathBuf};

use serde::Serialize;
use toolmoat_audit::read::{Counts, Filter, Reader, Row, Tally};
use toolmoat_core::ambient::real_path;
use toolmoat_policy::workspace::{Access, HostPaths, Rules};
use toolmoat_policy::{DEFAULT, Origin, Policy, ToolConfig, quote};
use toolmoat_redact::{MARKER_START, is_unprintable};

use super::display::warn_of_unreadable;
use super::log_file::LogFile;
use super::select::Select;
use crate::output::counted;
use crate::{Exit, Failure, Global, output};

const KEYS: [&str; 4] = ["read", "write", "commands", "http"];
const PREFACE: &str = "\
# A denial may be an attack that the policy stopped. Add only what the work needs,
# to the lists that your policy already has. Nothing was changed.";

/// Turn logged denials into the narrowest policy lines, for a person to review
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat audit suggest --since 1h
  toolmoat audit suggest --tool run_command --json")]
pub struct Args {
    #[command(flatten)]
    log: LogFile,
    /// How many of the most often denied lines to consider
    #[arg(long, value_name = "N", default_value_t = 200)]
    top: usize,
    /// Also take the denials that were logged under other policy files
    #[arg(long)]
    any_policy: bool,
    #[command(flatten)]
    select: Select,
}

#[derive(Default, Serialize)]
struct Report {
    suggestions: Vec<Suggestion>,
    /// Denials that no line should allow, or whose line cannot be trusted.
    withheld: u64,
    /// Denials whose line the policy has by now.
    granted: u64,
    /// Denials under another policy file.
    #[serde(skip_serializing_if = "is_zero")]
    other_policies: u64,
    /// Denials past `--top`.
    omitted: u64,
}

fn is_zero(count: &u64) -> bool {
    *count == 0
}

#[derive(Serialize)]
struct Suggestion {
    /// The `NAME` of `[tools.NAME]`.
    grant: String,
    key: &'static str,
    /// One item of the list under `key`, as TOML.
    value: String,
    denials: u64,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let policy = match global.policy_file() {
        Some(file) => toolmoat_core::policy::parse_file(file)?.0,
        None => Policy::parse(DEFAULT, &origin())?,
    };
    let log = args.log.path(global)?;
    let mut report = Report::default();
    let own = real_path(&std::path::absolute(global.policy_file().unwrap_or(Path::new(".")))?);
    let own = (!args.any_policy).then(|| own.to_string_lossy());
    let fixes = gather(&log, &args.select.into(), own.as_deref(), &mut report)?.finish(args.top);
    report.omitted = fixes.other.denials;
    let rules = rules(&policy, log);
    for row in &fixes.rows {
        match parse(row).filter(|(suggestion, entry)| is_harmless(suggestion, entry, &rules)) {
            Some((suggestion, entry)) if is_granted(&policy, &suggestion.grant, &entry) => {
                report.granted += suggestion.denials
            }
            Some((suggestion, _)) => report.suggestions.push(suggestion),
            None => report.withheld += row.counts.denials,
        }
    }
    if global.json { output::json(&report) } else { print(&report) }?;
    Ok(Exit::Ok)
}

/// Counts denials by their grant and their line, joined by a newline. `own` is the policy file to keep to.
fn gather(log: &Path, filter: &Filter, own: Option<&str>, report: &mut Report) -> Result<Tally, Failure> {
    let (mut reader, mut fixes, mut unreadable) = (Reader::open(log)?, Tally::default(), 0);
    while let Some(line) = reader.next_line()? {
        match line.entry()? {
            Some(entry) if entry.event.text() != "denied" || !filter.keeps(&entry) => {}
            Some(entry) if entry.fix.text().is_empty() => report.withheld += 1,
            // An older record names no file.
            Some(entry) if own.is_some_and(|own| ![own, ""].contains(&&*entry.policy_file.text())) => {
                report.other_policies += 1
            }
            Some(entry) => fixes.add(&format!("{}\n{}", entry.grant.text(), entry.fix.text()), Counts::DENIAL),
            None => unreadable += 1,
        }
    }
    warn_of_unreadable(unreadable);
    Ok(fixes)
}

fn rules(policy: &Policy, log: PathBuf) -> Rules {
    let log = std::path::absolute(&log).unwrap_or(log);
    let mut host = HostPaths::of(policy);
    host.hidden.extend([toolmoat_audit::archive_dir(&log), log]);
    let mut settings = policy.workspace.clone();
    settings.root = Some(policy.root().to_owned());
    Rules::new(&settings, &host)
}

fn origin() -> Origin {
    Origin { name: "a suggestion".to_owned(), dir: PathBuf::from("/workspace"), home: None }
}

/// Accepts one line of the form `key = [value]`, and loads it just as it will be printed.
fn parse(row: &Row) -> Option<(Suggestion, ToolConfig)> {
    let (grant, fix) = row.name.split_once('\n')?;
    let (key, list) = fix.split_once(" = [")?;
    let (key, value) = (KEYS.into_iter().find(|known| *known == key)?, list.strip_suffix(']')?);
    if fix.contains(|character| character == '\n' || is_unprintable(character)) || fix.contains(MARKER_START) {
        return None;
    }
    let text = format!("version = 1\n[tools.{}]\ncomponent = 'tool.wasm'\n{key} = [\n{value},\n]", heading(grant));
    let entry = ToolConfig::clone(Policy::parse(&text, &origin()).ok()?.tools.first()?);
    Some((Suggestion { grant: grant.to_owned(), key, value: value.to_owned(), denials: row.counts.denials }, entry))
}

/// Whether the line names no hidden file, and lets nothing write to a protected one.
fn is_harmless(suggestion: &Suggestion, entry: &ToolConfig, rules: &Rules) -> bool {
    let is_hidden = |path: &Path| rules.is_hidden(path, false) || rules.is_hidden(path, true);
    let mut words = suggestion.value.split(['"', '\'', ' ', '=', ':', '@', ',', '\\', '<', '>', ';', '|', '&']);
    let names =
        |word| Path::new(word).components().filter(|part| matches!(part, Component::Normal(_))).collect::<PathBuf>();
    let exposes = entry.paths.places(Access::Read).any(|place| is_hidden(&place.path))
        || entry.paths.write.iter().any(|place| rules.is_protected(&place.path, true))
        || (suggestion.key == "commands" && words.any(|word| is_hidden(&names(word))));
    !exposes
}

/// Whether adding the line to its grant would widen nothing.
fn is_granted(policy: &Policy, grant: &str, line: &ToolConfig) -> bool {
    policy.entry(grant).is_some_and(|entry| {
        let (paths, commands, http) = (line.paths.clone(), line.commands.clone(), line.http.clone());
        let mut with_line = policy.clone();
        with_line.tools = vec![ToolConfig { paths, commands, http, template: None, ..ToolConfig::clone(entry) }.into()];
        toolmoat_policy::diff(policy, &with_line).wider.is_empty()
    })
}

fn heading(grant: &str) -> String {
    let is_bare = !grant.is_empty() && grant.bytes().all(|byte| byte.is_ascii_alphanumeric() || b"_-".contains(&byte));
    if is_bare { grant.to_owned() } else { quote(grant) }
}

/// Prints valid TOML, with everything else in comments.
fn print(report: &Report) -> Result<(), Failure> {
    let mut grants = BTreeMap::<&str, BTreeMap<&str, Vec<&Suggestion>>>::new();
    for suggestion in &report.suggestions {
        grants.entry(&suggestion.grant).or_default().entry(suggestion.key).or_default().push(suggestion);
    }
    output::line(if grants.is_empty() { "# Nothing to suggest." } else { PREFACE })?;
    for (count, why) in [
        (report.withheld, "with no line to suggest: see `toolmoat audit tail --event denied`"),
        (report.granted, "that the policy now allows"),
        (report.other_policies, "under another policy file: see --any-policy"),
        (report.omitted, "past --top"),
    ] {
        if count > 0 {
            output::line(format!("# Left out: {} {why}.", counted(count, "denial")))?;
        }
    }
    for (grant, lists) in grants {
        output::line(format!("\n[tools.{}]", heading(grant)))?;
        for (key, items) in lists {
            let item = |it: &&Suggestion| format!("  {},  # {}\n", it.value, counted(it.denials, "denial"));
            output::line(format!("{key} = [\n{}]", items.iter().map(item).collect::<String>()))?;
        }
    }
    Ok(())
}
