//! [`WriteLock`]: lets one change to a workspace happen at a time, across calls and across processes.
//!
//! A change is judged on the tree as it is. Without the lock, two calls could each pass and together do what neither
//! may: one moves a directory while the other creates a name in it. Two edits of one file would also lose each other.
//!
//! The lock is a file in the user's state directory, which no command can open. The root is locked too, for the hosts of
//! other users. But any command that can list the root can lock it, so a change waits only briefly for that.

use std::os::fd::OwnedFd;
use std::sync::LazyLock;
use std::sync::atomic::Ordering::Relaxed;
use std::time::Duration;

use parking_lot::{Mutex, MutexGuard};
use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::beneath::widen;
use super::error::Result;
use super::root::Workspace;
use crate::ambient::{self, PrivateDir};
use crate::context::CallContext;

/// How long a change waits for the lock.
const MAX_WAIT: Duration = Duration::from_secs(10);
/// How long it then waits for the root.
const MAX_WAIT_FOR_ROOT: Duration = Duration::from_millis(500);
const FIRST_PAUSE: Duration = Duration::from_micros(50);
const LONGEST_PAUSE: Duration = Duration::from_millis(1);
/// Workspaces share this many lock files, so that the files do not pile up.
const LOCK_FILES: u64 = 4093;

static LOCKS: LazyLock<Option<PrivateDir>> =
    LazyLock::new(|| PrivateDir::open(&ambient::state_dir()?.join("locks")).ok());
/// Stands in where there is no lock file, as for a user who has no home.
static IN_PROCESS: [Mutex<()>; 61] = [const { Mutex::new(()) }; 61];

pub(super) struct WriteLock {
    _root: Option<Locked>,
    _file: Option<Locked>,
    _in_process: Option<MutexGuard<'static, ()>>,
}

struct Locked(OwnedFd);

impl WriteLock {
    pub(super) fn acquire(workspace: &Workspace, context: &CallContext) -> Result<Self> {
        let root = workspace.open_dir("")?;
        let inode = widen(rustix::fs::fstat(&root)?.st_ino);
        let file = LOCKS.as_ref().and_then(|dir| dir.open_or_create(&(inode % LOCK_FILES).to_string()).ok());
        let file = match file.map(|file| lock(file.into(), MAX_WAIT, context)).transpose()? {
            Some(Err(Errno::WOULDBLOCK)) => return Err(Errno::BUSY.into()),
            locked => locked.and_then(std::result::Result::ok),
        };
        let in_process = file.is_none().then(|| IN_PROCESS[inode as usize % IN_PROCESS.len()].lock());

        // Once the root has been held for too long, no change waits for it until it is found free again.
        let patience = if workspace.root_is_held.load(Relaxed) { Duration::ZERO } else { MAX_WAIT_FOR_ROOT };
        let root = lock(root, patience, context)?;
        workspace.root_is_held.store(matches!(root, Err(Errno::WOULDBLOCK)), Relaxed);
        Ok(Self { _root: root.ok(), _file: file, _in_process: in_process })
    }
}

/// It polls, because a blocking `flock` would not notice the deadline.
fn lock(file: OwnedFd, most: Duration, context: &CallContext) -> Result<Result<Locked, Errno>> {
    let (mut waited, mut pause) = (Duration::ZERO, FIRST_PAUSE);
    loop {
        match flock(&file, FlockOperation::NonBlockingLockExclusive) {
            Err(Errno::WOULDBLOCK) if waited < most => context.check()?,
            locked => return Ok(locked.map(|()| Locked(file))),
        }
        std::thread::sleep(pause);
        waited += pause;
        pause = LONGEST_PAUSE.min(2 * pause);
    }
}

impl Drop for Locked {
    fn drop(&mut self) {
        // Closing is not enough: a child that was forked meanwhile shares the lock.
        let _ = flock(&self.0, FlockOperation::Unlock);
    }
}
