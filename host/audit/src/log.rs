//! The handle that threads append through. Records that wait together go out in one write.

use std::mem;
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};

use crate::chain::Unlinked;
use crate::error::Error;
use crate::record::Record;
use crate::writer::Writer;

/// How long a thread spins for the writer before it sleeps. An append takes less time than waking a thread does.
const SPIN: Duration = Duration::from_micros(30);

/// An audit log that is open for appending. Any number of threads and processes may share its file.
pub struct Log {
    path: PathBuf,
    waiting: Mutex<Vec<Arc<Waiting>>>,
    /// The writer checks its state against the file on every append, so a panic leaves nothing that it would trust.
    writer: Mutex<Writer>,
}

struct Waiting {
    record: Unlinked,
    outcome: OnceLock<Result<(), Error>>,
}

impl Log {
    /// Opens the log at `path`, creating it for this user alone. Once it has `rotate` bytes, it moves to
    /// [`archive_dir`](crate::archive_dir) and the chain goes on in a new file.
    pub fn open(path: &Path, rotate: Option<u64>) -> Result<Self, Error> {
        let writer = Writer::open(path, rotate).map_err(|cause| Error::write(path, cause))?;
        Ok(Self { path: writer.path().to_owned(), waiting: Mutex::default(), writer: Mutex::new(writer) })
    }

    /// The file of the log, after links.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// Returns once the kernel holds the record, so it outlives this process. It does not wait for the disk.
    pub fn append(&self, record: &Record<'_>) -> Result<(), Error> {
        let mine = Arc::new(Waiting { record: Unlinked::new(record.encode()), outcome: OnceLock::new() });
        self.waiting.lock().push(Arc::clone(&mine));
        let mut writer = self.writer();
        if let Some(outcome) = mine.outcome.get() {
            return outcome.clone();
        }
        let mut batch = mem::take(&mut *self.waiting.lock());
        if !batch.iter().any(|waiting| Arc::ptr_eq(waiting, &mine)) {
            // The thread that took this record panicked before it could write it.
            batch.push(mine);
        }
        let written = writer.append(batch.iter().map(|waiting| &waiting.record));
        let outcome = written.map_err(|cause| Error::write(&self.path, cause));
        for waiting in batch {
            waiting.outcome.get_or_init(|| outcome.clone());
        }
        outcome
    }

    fn writer(&self) -> MutexGuard<'_, Writer> {
        let mut since = None;
        loop {
            match self.writer.try_lock() {
                Some(writer) => return writer,
                None if since.get_or_insert_with(Instant::now).elapsed() < SPIN => std::hint::spin_loop(),
                None => return self.writer.lock(),
            }
        }
    }
}

impl std::fmt::Debug for Log {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Log").field("path", &self.path).finish_non_exhaustive()
    }
}
