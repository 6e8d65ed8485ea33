//! `toolmoat fuzz`: the test kit's fuzzer, for a tool in any language.

use std::fs::{self, File};
use std::io::{self, IsTerminal, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use serde_json::json;
use sha2::{Digest, Sha256};
use toolmoat_component::{Binary, Cache, Component};
use toolmoat_policy::command::join;
use toolmoat_testkit::{Case, Finding, Fuzz, Kit, Report};

use crate::output::{self, BAD, GOOD, paint};
use crate::supply::table;
use crate::{Exit, Failure, Global, input};

/// Bytes in a saved case.
const MAX_CASE: u64 = 64 << 20;
/// For a component that asks for nothing, when no policy is named.
const DEFAULT_GRANT: &str = "write = [\".\"]";

/// Call a component's tools with generated input in a throwaway world, and report what goes wrong
#[derive(clap::Args)]
#[command(after_help = "Examples:
  toolmoat fuzz weather.wasm --runs 10000
  toolmoat fuzz weather.wasm --policy toolmoat.toml --seed 7 --junit fuzz.xml
  toolmoat fuzz weather.wasm --replay findings/forecast-trap-1f0c9a2b.json

The grant is the component's table in the policy that --policy names. Without that it is what the component
wants, or else the whole throwaway workspace. No command really runs and no request leaves this machine.")]
pub struct Args {
    /// A .wasm file, or builtin:NAME
    component: PathBuf,
    /// How many calls to make
    #[arg(long, default_value_t = 5000, value_name = "N", value_parser = clap::value_parser!(u64).range(1..))]
    runs: u64,
    /// The same seed gives the same run [default: a random one]
    #[arg(long, value_name = "S")]
    seed: Option<u64>,
    /// How long a call may take before it counts as a hang
    #[arg(long, default_value = "1s", value_name = "TIME", value_parser = parse_timeout)]
    timeout: Duration,
    /// Where to save each finding
    #[arg(long, default_value = "findings", value_name = "DIR")]
    out: PathBuf,
    /// Also write the report as JUnit XML
    #[arg(long, value_name = "FILE")]
    junit: Option<PathBuf>,
    /// Play one saved finding instead
    #[arg(long, value_name = "FILE", conflicts_with_all = ["runs", "seed", "out"])]
    replay: Option<PathBuf>,
}

pub fn run(args: Args, global: &Global) -> Result<Exit, Failure> {
    let kit = Kit::new(&args.component).timeout(args.timeout);
    let kit = match &global.policy {
        Some(policy) => kit.policy(policy),
        None => kit.grant(&wanted(&args.component)?),
    };
    let mut sandbox = kit.start()?;
    let report = match &args.replay {
        Some(file) => sandbox.replay(&read_case(file)?)?,
        None => {
            let seed = args.seed.unwrap_or_else(|| fastrand::u32(..).into());
            sandbox.fuzz_with(Fuzz::new(args.runs).seed(seed).on_progress(progress(args.runs)))?
        }
    };
    let replays: Vec<_> = report.findings.iter().map(|finding| args.save(finding, global)).collect();
    if global.json {
        let mut whole = serde_json::to_value(&report)?;
        replays.iter().enumerate().for_each(|(index, replay)| whole["findings"][index]["replay"] = json!(replay));
        output::json(&whole)?;
    } else {
        show(&report, &replays, args.replay.is_none())?;
    }
    if let Some(file) = &args.junit {
        fs::write(file, report.to_junit())
            .map_err(|error| Failure::usage(format!("cannot write {file:?}: {error}")))?;
    }
    Ok(Exit::passed(report.findings.is_empty()))
}

fn parse_timeout(text: &str) -> Result<Duration, String> {
    let timeout = humantime::parse_duration(text).map_err(|error| error.to_string())?;
    let sensible = Duration::from_millis(1)..=Duration::from_secs(3600);
    sensible.contains(&timeout).then_some(timeout).ok_or_else(|| "choose from 1ms to 1h".to_owned())
}

fn wanted(component: &Path) -> Result<String, Failure> {
    let lines = match component.to_str() {
        Some("builtin:command") => vec!["commands = [\"git status\", \"ls\"]".to_owned()],
        Some("builtin:http") => {
            vec!["http = [{ url = \"https://example.com/api\", methods = [\"GET\", \"POST\"] }]".to_owned()]
        }
        Some(name) if name.starts_with("builtin:") => Vec::new(),
        _ => {
            let cache = Cache::open(None);
            table::wanted(Component::load(Binary::file(component, &cache)?, &cache)?.manifest().wants.as_ref())
        }
    };
    Ok(if lines.is_empty() { DEFAULT_GRANT.to_owned() } else { lines.join("\n") })
}

fn read_case(file: &Path) -> Result<Case, Failure> {
    let text = File::open(file).map_err(|error| error.to_string()).and_then(|it| input::read_text(it, MAX_CASE));
    Ok(Case::from_json(&text.map_err(|cause| Failure::usage(format!("cannot read {file:?}: {cause}")))?)?)
}

/// One line that changes on a terminal, and a new line now and then in a log.
fn progress(runs: u64) -> impl FnMut(u64, usize) {
    let (terminal, mut shown) = (io::stderr().is_terminal(), Instant::now());
    let (interval, end) = if terminal { (100, "\r") } else { (5000, "\n") };
    move |calls, findings| {
        if shown.elapsed().as_millis() >= interval {
            shown = Instant::now();
            _ = write!(io::stderr(), "{calls} of {runs} calls, {findings} found{end}");
        }
    }
}

impl Args {
    /// Saves a finding's case, and returns the command that replays it.
    fn save(&self, finding: &Finding, global: &Global) -> Option<String> {
        let file = self.replay.clone().or_else(|| {
            let case = serde_json::to_string_pretty(&finding.case).ok()? + "\n";
            let file = self.out.join(format!(
                "{}-{}-{:.8}.json",
                finding.tool,
                finding.kind,
                hex::encode(Sha256::digest(&case))
            ));
            let written = fs::create_dir_all(&self.out).and_then(|()| fs::write(&file, case));
            written
                .inspect_err(|error| output::warning(format!("cannot save {file:?}: {error}; try --out")))
                .ok()
                .map(|()| file)
        })?;
        let [component, file] = [&self.component, &file].map(|path| path.display().to_string());
        let mut words = ["toolmoat", "fuzz", &component, "--replay", &file].map(str::to_owned).to_vec();
        words.extend(global.policy.iter().flat_map(|policy| ["--policy".to_owned(), policy.display().to_string()]));
        words.extend(["--timeout".to_owned(), format!("{}ms", self.timeout.as_millis())]);
        Some(join(&words))
    }
}

fn show(report: &Report, replays: &[Option<String>], whole_run: bool) -> Result<(), Failure> {
    let width = report.tools.keys().map(String::len).max().unwrap_or(0).max(24);
    for (tool, statuses) in report.tools.iter().filter(|_| whole_run) {
        let counts: Vec<_> = statuses.iter().map(|(status, count)| format!("{count} {status}")).collect();
        let remark = match (report.abandoned.contains(tool), statuses.contains_key("ok")) {
            (true, _) => " (left alone after three hangs)",
            (_, false) => " (never succeeded, so little of it was tried)",
            _ => "",
        };
        output::line(format!("{tool:<width$}  {}{remark}", counts.join(", ")))?;
    }
    for grant in &report.unused_grants {
        output::line(format!("never used: {}", output::cell(grant)))?;
    }
    for (finding, replay) in report.findings.iter().zip(replays) {
        output::line(format!("\n{} {finding}", paint(BAD, "found")))?;
        replay.iter().try_for_each(|replay| output::line(format!("    replay: {}", output::cell(replay))))?;
    }
    let verdict = match report.findings.len() {
        0 => paint(GOOD, "no findings"),
        1 => paint(BAD, "1 finding"),
        count => paint(BAD, format!("{count} findings")),
    };
    let Report { calls, seconds, seed, .. } = report;
    let pace = format!(", {:.0} a second, with --seed {seed}", *calls as f64 / seconds);
    output::line(format!("\n{verdict} in {calls} calls{}", if whole_run { &pace } else { "" }))
}
