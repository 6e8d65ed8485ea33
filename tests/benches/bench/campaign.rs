//! The long campaign, in one process for each command mode and user. It exits 1 on a breach.
//!
//! `TOOLMOAT_CAMPAIGN_OPERATIONS` is how many operations to reach, and `TOOLMOAT_CAMPAIGN_SEED` the first round.

use std::collections::BTreeMap;
use std::process::{Stdio, exit};
use std::{env, fs};

use serde_json::{Value, json};
use toolmoat_tests::campaign::{Cast, Kind, Mode, ROUND, Role, Sender, Setting, Tally, play, play_flow, play_shared};

const CAST: Cast = Cast { actors: &[Role::Command, Role::Server, Role::Command, Role::Server], phases: 6, batch: 4000 };
/// The kind of a round follows from its seed. Of this many, one is of flow, two are shared, and the rest are a component's.
const CYCLE: u64 = 6;
const ROUNDS_BETWEEN_REPORTS: u64 = 50;
/// The settings start this many seeds apart.
const SEEDS_APART: u64 = 1_000_000;
const COLUMNS: [&str; 5] = ["calls", "unanswered", "operations", "succeeded", "refused"];

fn variable(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

pub fn run() {
    let (operations, seed) = (variable("TOOLMOAT_CAMPAIGN_OPERATIONS", 100_000), variable("TOOLMOAT_CAMPAIGN_SEED", 0));
    if let Some(setting) = Setting::chosen() {
        return work(setting, operations, seed);
    }
    let settings = Setting::available();
    let start = |(setting, place): (&Setting, u64)| {
        let (mut command, home) = setting.again();
        command.env("TOOLMOAT_CAMPAIGN_OPERATIONS", operations.div_ceil(settings.len() as u64).to_string());
        command.env("TOOLMOAT_CAMPAIGN_SEED", (seed + place * SEEDS_APART).to_string());
        (command.arg("campaign").stdout(Stdio::piped()).spawn().unwrap(), home)
    };
    let (before, workers) = (cpu_seconds(), Vec::from_iter(settings.iter().zip(0..).map(start)));
    let results = Vec::from_iter(workers.into_iter().map(|(worker, _home)| {
        let printed = String::from_utf8(worker.wait_with_output().unwrap().stdout).unwrap();
        printed.lines().last().and_then(|line| line.parse().ok()).unwrap_or(Value::Null)
    }));
    if !report(&settings, &results, cpu_seconds() - before) {
        exit(1);
    }
}

/// Plays rounds in this process, and prints their sum as one line of JSON.
fn work(setting: Setting, operations: u64, first: u64) {
    let mut tally = Tally::default();
    while tally.operations() < operations && tally.breaches.is_empty() {
        let seed = first + tally.rounds;
        match seed % CYCLE {
            0 => play_flow(seed, &Sender::ALL, None, &mut tally),
            1 | 4 => play_shared(seed, CAST, None, &mut tally),
            _ => play(seed, ROUND, None, &mut tally),
        }
        if tally.rounds.is_multiple_of(ROUNDS_BETWEEN_REPORTS) {
            eprintln!("{setting}: {}", tally.summary());
        }
    }
    if !tally.breaches.is_empty() {
        eprintln!("{setting}\n{tally}");
    }
    let in_other_mode = if setting.mode == Mode::Base { tally.namespace_commands } else { tally.base_commands };
    let counts = tally.kinds.map(|it| [it.calls, it.stopped, it.operations, it.allowed, it.denials]);
    tally.events.extend([("rounds", tally.rounds), ("breaches", tally.breaches.len() as u64)]);
    println!("{}", json!({ "counts": counts, "events": tally.events, "in_other_mode": in_other_mode }));
}

/// Returns whether every worker ran to its end, in its mode, and found nothing.
fn report(settings: &[Setting], results: &[Value], cpu_seconds: f64) -> bool {
    let row = |setting: &str, kind: &str, cells: [String; 5]| {
        println!("{setting:<17}{kind:<14}{}", cells.map(|cell| format!("{cell:>12}")).concat());
    };
    let (mut sums, mut events) = ([[0; 5]; Kind::ALL.len()], BTreeMap::<&str, u64>::new());
    row("mode, user", "kind", COLUMNS.map(str::to_owned));
    for (setting, result) in settings.iter().zip(results).filter(|(_, result)| !result.is_null()) {
        for (place, kind) in Kind::ALL.iter().enumerate() {
            let counts: [u64; 5] = serde_json::from_value(result["counts"][place].clone()).unwrap();
            sums[place].iter_mut().zip(counts).for_each(|(sum, count)| *sum += count);
            row(&setting.to_string(), kind.name(), counts.map(|count| count.to_string()));
        }
        for (event, times) in result["events"].as_object().unwrap() {
            *events.entry(event).or_default() += times.as_u64().unwrap();
        }
    }
    Kind::ALL.iter().zip(sums).for_each(|(kind, sum)| row("all", kind.name(), sum.map(|count| count.to_string())));
    let total: [u64; 5] = std::array::from_fn(|column| sums.iter().map(|sum| sum[column]).sum());
    row("all", "all", total.map(|count| count.to_string()));
    println!("\n{cpu_seconds:.0} CPU seconds, {:.0} operations in each", total[2] as f64 / cpu_seconds);
    events.iter().for_each(|(event, times)| println!("{event}: {times}"));

    let failed = Vec::from_iter(settings.iter().zip(results).filter(|(_, result)| result["in_other_mode"] != 0));
    for (setting, result) in &failed {
        let cause = if result.is_null() { "its process failed" } else { "commands ran in the other mode" };
        println!("NOT PROVED for {setting}: {cause}");
    }
    failed.is_empty() && events["breaches"] == 0
}

/// The time of all the descendants that have ended.
fn cpu_seconds() -> f64 {
    let stat = fs::read_to_string("/proc/self/stat").unwrap();
    let ticks = stat.rsplit(") ").next().unwrap().split(' ').skip(13).take(2).map(|it| it.parse::<f64>().unwrap());
    ticks.sum::<f64>() / rustix::param::clock_ticks_per_second() as f64
}
