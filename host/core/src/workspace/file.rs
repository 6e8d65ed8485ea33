//! A regular file that a tool holds open, read and written in place.

use std::fs::File;
use std::os::unix::fs::FileExt;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use parking_lot::Mutex;
use rustix::buffer::spare_capacity;
use rustix::fs::Stat;
use rustix::io::{Errno, retry_on_intr};
use toolmoat_policy::DenialKind;

use super::beneath::size_of_file;
use super::budget::HandleSlot;
use super::error::{FsError, Result};
use super::markers::{self, LOSES_SECRET, MAX_WATCHED};
use super::path::Name;
use super::view::View;
use crate::gate::Extent;

/// Bytes that one read returns.
pub const MAX_READ: usize = 1 << 20;
/// Bytes that a read has room for past the end that the file had when it was opened.
const SPARE: usize = 64 << 10;

/// An open regular file.
pub struct OpenFile {
    view: Arc<View>,
    _slot: HandleSlot,
    pub(super) file: File,
    /// Its real path when it was opened.
    pub(super) path: String,
    /// Its size then, so that a small file never costs a large buffer.
    first_size: u64,
    watch: Mutex<Watch>,
    is_unread: AtomicBool,
}

/// What it takes to notice that a marker is being written over a credential, and to undo that.
enum Watch {
    Untouched,
    /// The file held no credential, or is too large to look at.
    Off,
    /// What the file held before its first change.
    Original(Vec<u8>),
    /// The original is back, and this handle writes no more. Holds the denial.
    Undone(String),
}

impl OpenFile {
    pub(super) fn new(view: Arc<View>, _slot: HandleSlot, file: File, path: String, stat: &Stat) -> Self {
        Self {
            view,
            _slot,
            file,
            path,
            first_size: size_of_file(stat),
            watch: Mutex::new(Watch::Untouched),
            is_unread: AtomicBool::new(false),
        }
    }

    /// Has its first read pass the gate. A file that was opened new or empty can hold another's text by then.
    pub(super) fn not_yet_read(self) -> Self {
        Self { is_unread: AtomicBool::new(true), ..self }
    }

    /// The view that it was opened in.
    pub fn view(&self) -> &View {
        &self.view
    }

    pub(super) fn name(&self) -> Name<'_> {
        Name::at("", &self.path)
    }

    /// Its metadata now.
    pub fn stat(&self) -> Result<Stat> {
        // A file that was opened only for writing has not been read so far.
        self.view.resolver().pass_read(&self.path, Extent::FileMetadata)?;
        self.stat_for_host()
    }

    pub(super) fn stat_for_host(&self) -> Result<Stat> {
        Ok(rustix::fs::fstat(&self.file)?)
    }

    /// Has the system write the file to its disk.
    pub fn sync(&self) -> Result<()> {
        Ok(rustix::fs::fsync(&self.file)?)
    }

    /// Up to `most` bytes, and whether the file ends after them.
    pub fn read(&self, most: usize, offset: u64) -> Result<(Vec<u8>, bool)> {
        if self.is_unread.load(Relaxed) {
            self.view.resolver().pass_read(&self.path, Extent::Contents)?;
            self.is_unread.store(false, Relaxed);
        }
        let likely = usize::try_from(self.first_size.saturating_sub(offset)).unwrap_or(usize::MAX);
        let most = most.min(MAX_READ).min(likely.saturating_add(SPARE));
        let mut bytes = Vec::with_capacity(most);
        retry_on_intr(|| rustix::io::pread(&self.file, spare_capacity(&mut bytes), offset))?;
        bytes.truncate(most);
        let ended = bytes.len() < most;
        Ok((bytes, ended))
    }

    /// Writes at `offset`, or else at the end. A hole that this leaves counts as written.
    pub fn write(&self, bytes: &[u8], offset: Option<u64>) -> Result<()> {
        let size = self.size_if_writable()?;
        let start = offset.unwrap_or(size);
        let mut watch = self.watch.lock();
        self.prepare(&mut watch, size, start < size)?;
        if bytes.is_empty() {
            return Ok(());
        }
        self.view().budget.charge_write(start.saturating_sub(size).saturating_add(bytes.len() as u64))?;
        match offset {
            Some(offset) => self.file.write_all_at(bytes, offset)?,
            None => self.append(bytes)?,
        }
        match &*watch {
            Watch::Original(original)
                if self.completes_marker(start, bytes.len())? && self.has_lost_secret(original)? =>
            {
                self.file.write_all_at(original, 0)?;
                self.file.set_len(original.len() as u64)?;
                let error = self.view().resolver().refuse(self.name(), DenialKind::CredentialLoss, LOSES_SECRET);
                *watch = Watch::Undone(error.to_string());
                Err(error)
            }
            _ => Ok(()),
        }
    }

    /// Cuts or extends the file.
    pub fn set_size(&self, wanted: u64) -> Result<()> {
        let size = self.size_if_writable()?;
        self.prepare(&mut self.watch.lock(), size, wanted < size)?;
        self.view().budget.charge_write(wanted.saturating_sub(size))?;
        Ok(self.file.set_len(wanted)?)
    }

    /// The kernel finds the end, so that two writers never overwrite each other's lines.
    fn append(&self, bytes: &[u8]) -> Result<()> {
        use rustix::fs::{OFlags, fcntl_setfl};
        fcntl_setfl(&self.file, OFlags::APPEND)?;
        let written = std::io::Write::write_all(&mut &self.file, bytes);
        fcntl_setfl(&self.file, OFlags::empty())?;
        Ok(written?)
    }

    /// The file may have gained a name since it was opened.
    fn size_if_writable(&self) -> Result<u64> {
        let stat = self.stat_for_host()?;
        self.view().check_writable_in_place(self.name(), &stat)?;
        Ok(size_of_file(&stat))
    }

    /// Before the first change that `destroys` bytes, keeps the contents if they hold a credential.
    fn prepare(&self, watch: &mut Watch, size: u64, destroys: bool) -> Result<()> {
        match watch {
            Watch::Undone(denial) => return Err(FsError::Denied(denial.clone())),
            Watch::Untouched if destroys => {
                let view = self.view();
                let original = (size <= MAX_WATCHED).then(|| read_range(&self.file, 0, size).ok()).flatten();
                let original = original.filter(|original| markers::has_secret(view.context().redactor(), original));
                *watch = original.filter(|_| view.budget.keep(size)).map_or(Watch::Off, Watch::Original);
            }
            _ => {}
        }
        Ok(())
    }

    /// A marker may arrive in pieces, so this looks a little beyond both ends of what was written.
    fn completes_marker(&self, start: u64, length: usize) -> Result<bool> {
        let around = read_range(&self.file, start.saturating_sub(markers::REACH), length as u64 + 2 * markers::REACH)?;
        Ok(markers::has_marker(&around))
    }

    fn has_lost_secret(&self, original: &[u8]) -> Result<bool> {
        let now = read_range(&self.file, 0, size_of_file(&self.stat_for_host()?).min(2 * MAX_WATCHED))?;
        Ok(markers::loses_secret(self.view().context().redactor(), original, &now))
    }
}

/// `length` bytes from `start`, or fewer if the file ends. The caller bounds `length`.
pub(super) fn read_range(file: &File, start: u64, length: u64) -> Result<Vec<u8>, Errno> {
    let length = usize::try_from(length).map_err(|_| Errno::FBIG)?;
    let mut bytes = Vec::with_capacity(length);
    while bytes.len() < length {
        let offset = start + bytes.len() as u64;
        if retry_on_intr(|| rustix::io::pread(file, spare_capacity(&mut bytes), offset))? == 0 {
            break;
        }
    }
    bytes.truncate(length);
    Ok(bytes)
}
