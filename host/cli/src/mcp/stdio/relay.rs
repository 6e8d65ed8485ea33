//! Runs each call on the thread that read it, and still reads on while a call lasts.
//!
//! The inbox is a baton. Its holder reads a call, lays the baton down, runs the call and picks the baton up again. A
//! standby thread looks every [`TICK`], and takes a baton that has lain there since its last look. So a run of quick
//! calls wakes no thread and stays on one core's caches, and a slow call holds up the next message for two ticks at most.

use std::io;
use std::sync::{Arc, Condvar, Mutex, PoisonError};
use std::thread;
use std::time::Duration;

use super::inbox::Inbox;
use crate::mcp::lock;

const TICK: Duration = Duration::from_millis(1);
/// After this many looks with no call, the standby sleeps until the next one.
const IDLE_TICKS: u32 = 50;
/// Calls that run or wait to run, a thread each. Past this, the input is not read until one ends.
const MAX_THREADS: usize = 2048;
/// A guest runs on its own stack, but compiling one and checking its arguments do not.
const STACK: usize = 8 << 20;

#[derive(Default)]
struct Relay {
    state: Mutex<State>,
    wake: Condvar,
}

#[derive(Default)]
struct State {
    baton: Option<Box<Inbox>>,
    /// How often the baton has been laid down.
    turns: u64,
    standby: Standby,
    threads: usize,
}

#[derive(Default, PartialEq)]
enum Standby {
    #[default]
    Absent,
    Watching,
    Asleep,
}

/// Starts reading `inbox`, which is dropped when the input ends.
pub fn start(inbox: Inbox) -> io::Result<()> {
    let relay = Arc::new(Relay::default());
    lock(&relay.state).threads = 1;
    spawn(move || relay.work(Box::new(inbox)))
}

fn spawn(work: impl FnOnce() + Send + 'static) -> io::Result<()> {
    thread::Builder::new().name("call".to_owned()).stack_size(STACK).spawn(work).map(drop)
}

impl Relay {
    fn work(self: &Arc<Self>, mut baton: Box<Inbox>) {
        while let Some(call) = baton.next_call() {
            self.lay_down(baton);
            call.run();
            let Some(again) = self.pick_up() else { return };
            baton = again;
        }
    }

    fn lay_down(self: &Arc<Self>, baton: Box<Inbox>) {
        let mut state = lock(&self.state);
        state.baton = Some(baton);
        state.turns += 1;
        match state.standby {
            Standby::Asleep => {
                state.standby = Standby::Watching;
                self.wake.notify_one();
            }
            // With no thread to spare, the baton waits for the first call that ends.
            Standby::Absent if state.threads < MAX_THREADS => {
                let relay = self.clone();
                if spawn(move || relay.work(relay.stand_by())).is_ok() {
                    state.standby = Standby::Watching;
                    state.threads += 1;
                }
            }
            Standby::Absent | Standby::Watching => {}
        }
    }

    /// Gets the baton back, at once or after a turn as the standby. `None` if this thread is not needed.
    fn pick_up(&self) -> Option<Box<Inbox>> {
        let mut state = lock(&self.state);
        if state.baton.is_some() {
            return state.baton.take();
        }
        if state.standby != Standby::Absent {
            state.threads -= 1;
            return None;
        }
        state.standby = Standby::Watching;
        drop(state);
        Some(self.stand_by())
    }

    fn stand_by(&self) -> Box<Inbox> {
        let mut state = lock(&self.state);
        let mut idle = 0;
        loop {
            let seen = state.turns;
            state = self.wake.wait_timeout(state, TICK).unwrap_or_else(PoisonError::into_inner).0;
            if state.turns != seen {
                idle = 0;
            } else if let Some(baton) = state.baton.take() {
                state.standby = Standby::Absent;
                return baton;
            } else if idle < IDLE_TICKS {
                idle += 1;
            } else {
                state.standby = Standby::Asleep;
                let asleep = |state: &mut State| state.standby == Standby::Asleep;
                state = self.wake.wait_while(state, asleep).unwrap_or_else(PoisonError::into_inner);
                idle = 0;
            }
        }
    }
}
