//! [`LocalStore`]: the default store, a file for each key in this user's state directory.

use std::fs::File;
use std::io::{self, ErrorKind};
use std::os::unix::fs::FileExt;
use std::path::PathBuf;
use std::sync::OnceLock;
use std::time::{Duration, Instant};

use parking_lot::Mutex;
use rustix::fs::{FlockOperation, flock};
use rustix::io::Errno;

use super::store::ConversationStore;
use crate::ambient::{self, PrivateDir};

/// Records of one kind, which is the first word of a key. Nothing is ever dropped to make room.
const MAX_RECORDS: u64 = 200_000;
const MAX_RECORD: u64 = 4 << 20;
/// How long a swap waits for another process's.
const MAX_WAIT: Duration = Duration::from_secs(10);

/// Keeps each record in a file that only this user can read. Processes take turns through `flock`.
pub struct LocalStore {
    path: Option<PathBuf>,
    /// Opened on first use, so that a policy which needs no store needs no state directory.
    kinds: [(&'static str, OnceLock<PrivateDir>); 4],
    /// Spares the threads of one process from polling the file lock.
    turn: Mutex<()>,
    pub(super) max_records: u64,
}

impl LocalStore {
    /// The store in the directory `path`, or else in the state directory.
    pub fn new(path: Option<PathBuf>) -> Self {
        let kinds = ["conversation", "approval", "token", "state"].map(|kind| (kind, OnceLock::new()));
        Self { path: path.or_else(ambient::state_dir), kinds, turn: Mutex::new(()), max_records: MAX_RECORDS }
    }

    /// The directory of the records whose keys start like `key`.
    fn dir(&self, key: &str) -> io::Result<&PrivateDir> {
        let plain = key.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'0'..=b'9' | b'-'));
        let kind = self.kinds.iter().find(|(kind, _)| plain && key.starts_with(kind));
        let (kind, opened) = kind.ok_or_else(|| io::Error::other(format!("{key:?} is not the key of a record")))?;
        if let Some(dir) = opened.get() {
            return Ok(dir);
        }
        let nowhere = || io::Error::other("there is no home directory; set XDG_STATE_HOME");
        let path = self.path.as_ref().ok_or_else(nowhere)?.join(format!("{kind}s"));
        let dir = PrivateDir::open(&path).map_err(|error| {
            io::Error::other(format!("cannot use {path:?}: {error}; set XDG_STATE_HOME to a directory of your own"))
        })?;
        Ok(opened.get_or_init(|| dir))
    }

    /// Counts one more record. The lock file holds an upper bound, and the directory is listed only when that is reached.
    fn make_room(&self, dir: &PrivateDir, lock: &File) -> io::Result<()> {
        let mut bytes = [0; 8];
        let mut count = lock.read_exact_at(&mut bytes, 0).map_or(u64::MAX, |()| u64::from_le_bytes(bytes));
        if count >= self.max_records {
            count = dir.names()?.iter().filter(|name| !name.starts_with('.')).count() as u64;
        }
        if count >= self.max_records {
            let message = format!("it holds {count} records; end old ones with `toolmoat conversation end`");
            return Err(io::Error::new(ErrorKind::StorageFull, message));
        }
        lock.write_all_at(&(count + 1).to_le_bytes(), 0)
    }
}

impl ConversationStore for LocalStore {
    fn get(&self, key: &str) -> io::Result<Option<String>> {
        match self.dir(key)?.file(key) {
            Ok(file) => String::from_utf8(ambient::read_all(&file, MAX_RECORD)?).map(Some).map_err(io::Error::other),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    fn compare_and_swap(&self, key: &str, old: Option<&str>, new: Option<&str>) -> io::Result<bool> {
        if new.is_some_and(|text| text.len() as u64 > MAX_RECORD) {
            return Err(ErrorKind::FileTooLarge.into());
        }
        let (dir, _turn) = (self.dir(key)?, self.turn.lock());
        let lock = FileLock::acquire(dir.open_or_create(".lock")?)?;
        if self.get(key)?.as_deref() != old {
            return Ok(false);
        }
        if old.is_none() && new.is_some() {
            self.make_room(dir, &lock.0)?;
        }
        match new {
            Some(text) => dir.replace(key, text.as_bytes())?,
            None if old.is_some() => dir.remove(key)?,
            None => {}
        }
        Ok(true)
    }

    fn keys(&self, prefix: &str) -> io::Result<Vec<String>> {
        Ok(self.dir(prefix)?.names()?.into_iter().filter(|name| name.starts_with(prefix)).collect())
    }
}

struct FileLock(File);

impl FileLock {
    /// It polls, because a blocking `flock` could wait for ever on a process that was stopped.
    fn acquire(file: File) -> io::Result<Self> {
        let started = Instant::now();
        loop {
            match flock(&file, FlockOperation::NonBlockingLockExclusive) {
                Err(Errno::WOULDBLOCK | Errno::INTR) if started.elapsed() < MAX_WAIT => {
                    std::thread::sleep(Duration::from_micros(200));
                }
                locked => return Ok(locked.map(|()| Self(file))?),
            }
        }
    }
}

impl Drop for FileLock {
    fn drop(&mut self) {
        // Closing is not enough: a child that was forked meanwhile shares the lock.
        _ = flock(&self.0, FlockOperation::Unlock);
    }
}
