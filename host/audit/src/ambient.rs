//! Everything in this crate that opens a path or reads the clock. The operator chose these paths.

use std::fs::{self, DirBuilder, File, Metadata, OpenOptions};
use std::io::{self, ErrorKind};
use std::os::unix::fs::{DirBuilderExt, MetadataExt, OpenOptionsExt};
use std::path::{Path, PathBuf};
use std::time::SystemTime;

use rustix::fs::OFlags;

/// The directory that holds the rotated files of the log at `path`, after links. Hide it from tools along with the log.
pub fn archive_dir(path: &Path) -> PathBuf {
    let mut name = real_path(path).into_os_string();
    name.push(".d");
    name.into()
}

/// Tells one file from another, whatever their names.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) struct FileId(u64, u64);

impl FileId {
    pub fn of(metadata: &Metadata) -> Self {
        Self(metadata.dev(), metadata.ino())
    }
}

pub(crate) fn now() -> SystemTime {
    SystemTime::now()
}

/// Opens the log to append, and creates it and its directories for this user alone. A pipe never blocks.
pub(crate) fn open_to_append(path: &Path) -> io::Result<File> {
    let is_stream = fs::metadata(path).is_ok_and(|metadata| !metadata.is_file());
    let flags = (OFlags::NONBLOCK | OFlags::NOCTTY).bits().cast_signed();
    let open =
        || OpenOptions::new().read(!is_stream).append(true).create(true).mode(0o600).custom_flags(flags).open(path);
    match (open(), path.parent()) {
        (Err(error), Some(parent)) if error.kind() == ErrorKind::NotFound => create_dir(parent).and_then(|()| open()),
        (opened, _) => opened,
    }
}

pub(crate) fn open_to_read(path: &Path) -> io::Result<File> {
    File::open(path)
}

/// The file that `path` leads to, so that rotation moves the log and not a link to it.
pub(crate) fn real_path(path: &Path) -> PathBuf {
    fs::canonicalize(path).unwrap_or_else(|_| path.to_owned())
}

/// What is at `path` now, if anything.
pub(crate) fn look_up(path: &Path) -> io::Result<Option<Metadata>> {
    match fs::metadata(path) {
        Err(error) if error.kind() == ErrorKind::NotFound => Ok(None),
        found => found.map(Some),
    }
}

/// The rotated files of the log at `path` with their numbers, oldest first.
pub(crate) fn archives(path: &Path) -> io::Result<Vec<(u64, PathBuf)>> {
    let entries = match fs::read_dir(archive_dir(path)) {
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(Vec::new()),
        entries => entries?,
    };
    let mut found = Vec::new();
    for entry in entries {
        let entry = entry?;
        let number = entry.file_name().to_str().and_then(|name| name.strip_suffix(".jsonl")?.parse::<u64>().ok());
        found.extend(number.map(|number| (number, entry.path())));
    }
    found.sort_unstable();
    Ok(found)
}

/// Moves the log at `path` behind its rotated files. The caller holds its lock.
pub(crate) fn archive(path: &Path) -> io::Result<()> {
    let last = archives(path)?.last().map_or(0, |&(number, _)| number);
    let number = last.checked_add(1).ok_or_else(|| io::Error::other("its rotated files have run out of numbers"))?;
    let dir = archive_dir(path);
    create_dir(&dir)?;
    fs::rename(path, dir.join(format!("{number:06}.jsonl")))
}

fn create_dir(path: &Path) -> io::Result<()> {
    DirBuilder::new().recursive(true).mode(0o700).create(path)
}
