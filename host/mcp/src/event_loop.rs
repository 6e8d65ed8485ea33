//! A single-threaded tokio runtime whose thread may step out of it to do blocking work.
//!
//! Handing a small call to another thread and back costs about as much as the call. Tokio's `block_in_place` does not
//! avoid that, since it moves the runtime to another thread at once. Here the thread leaves the runtime, does the job
//! and comes back. A standby thread looks every [`TICK`], and takes over the runtime if one job has lasted since its
//! last look. So quick jobs wake no thread, and a slow one holds up the other tasks for two ticks at most.

use std::io;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;
use std::thread;
use std::time::Duration;

use parking_lot::{Condvar, Mutex};
use tokio::runtime::{Builder, Handle, Runtime};
use tokio::sync::{Notify, oneshot};

const TICK: Duration = Duration::from_millis(1);
/// After this many ticks with no job, the standby thread sleeps until the next job.
const IDLE_TICKS: u32 = 50;
/// A guest runs on its own stack, but compiling one and checking its arguments do not.
const STACK: usize = 8 << 20;

/// Blocking work, which returns the step that wakes the task that waits for it.
type Job = Box<dyn FnOnce() -> Completion + Send>;
type Completion = Box<dyn FnOnce() + Send>;

pub struct EventLoop {
    runtime: Runtime,
    state: Mutex<State>,
    job_submitted: Notify,
    wake_standby: Condvar,
}

#[derive(Default)]
struct State {
    submitted: Option<Job>,
    /// One of the two threads is in a job, so the other must stay with the runtime.
    job_running: bool,
    /// Neither thread drives the runtime.
    unattended: bool,
    jobs_started: u64,
    standby_asleep: bool,
}

impl EventLoop {
    /// Starts the two threads, which last as long as the process.
    pub fn start() -> io::Result<Arc<Self>> {
        let event_loop = Arc::new(Self {
            runtime: Builder::new_current_thread().enable_all().thread_stack_size(STACK).build()?,
            state: Mutex::default(),
            job_submitted: Notify::new(),
            wake_standby: Condvar::new(),
        });
        for starts_as_standby in [false, true] {
            let event_loop = event_loop.clone();
            thread::Builder::new().name("stdio".to_owned()).stack_size(STACK).spawn(move || {
                if !starts_as_standby {
                    event_loop.drive();
                }
                loop {
                    event_loop.stand_by();
                    event_loop.drive();
                }
            })?;
        }
        Ok(event_loop)
    }

    pub fn handle(&self) -> &Handle {
        self.runtime.handle()
    }

    /// Does `work` on the runtime's own thread, or on tokio's blocking pool if another job has that thread.
    /// Gives `None` if `work` panicked.
    pub async fn run_blocking<T: Send + 'static>(&self, work: impl FnOnce() -> T + Send + 'static) -> Option<T> {
        let (sender, result) = oneshot::channel();
        self.submit(Box::new(move || {
            let result = catch_unwind(AssertUnwindSafe(work)).ok();
            Box::new(move || drop(sender.send(result)))
        }));
        result.await.ok().flatten()
    }

    fn submit(&self, job: Job) {
        let mut state = self.state.lock();
        if state.job_running || state.submitted.is_some() {
            drop(state);
            self.runtime.spawn_blocking(move || job()());
        } else {
            state.submitted = Some(job);
            self.job_submitted.notify_one();
        }
    }

    /// Drives the runtime and does its jobs, until the other thread has taken over during one.
    fn drive(&self) {
        let mut completion: Completion = Box::new(|| ());
        loop {
            self.runtime.block_on(async {
                // Waking a task from inside the runtime takes no system call.
                completion();
                self.job_submitted.notified().await;
            });
            completion = self.begin_job()();
            if !self.end_job() {
                return completion();
            }
        }
    }

    fn begin_job(&self) -> Job {
        let mut state = self.state.lock();
        (state.job_running, state.unattended) = (true, true);
        state.jobs_started += 1;
        if std::mem::take(&mut state.standby_asleep) {
            self.wake_standby.notify_one();
        }
        state.submitted.take().expect("each notification follows one submitted job")
    }

    /// Returns whether this thread has the runtime back.
    fn end_job(&self) -> bool {
        let mut state = self.state.lock();
        state.job_running = false;
        std::mem::take(&mut state.unattended)
    }

    /// Returns when this thread is to take over the runtime.
    fn stand_by(&self) {
        let mut state = self.state.lock();
        let mut idle_ticks = 0;
        loop {
            let seen = state.jobs_started;
            self.wake_standby.wait_for(&mut state, TICK);
            if state.jobs_started != seen {
                idle_ticks = 0;
            } else if std::mem::take(&mut state.unattended) {
                return;
            } else if idle_ticks < IDLE_TICKS {
                idle_ticks += 1;
            } else {
                state.standby_asleep = true;
                self.wake_standby.wait_while(&mut state, |state| state.standby_asleep);
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run<T: Send + 'static>(event_loop: &EventLoop, task: impl Future<Output = T> + Send + 'static) -> T {
        futures::executor::block_on(event_loop.handle().spawn(task)).unwrap()
    }

    #[test]
    fn a_job_runs_on_the_thread_that_submitted_it_and_may_panic() {
        let event_loop = EventLoop::start().unwrap();
        let inner = event_loop.clone();
        run(&event_loop, async move {
            assert_eq!(inner.run_blocking(|| panic!("on purpose")).await, None::<()>);
            let submitter = thread::current().id();
            assert_eq!(inner.run_blocking(|| thread::current().id()).await, Some(submitter));
        });
    }

    #[test]
    fn a_job_that_lasts_holds_up_neither_timers_nor_other_jobs() {
        let event_loop = EventLoop::start().unwrap();
        // The threads swap roles in each round, and the pause lets the standby fall asleep.
        for round in 0..3 {
            let (inner, (sender, receiver)) = (event_loop.clone(), std::sync::mpsc::channel());
            let (received, _) = run(&event_loop, async move {
                let release = async {
                    tokio::time::sleep(5 * TICK).await;
                    inner.run_blocking(move || sender.send(round)).await
                };
                tokio::join!(inner.run_blocking(move || receiver.recv_timeout(Duration::from_secs(60))), release)
            });
            assert_eq!(received, Some(Ok(round)));
            thread::sleep(2 * IDLE_TICKS * TICK);
        }
    }
}
