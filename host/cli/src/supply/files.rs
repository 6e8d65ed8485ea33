//! Reads and replaces the operator's own files: the policy and its lock file.

use std::fs::{self, File, Permissions};
use std::io::{self, ErrorKind, Read, Write};
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};

use crate::Failure;

/// As large as a lock file may be.
const MAX_FILE: u64 = toolmoat_component::verify::MAX_LOCK;

pub fn read(path: &Path) -> io::Result<Vec<u8>> {
    let metadata = fs::metadata(path)?;
    if !metadata.is_file() || metadata.len() > MAX_FILE {
        return Err(io::Error::other(format!("it is not a regular file of at most {MAX_FILE} bytes")));
    }
    let mut bytes = Vec::new();
    File::open(path)?.take(MAX_FILE).read_to_end(&mut bytes)?;
    Ok(bytes)
}

/// A file as it was before the operator was asked anything.
pub struct Snapshot {
    pub path: PathBuf,
    /// `None` if there was no such file.
    pub bytes: Option<Vec<u8>>,
}

impl Snapshot {
    pub fn take(path: &Path) -> Result<Self, Failure> {
        match read(path) {
            Ok(bytes) => Ok(Self { path: path.to_owned(), bytes: Some(bytes) }),
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(Self { path: path.to_owned(), bytes: None }),
            Err(error) => Err(Failure::usage(format!("cannot read {path:?}: {error}"))),
        }
    }

    /// Writes the new contents beside the file, or beside its target if it is a link. Nothing is replaced yet.
    fn stage(&self, contents: &[u8]) -> io::Result<(tempfile::NamedTempFile, PathBuf)> {
        if Self::take(&self.path).ok().is_none_or(|now| now.bytes != self.bytes) {
            return Err(io::Error::other("it changed in the meantime; run the command again"));
        }
        let real = fs::canonicalize(&self.path).or_else(|_| std::path::absolute(&self.path))?;
        let mut builder = tempfile::Builder::new();
        let mut staged =
            builder.permissions(Permissions::from_mode(0o666)).tempfile_in(real.parent().unwrap_or(&real))?;
        if let Ok(metadata) = fs::metadata(&real) {
            staged.as_file().set_permissions(metadata.permissions())?;
        }
        staged.write_all(contents)?;
        staged.as_file().sync_all()?;
        Ok((staged, real))
    }
}

/// Replaces each file, in order. If one cannot be written, or was changed since its snapshot, none is replaced.
pub fn replace(files: &[(&Snapshot, &[u8])]) -> Result<(), Failure> {
    let failed = |path: &Path, error| Failure::failed(format!("cannot write {path:?}: {error}"));
    // Of two commands that finish at once, the second then finds that its snapshot is out of date.
    let directory = files.first().and_then(|(file, _)| File::open(file.path.parent()?).ok());
    let _lock = directory.filter(|directory| directory.lock().is_ok());
    let stage = |(file, contents): &(&Snapshot, &[u8])| file.stage(contents).map_err(|error| failed(&file.path, error));
    for (staged, real) in files.iter().map(stage).collect::<Result<Vec<_>, _>>()? {
        staged.persist(&real).map_err(|error| failed(&real, error.error))?;
    }
    Ok(())
}
