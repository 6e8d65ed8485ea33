//! Runs a call's future on the calling thread, so that a file operation costs no hand-off to another.

use std::pin::pin;
use std::sync::Arc;
use std::task::{Context, Poll, Wake, Waker};
use std::thread::{self, Thread};
use std::time::Duration;

use super::Scope;
use crate::ambient;

/// How long a waiting call goes without looking whether it was cancelled.
pub(crate) const GLANCE: Duration = Duration::from_millis(25);

struct Unpark(Thread);

impl Wake for Unpark {
    fn wake(self: Arc<Self>) {
        self.0.unpark();
    }
}

/// Polls `work` until it is done, or until the scope ends and drops it where it waits.
pub(crate) fn drive<T>(scope: &Scope, work: impl Future<Output = wasmtime::Result<T>>) -> wasmtime::Result<T> {
    let _sockets_and_timers = ambient::background()?.enter();
    let waker = Waker::from(Arc::new(Unpark(thread::current())));
    // The caller may be a task whose budget would never be refilled.
    let mut work = pin!(tokio::task::coop::unconstrained(work));
    loop {
        scope.check()?;
        if let Poll::Ready(result) = work.as_mut().poll(&mut Context::from_waker(&waker)) {
            return result;
        }
        thread::park_timeout(scope.time_left().min(GLANCE));
    }
}
