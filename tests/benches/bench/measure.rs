//! Times repeated work, and holds the results against their targets.

use std::time::{Duration, Instant};

/// How many turns each side gets when several are compared.
const ROUNDS: usize = 5;

/// The times of single runs, in order of length.
pub struct Timing(Vec<Duration>);

impl Timing {
    /// Runs `work` a tenth as often again first, to warm up.
    pub fn of(runs: usize, mut work: impl FnMut()) -> Self {
        (0..runs.div_ceil(10)).for_each(|_| work());
        Self::sorted((0..runs).map(|_| time(&mut work)).collect())
    }

    /// Like [`of`](Self::of) for sides that time themselves. They take turns, so that a slow spell hits them all.
    pub fn side_by_side<const N: usize>(runs: usize, mut sides: [&mut dyn FnMut() -> Duration; N]) -> [Self; N] {
        let mut times = [const { Vec::new() }; N];
        for round in 0..ROUNDS {
            for (side, times) in sides.iter_mut().zip(&mut times) {
                let turn = runs.div_ceil(ROUNDS);
                (0..(turn / 10).max(usize::from(round == 0))).for_each(|_| _ = side());
                times.extend((0..turn).map(|_| side()));
            }
        }
        times.map(Self::sorted)
    }

    pub fn sorted(mut times: Vec<Duration>) -> Self {
        times.sort();
        Self(times)
    }

    pub fn median(&self) -> Duration {
        self.0[self.0.len() / 2]
    }

    pub fn p99(&self) -> Duration {
        self.0[self.0.len() * 99 / 100]
    }

    /// How many times as long as `other` this takes.
    pub fn over(&self, other: &Self) -> f64 {
        self.median().div_duration_f64(other.median())
    }

    pub fn print(&self, label: &str) -> &Self {
        println!("{label:<56} median {:>10.1?}   p99 {:>10.1?}", self.median(), self.p99());
        self
    }
}

pub fn time(work: impl FnOnce()) -> Duration {
    let started = Instant::now();
    work();
    started.elapsed()
}

/// What a figure should be.
#[derive(Clone, Copy)]
pub enum Target {
    AtLeast(f64),
    AtMost(f64),
}

impl Target {
    /// `what` follows the figure, as in "times as fast".
    pub fn judge(self, figure: f64, what: &str) {
        let (bound, aim, is_met) = match self {
            Self::AtLeast(aim) => ("least", aim, figure >= aim),
            Self::AtMost(aim) => ("most", aim, figure <= aim),
        };
        println!("  {figure:.2} {what} (target: at {bound} {aim}): {}", if is_met { "met" } else { "MISSED" });
    }
}
