//! Times repeated work.

use std::time::{Duration, Instant};

/// The times of single runs, in order of length.
pub struct Timing(Vec<Duration>);

impl Timing {
    /// Runs `work` a tenth as often again first, to warm up.
    pub fn of(runs: usize, mut work: impl FnMut()) -> Self {
        (0..runs.div_ceil(10)).for_each(|_| work());
        let time = |_| {
            let started = Instant::now();
            work();
            started.elapsed()
        };
        let mut times: Vec<_> = (0..runs).map(time).collect();
        times.sort();
        Self(times)
    }

    pub fn median(&self) -> Duration {
        self.0[self.0.len() / 2]
    }

    pub fn p99(&self) -> Duration {
        self.0[self.0.len() * 99 / 100]
    }

    pub fn print(&self, label: &str) -> &Self {
        println!("{label:<56} median {:>10.1?}   p99 {:>10.1?}", self.median(), self.p99());
        self
    }
}
