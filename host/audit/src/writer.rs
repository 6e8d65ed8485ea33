//! Appends to the file of the log, keeping the chain whole between processes, across rotation and after a kill.
//!
//! Every append takes the file's lock and looks at what its path names now. If that is the same file, at the size at
//! which this writer left it, the remembered hash still holds. Otherwise the hash is read from the last line.

use std::fs::{File, TryLockError};
use std::io::{self, ErrorKind, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{process, thread};

use serde::de::IgnoredAny;

use crate::ambient::{self, FileId};
use crate::chain::{Hash, Unlinked, content};
use crate::format::MAX_LINE;
use crate::record;
use crate::reverse_lines::ReverseLines;

/// How long a writer waits for the lock or for a full pipe, before the call fails.
const MAX_WAIT: Duration = Duration::from_secs(5);
/// How often one append follows the path to a new file.
const MAX_REOPENS: usize = 10_000;

pub(crate) struct Writer {
    path: PathBuf,
    rotate: Option<u64>,
    file: File,
    /// `None` for a device or a pipe, which cannot be read back, locked or rotated.
    file_id: Option<FileId>,
    /// A forked child shares the lock of its parent until it opens the file for itself.
    process: u32,
    /// The size at which this writer left the file, and the hash of the last line then.
    end: Option<(u64, Hash)>,
}

impl Writer {
    pub fn open(path: &Path, rotate: Option<u64>) -> io::Result<Self> {
        let file = ambient::open_to_append(path)?;
        let metadata = file.metadata()?;
        let file_id = metadata.is_file().then(|| FileId::of(&metadata));
        Ok(Self { path: ambient::real_path(path), rotate, file, file_id, process: process::id(), end: None })
    }

    pub fn path(&self) -> &Path {
        &self.path
    }

    pub fn append<'a>(&mut self, records: impl Iterator<Item = &'a Unlinked>) -> io::Result<()> {
        if self.file_id.is_none() {
            return self.write(self.end.unwrap_or((0, Hash::ZERO)), records);
        }
        let written = self.lock_with_room().and_then(|end| self.write(end, records));
        written.and(self.file.unlock())
    }

    /// Locks the file that the path names, rotating it if it is full. Returns its size and the hash to go on from.
    fn lock_with_room(&mut self) -> io::Result<(u64, Hash)> {
        for _ in 0..MAX_REOPENS {
            if self.process == process::id() {
                self.lock()?;
                let current = ambient::look_up(&self.path)?.filter(|now| Some(FileId::of(now)) == self.file_id);
                if let Some(metadata) = current {
                    let (size, head) = self.find_end(metadata.len())?;
                    if size == 0 || self.rotate.is_none_or(|limit| size < limit) {
                        return Ok((size, head));
                    }
                    ambient::archive(&self.path)?;
                }
                self.file.unlock()?;
            }
            let reopened = Self::open(&self.path, self.rotate)?;
            reopened.file_id.ok_or_else(|| io::Error::other("it is no longer a regular file"))?;
            *self = reopened;
        }
        Err(io::Error::other("another process keeps replacing it"))
    }

    fn lock(&self) -> io::Result<()> {
        retry_while_blocked("another process has held its lock", || match self.file.try_lock() {
            Ok(()) => Ok(()),
            Err(TryLockError::WouldBlock) => Err(ErrorKind::WouldBlock.into()),
            Err(TryLockError::Error(error)) => Err(error),
        })
    }

    fn find_end(&mut self, size: u64) -> io::Result<(u64, Hash)> {
        let left = self.end;
        if let Some(end) = left.filter(|&(left_at, _)| left_at == size) {
            return Ok(end);
        }
        let found = self.read_end(size)?;
        match left {
            // Records were cut from under this writer. Going on from the last of them lets `verify` show the gap.
            Some((left_at, head)) if (1..left_at).contains(&size) => Ok((found.0, head)),
            _ => Ok(found),
        }
    }

    /// Reads the hash of the last line, after mending that line if it has no end.
    fn read_end(&mut self, size: u64) -> io::Result<(u64, Hash)> {
        let fragment =
            ReverseLines::new(&self.file, size).previous()?.map(|(_, line)| line.to_vec()).unwrap_or_default();
        if fragment.is_empty() {
            return Ok((size, self.head_at(size)?));
        }
        let whole = size - fragment.len() as u64;
        if is_torn(&fragment) && self.file.set_len(whole).is_ok() {
            let note = Unlinked::new(record::recovered(ambient::now(), &fragment));
            self.write((whole, self.head_at(whole)?), [&note].into_iter())?;
            return Ok(self.end.expect("a write leaves its end"));
        }
        self.file.write_all(b"\n")?;
        Ok((size + 1, self.head_at(size)?))
    }

    /// The hash of the last line in the first `size` bytes. An empty file goes on from the newest rotated one.
    fn head_at(&self, size: u64) -> io::Result<Hash> {
        if let Some(head) = last_hash(&self.file, size)? {
            return Ok(head);
        }
        let Some((_, newest)) = ambient::archives(&self.path)?.pop() else { return Ok(Hash::ZERO) };
        let file = ambient::open_to_read(&newest)?;
        Ok(last_hash(&file, file.metadata()?.len())?.unwrap_or(Hash::ZERO))
    }

    fn write<'a>(
        &mut self,
        (size, mut head): (u64, Hash),
        records: impl Iterator<Item = &'a Unlinked>,
    ) -> io::Result<()> {
        let mut lines = Vec::with_capacity(1024);
        for record in records {
            head = record.link(head, &mut lines);
        }
        let mut rest = &lines[..];
        while !rest.is_empty() {
            let written = retry_while_blocked("its reader has taken nothing", || (&self.file).write(rest));
            match written.and_then(|count| if count == 0 { Err(ErrorKind::WriteZero.into()) } else { Ok(count) }) {
                Ok(count) => rest = &rest[count..],
                Err(error) => {
                    // If this fails too, the next append finds the fragment.
                    let _ = self.file.set_len(size);
                    return Err(error);
                }
            }
        }
        self.end = Some((size + lines.len() as u64, head));
        Ok(())
    }
}

/// Whether a last line without a newline is the start of a record, or the zeros that a power cut leaves.
pub(crate) fn is_torn(fragment: &[u8]) -> bool {
    fragment.len() < MAX_LINE
        && matches!(fragment, [b'{' | 0, ..])
        && serde_json::from_slice::<IgnoredAny>(fragment).is_err()
}

/// Empty lines are no part of the chain.
fn last_hash(file: &File, size: u64) -> io::Result<Option<Hash>> {
    let mut lines = ReverseLines::new(file, size);
    while let Some((_, line)) = lines.previous()? {
        if !content(line).is_empty() {
            return Ok(Some(Hash::of(line)));
        }
    }
    Ok(None)
}

/// Tries again while `attempt` would block. Blocking for good would let one stopped process hang every other.
fn retry_while_blocked<T>(obstacle: &str, mut attempt: impl FnMut() -> io::Result<T>) -> io::Result<T> {
    let (mut waited, mut pause) = (Duration::ZERO, Duration::from_micros(10));
    while waited < MAX_WAIT {
        match attempt() {
            Err(error) if matches!(error.kind(), ErrorKind::WouldBlock | ErrorKind::Interrupted) => {
                thread::sleep(pause)
            }
            done => return done,
        }
        waited += pause;
        pause = (pause * 2).min(Duration::from_millis(1));
    }
    Err(io::Error::new(ErrorKind::TimedOut, format!("{obstacle} for {} seconds", MAX_WAIT.as_secs())))
}
