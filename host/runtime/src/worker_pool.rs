//! The threads of asynchronous calls: never more of them than calls have run at once.
//!
//! Tokio's blocking pool starts a thread whenever none is asleep. On a busy machine most are neither asleep nor at work,
//! but waiting for a processor, and the pool grows to many times the calls that may run. Capping that pool would make
//! the calls of all hosts in a process wait for each other, as each host has its own bound.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::thread::{self, ThreadId};
use std::time::Duration;

use parking_lot::Mutex;
use tokio::runtime::Handle;
use toolmoat_core::ambient;

/// How long a thread waits for another call before it ends.
const LINGER: Duration = Duration::from_secs(10);

/// A job. It calls its argument to mark the thread as idle.
type Job = Box<dyn FnOnce(&dyn Fn()) + Send>;

/// The idle threads. The last one is taken first, so that those not needed time out.
static IDLE: Mutex<Vec<(ThreadId, Sender<Job>)>> = Mutex::new(Vec::new());

/// Does `work` on another thread. That thread is marked as idle before it calls `deliver`, which must be quick, so a
/// call that `deliver` lets in finds it.
pub(crate) fn run<T>(
    runtime: &'static Handle,
    work: impl FnOnce() -> T + Send + 'static,
    deliver: impl FnOnce(T) + Send + 'static,
) {
    let job: Job = Box::new(move |mark_idle| {
        // An embedder's store or listener may use the runtime.
        let _context = runtime.enter();
        let result = work();
        mark_idle();
        deliver(result);
    });
    let idle = IDLE.lock().pop();
    let unsent = match idle.map(|(_, thread)| thread).or_else(spawn_worker) {
        Some(thread) => thread.send(job).err().map(|unsent| unsent.0),
        None => Some(job),
    };
    // Where no thread can be started, the job waits for one that the runtime has.
    if let Some(job) = unsent {
        runtime.spawn_blocking(move || job(&|| ()));
    }
}

fn spawn_worker() -> Option<Sender<Job>> {
    let (sender, jobs) = channel();
    let own = sender.clone();
    ambient::spawn_thread("toolmoat-call", move || serve(&own, &jobs)).ok().map(|_| sender)
}

fn serve(own: &Sender<Job>, jobs: &Receiver<Job>) {
    let me = thread::current().id();
    let mark_idle = || IDLE.lock().push((me, own.clone()));
    loop {
        match jobs.recv_timeout(LINGER) {
            Ok(job) => job(&mark_idle),
            Err(_) if IDLE.lock().extract_if(.., |(id, _)| *id == me).count() > 0 => return,
            // Someone has just taken this thread, and a job is on its way.
            Err(_) => {}
        }
    }
}
