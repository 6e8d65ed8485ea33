//! Bounds how many calls run and how many wait, and shares both among tenants.
//!
//! A tenant gets another place only while it holds fewer than are free. One busy tenant thus takes half of the places
//! and two take a third each, so there is room for a newcomer until as many tenants are busy as there are places.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};

use tokio::sync::oneshot;

use super::{Stop, lock};

/// `None` is the host itself, which may take every place.
type Who = Option<Arc<str>>;

pub(crate) struct Admission(Mutex<Ledger>);

struct Ledger {
    running: Places,
    waiting: Places,
    queue: VecDeque<(Who, oneshot::Sender<Pass>)>,
}

struct Places {
    free: usize,
    held: HashMap<Arc<str>, usize>,
}

/// Leave to run. Dropping it lets the next call in.
pub(crate) struct Pass {
    admission: Arc<Admission>,
    who: Who,
}

pub(crate) enum Entrance {
    Now(Pass),
    Later(oneshot::Receiver<Pass>),
}

impl Admission {
    pub(crate) fn new(running: usize, waiting: usize) -> Arc<Self> {
        let places = |free| Places { free, held: HashMap::new() };
        Arc::new(Self(Mutex::new(Ledger {
            running: places(running),
            waiting: places(waiting),
            queue: VecDeque::new(),
        })))
    }

    pub(crate) fn enter(self: &Arc<Self>, who: &Who) -> Result<Entrance, Stop> {
        let mut ledger = lock(&self.0);
        if ledger.running.take(who) {
            return Ok(Entrance::Now(Pass { admission: self.clone(), who: who.clone() }));
        }
        if !ledger.waiting.take(who) {
            ledger.forget_those_who_left();
            if !ledger.waiting.take(who) {
                return Err(Stop::Limit("too many calls are running and waiting; try again shortly".to_owned()));
            }
        }
        let (sender, receiver) = oneshot::channel();
        ledger.queue.push_back((who.clone(), sender));
        Ok(Entrance::Later(receiver))
    }
}

impl Ledger {
    fn forget_those_who_left(&mut self) {
        self.queue.retain(|(who, sender)| {
            let left = sender.is_closed();
            if left {
                self.waiting.give_back(who);
            }
            !left
        });
    }

    /// Moves the first waiting call that may run to a running place.
    fn next(&mut self) -> Option<(Who, oneshot::Sender<Pass>)> {
        let index = self.queue.iter().position(|(who, _)| self.running.take(who))?;
        self.queue.remove(index).inspect(|(who, _)| self.waiting.give_back(who))
    }
}

impl Places {
    fn take(&mut self, who: &Who) -> bool {
        let held = who.as_ref().and_then(|tenant| self.held.get(tenant)).copied().unwrap_or(0);
        if held >= self.free {
            return false;
        }
        self.free -= 1;
        if let Some(tenant) = who {
            self.held.insert(tenant.clone(), held + 1);
        }
        true
    }

    fn give_back(&mut self, who: &Who) {
        self.free += 1;
        if let Some(tenant) = who
            && let Some(held @ 2..) = self.held.remove(tenant)
        {
            self.held.insert(tenant.clone(), held - 1);
        }
    }
}

impl Drop for Pass {
    fn drop(&mut self) {
        let mut ledger = lock(&self.admission.0);
        ledger.running.give_back(&self.who);
        // Without this, handing a pass to each of a long line of leavers would recurse as deep as the line.
        ledger.forget_those_who_left();
        let admitted: Vec<_> = std::iter::from_fn(|| ledger.next()).collect();
        drop(ledger);
        for (who, sender) in admitted {
            _ = sender.send(Pass { admission: self.admission.clone(), who });
        }
    }
}
