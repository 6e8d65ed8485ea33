//! Makes changes to one workspace take turns, across calls and across processes.
//!
//! A change is judged on the tree as it is. Without turns, two calls could each pass and together do what neither may:
//! one moves a directory while the other creates a name in it. Two edits of one file would also lose each other.

use std::os::fd::OwnedFd;
use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::Duration;

use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::fault::Result;
use super::view::View;

/// How long a change waits for its turn.
const MAX_WAIT: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// Stands in on a file system that cannot lock a directory, such as NFS.
static IN_PROCESS: Mutex<()> = Mutex::new(());

pub(super) enum Turn {
    Locked(OwnedFd),
    InProcess { _held: MutexGuard<'static, ()> },
}

impl View {
    /// Locks the root. It polls, because a blocking `flock` would not notice the deadline.
    pub(super) fn take_turn(&self) -> Result<Turn> {
        let root = self.shared.open_dir("")?;
        let (mut waited, mut pause) = (Duration::ZERO, FIRST_PAUSE);
        loop {
            match flock(&root, FlockOperation::NonBlockingLockExclusive) {
                Ok(()) => return Ok(Turn::Locked(root)),
                Err(Errno::WOULDBLOCK | Errno::INTR) if waited < MAX_WAIT => self.scope.check()?,
                Err(Errno::WOULDBLOCK | Errno::INTR) => return Err(Errno::BUSY.into()),
                Err(_) => {
                    return Ok(Turn::InProcess { _held: IN_PROCESS.lock().unwrap_or_else(PoisonError::into_inner) });
                }
            }
            std::thread::sleep(pause);
            waited += pause;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }
}

impl Drop for Turn {
    fn drop(&mut self) {
        // Closing is not enough: a child that was forked meanwhile shares the lock.
        if let Self::Locked(root) = self {
            let _ = flock(root, FlockOperation::Unlock);
        }
    }
}
