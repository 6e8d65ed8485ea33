//! The long campaign, shared between the two command modes. It exits 1 on a breach.
//!
//! `TOOLMOAT_CAMPAIGN_OPERATIONS` is how many operations to reach, and `TOOLMOAT_CAMPAIGN_SEED` the first round.

use std::env;
use std::process::exit;

use toolmoat_tests::campaign::{Mode, ROUND, Tally, play};

const ROUNDS_BETWEEN_REPORTS: u64 = 50;

fn setting(name: &str, default: u64) -> u64 {
    env::var(name).map_or(default, |value| value.parse().unwrap_or_else(|_| panic!("{name} must be a whole number")))
}

pub fn run() {
    let Some(mode) = Mode::chosen() else {
        let children = Mode::ALL.map(|mode| mode.again().arg("campaign").spawn().unwrap());
        if children.map(|mut child| child.wait().unwrap().success()).contains(&false) {
            exit(1);
        }
        return;
    };
    let operations = setting("TOOLMOAT_CAMPAIGN_OPERATIONS", 100_000).div_ceil(Mode::ALL.len() as u64);
    let (first, mut tally) = (setting("TOOLMOAT_CAMPAIGN_SEED", 0), Tally::default());
    while tally.operations() < operations && tally.breaches.is_empty() {
        // The modes take the seeds in turn.
        play(first + tally.rounds * Mode::ALL.len() as u64 + mode as u64, ROUND, None, &mut tally);
        if tally.rounds.is_multiple_of(ROUNDS_BETWEEN_REPORTS) {
            eprintln!("{mode:?}: {}", tally.summary());
        }
    }
    println!("\n{mode:?}\n{tally}");
    if !tally.breaches.is_empty() {
        exit(1);
    }
}
