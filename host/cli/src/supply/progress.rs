//! Says on stderr that slow work is still going on. Quick work prints nothing.

use std::io::{self, IsTerminal, Write};
use std::sync::atomic::{AtomicU64, Ordering::Relaxed};
use std::sync::mpsc::{self, RecvTimeoutError};
use std::time::{Duration, Instant};

use bytesize::ByteSize;

use crate::output;

const QUIET: Duration = Duration::from_secs(1);
const ON_A_TERMINAL: Duration = Duration::from_millis(200);
const IN_A_LOG: Duration = Duration::from_secs(5);
/// A longer line would wrap, and could not be redrawn.
const WIDTH: usize = 78;

/// How many bytes of how many have been moved. Work that has no such measure leaves it alone.
#[derive(Default)]
pub struct Meter {
    done: AtomicU64,
    total: AtomicU64,
}

impl Meter {
    pub fn set(&self, done: usize, total: usize) {
        self.done.store(done as u64, Relaxed);
        self.total.store(total as u64, Relaxed);
    }

    fn reading(&self, elapsed: Duration) -> String {
        match self.total.load(Relaxed) {
            0 => format!("{} s", elapsed.as_secs()),
            total => format!("{} of {}", ByteSize(self.done.load(Relaxed)), ByteSize(total)),
        }
    }
}

/// Runs `work`, and reports on it as `doing` while it lasts.
pub fn during<T>(doing: &str, work: impl FnOnce(&Meter) -> T) -> T {
    let (meter, (working, finished)) = (&Meter::default(), mpsc::channel::<()>());
    std::thread::scope(|scope| {
        // The work matters more than the report, so a thread that cannot start is no error.
        let _ = std::thread::Builder::new().spawn_scoped(scope, move || report(doing, meter, &finished));
        let _working = working;
        work(meter)
    })
}

fn report(doing: &str, meter: &Meter, finished: &mpsc::Receiver<()>) {
    let (start, terminal, mut wait) = (Instant::now(), io::stderr().is_terminal(), QUIET);
    while finished.recv_timeout(wait) == Err(RecvTimeoutError::Timeout) {
        let line = format!("[{}] {}", meter.reading(start.elapsed()), output::cell(doing));
        if terminal {
            redraw(&line.chars().take(WIDTH).collect::<String>());
        } else {
            output::note(line);
        }
        wait = if terminal { ON_A_TERMINAL } else { IN_A_LOG };
    }
    if terminal && wait != QUIET {
        redraw("");
    }
}

fn redraw(line: &str) {
    let _ = write!(io::stderr(), "\r\x1b[K{line}");
}
