//! Interrupts running guests often enough to hold them to their deadlines, and sleeps while there are none.

use std::sync::Arc;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicUsize};
use std::thread::{self, Thread};
use std::time::Duration;

use toolmoat_core::ambient;
use toolmoat_core::error::Error;

const TICK: Duration = Duration::from_millis(10);
/// Waking the thread costs a call more than a few idle ticks cost the machine.
const IDLE_TICKS: u32 = 100;

pub(super) struct Ticker {
    demand: Arc<Demand>,
    thread: Thread,
}

#[derive(Default)]
struct Demand {
    guests: AtomicUsize,
    asleep: AtomicBool,
}

pub(super) struct Ticking<'a>(&'a Demand);

impl Ticker {
    pub(super) fn start(engine: wasmtime::Engine) -> Result<Self, Error> {
        let demand = Arc::new(Demand::default());
        let seen = demand.clone();
        Ok(Self { demand, thread: ambient::spawn_thread("toolmoat-ticker", move || tick(&engine, &seen))? })
    }

    pub(super) fn keep_ticking(&self) -> Ticking<'_> {
        self.demand.guests.fetch_add(1, SeqCst);
        if self.demand.asleep.load(SeqCst) {
            self.thread.unpark();
        }
        Ticking(&self.demand)
    }
}

impl Drop for Ticking<'_> {
    fn drop(&mut self) {
        self.0.guests.fetch_sub(1, SeqCst);
    }
}

fn tick(engine: &wasmtime::Engine, demand: &Demand) {
    loop {
        // Set before `guests` is read, so that a guest which arrives in between sees it.
        demand.asleep.store(true, SeqCst);
        if demand.guests.load(SeqCst) == 0 {
            thread::park();
        }
        demand.asleep.store(false, SeqCst);
        for _ in 0..IDLE_TICKS {
            thread::sleep(TICK);
            engine.increment_epoch();
        }
    }
}
