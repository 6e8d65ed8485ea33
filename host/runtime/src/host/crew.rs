//! The threads of asynchronous calls: never more of them than calls have run at once.
//!
//! Tokio's blocking pool starts a thread whenever none is asleep. On a busy machine most are neither asleep nor at work,
//! but waiting for a processor, and the pool grows to many times the calls that may run.

use std::sync::Mutex;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, ThreadId};
use std::time::Duration;

use tokio::runtime::Handle;

use crate::ambient;
use crate::call::lock;

/// How long a thread waits for another call before it ends.
const LINGER: Duration = Duration::from_secs(10);

/// Its argument offers the thread to the next job.
type Job = Box<dyn FnOnce(&dyn Fn()) + Send>;

/// The last one is taken first, so that those not needed come to their end.
static IDLE: Mutex<Vec<(ThreadId, Sender<Job>)>> = Mutex::new(Vec::new());

/// Does `work` on another thread. That thread is on offer again before it calls `deliver`, which must be quick, so a
/// call that `deliver` lets in finds it.
pub(super) fn run<T>(
    runtime: &'static Handle,
    work: impl FnOnce() -> T + Send + 'static,
    deliver: impl FnOnce(T) + Send + 'static,
) {
    let job: Job = Box::new(move |offer| {
        // An embedder's audit sink may use the runtime.
        let _context = runtime.enter();
        let result = work();
        offer();
        deliver(result);
    });
    let idle = lock(&IDLE).pop();
    let unsent = match idle.map(|(_, thread)| thread).or_else(hire) {
        Some(thread) => thread.send(job).err().map(|unsent| unsent.0),
        None => Some(job),
    };
    // Where no thread can be started, the job waits for one that the runtime has.
    if let Some(job) = unsent {
        runtime.spawn_blocking(move || job(&|| ()));
    }
}

fn hire() -> Option<Sender<Job>> {
    let (sender, jobs) = channel();
    let own = sender.clone();
    ambient::spawn_thread("toolmoat-call", move || serve(&own, &jobs)).ok().map(|_| sender)
}

fn serve(own: &Sender<Job>, jobs: &Receiver<Job>) {
    let me = thread::current().id();
    let offer = || lock(&IDLE).push((me, own.clone()));
    loop {
        match jobs.recv_timeout(LINGER) {
            Ok(job) => job(&offer),
            Err(_) if lock(&IDLE).extract_if(.., |(id, _)| *id == me).count() > 0 => return,
            // Someone has just taken the offer, and a job is on its way.
            Err(_) => {}
        }
    }
}
