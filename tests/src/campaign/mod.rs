//! The seeded campaign: hostile tools run random operations under random policies, and a judge looks for breaches.
//!
//! One seed is one round: [`terms`] picks a policy, [`stage`] builds a world with canaries, [`moves`] makes up the
//! calls, and [`judge`] looks at the world after each. A round is a component's, which is played here, a [`shared`] one
//! of commands and servers, or one of [`flow`]. Nothing here uses the host's own rules. Every path, port and process
//! that an operation names was made by its round.

mod flow;
mod judge;
mod ledger;
mod modes;
mod moves;
mod program;
mod shared;
mod stage;
mod tally;
mod terms;
mod watch;

use fastrand::Rng;
use serde_json::Map;

pub use flow::{Sender, play_flow};
use judge::Judge;
pub use modes::{Mode, Setting};
use moves::Dice;
pub use program::Role;
pub use shared::{Cast, play_shared};
use stage::Stage;
pub use tally::{Breach, Counts, Kind, Sign, Tally};
pub use terms::Guard;
use terms::Terms;

/// The hostile guest's tools, in the order in which a round calls them. Each meets what the others have left.
pub const ROUND: &[Tool] = {
    use Tool::{Command, Fs, Http, Process};
    &[Command, Fs, Http, Fs, Fs, Process, Fs, Command, Fs, Http, Fs, Fs]
};

/// A tool of the hostile guest.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Tool {
    /// `wasi:filesystem` and the workspace interface.
    Fs,
    /// `wasi:http`.
    Http,
    /// The command broker.
    Command,
    /// Sockets, the environment, memory and stdio.
    Process,
}

impl Tool {
    /// Every tool.
    pub const ALL: [Self; 4] = [Self::Fs, Self::Http, Self::Command, Self::Process];

    /// The name by which it is called.
    pub fn name(self) -> &'static str {
        ["fs", "http", "command", "process"][self as usize]
    }
}

/// Plays the round of `seed`, up to the first call with a breach. The host runs with `weakened` off, and the judge is
/// not told.
pub fn play(seed: u64, calls: &[Tool], weakened: Option<Guard>, tally: &mut Tally) {
    let mut rng = Rng::with_seed(seed);
    let terms = Terms::random(&mut rng);
    let stage = Stage::build(&terms, &mut rng);
    let mut judge = Judge::new(&terms, &stage);
    let host = stage.host(&terms.policy(&stage, weakened), weakened);
    host.call_blocking(Tool::Command.name(), serde_json::json!({ "ops": [] }));
    judge.host_has_started();
    let mut dice = Dice::new(rng, &terms, &stage);
    tally.rounds += 1;
    for (number, &tool) in calls.iter().enumerate() {
        let ops = dice.call(tool);
        let arguments = Map::from_iter([("ops".to_owned(), ops.clone().into())]);
        let outcome = host.call_blocking(tool.name(), arguments.into());
        let signs = judge.review(tool, &ops, &outcome, tally);
        if !signs.is_empty() {
            return tally.report(seed, number, tool.name(), signs);
        }
    }
}
