//! [`WriteLock`]: lets one change to a workspace happen at a time, across calls and across processes.
//!
//! A change is judged on the tree as it is. Without the lock, two calls could each pass and together do what neither
//! may: one moves a directory while the other creates a name in it. Two edits of one file would also lose each other.

use std::os::fd::OwnedFd;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::error::Result;
use super::root::Workspace;
use crate::context::CallContext;

/// How long a change waits for the lock.
const MAX_WAIT: Duration = Duration::from_secs(10);
const FIRST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);

/// Stands in on a file system that cannot lock a directory, such as NFS.
static IN_PROCESS: Mutex<()> = Mutex::new(());

pub(super) enum WriteLock {
    Root(OwnedFd),
    InProcess { _held: MutexGuard<'static, ()> },
}

impl WriteLock {
    /// Locks the root. It polls, because a blocking `flock` would not notice the deadline.
    pub(super) fn acquire(workspace: &Workspace, context: &CallContext) -> Result<Self> {
        let root = workspace.open_dir("")?;
        let (mut waited, mut pause) = (Duration::ZERO, FIRST_PAUSE);
        loop {
            match flock(&root, FlockOperation::NonBlockingLockExclusive) {
                Ok(()) => return Ok(Self::Root(root)),
                Err(Errno::WOULDBLOCK | Errno::INTR) if waited < MAX_WAIT => context.check()?,
                Err(Errno::WOULDBLOCK | Errno::INTR) => return Err(Errno::BUSY.into()),
                Err(_) => return Ok(Self::InProcess { _held: IN_PROCESS.lock() }),
            }
            std::thread::sleep(pause);
            waited += pause;
            pause = LONGEST_PAUSE.min(2 * pause);
        }
    }
}

impl Drop for WriteLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that was forked meanwhile shares the lock.
        if let Self::Root(root) = self {
            let _ = flock(root, FlockOperation::Unlock);
        }
    }
}
