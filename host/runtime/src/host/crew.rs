//! The threads of asynchronous calls: never more of them than calls have run at once.
//!
//! Tokio's blocking pool starts a thread whenever none is asleep. On a busy machine most are neither asleep nor at work,
//! but waiting for a processor, and the pool grows to many times the calls that may run.

use std::sync::Mutex;
use std::sync::mpsc::{Sender, channel};
use std::thread::{self, ThreadId};
use std::time::Duration;

use crate::call::lock;
use crate::{Error, ambient};

/// How long a thread waits for another call before it ends.
const LINGER: Duration = Duration::from_secs(10);

/// Its argument offers the thread to the next job.
type Job = Box<dyn FnOnce(&dyn Fn()) + Send>;

/// The last one is taken first, so that those not needed come to their end.
static IDLE: Mutex<Vec<(ThreadId, Sender<Job>)>> = Mutex::new(Vec::new());

/// Does `work` on another thread. That thread is on offer again before it calls `deliver`, which must be quick, so a
/// call that `deliver` lets in finds it.
pub(super) fn run<T>(
    work: impl FnOnce() -> T + Send + 'static,
    deliver: impl FnOnce(T) + Send + 'static,
) -> Result<(), Error> {
    let job: Job = Box::new(move |offer| {
        let result = work();
        offer();
        deliver(result);
    });
    let idle = lock(&IDLE).pop();
    let unsent = match idle {
        Some((_, thread)) => thread.send(job).err().map(|unsent| unsent.0),
        None => Some(job),
    };
    unsent.map_or(Ok(()), |job| ambient::spawn_thread("toolmoat-call", move || serve(job)).map(drop))
}

fn serve(first: Job) {
    let (me, (sender, jobs)) = (thread::current().id(), channel::<Job>());
    let offer = || lock(&IDLE).push((me, sender.clone()));
    first(&offer);
    loop {
        match jobs.recv_timeout(LINGER) {
            Ok(job) => job(&offer),
            Err(_) if lock(&IDLE).extract_if(.., |(id, _)| *id == me).count() > 0 => return,
            // Someone has just taken the offer, and a job is on its way.
            Err(_) => {}
        }
    }
}
