//! Reads a whole file with its version, and replaces one all at once or not at all.

use std::fs::File;
use std::io::Write;

use rustix::fs::{AtFlags, FileType, Mode, OFlags, Stat};
use rustix::io::Errno;
use sha2::{Digest, Sha256};
use toolmoat_policy::DenialKind;
use toolmoat_policy::workspace::Access;

use super::asking::Approved;
use super::beneath::{NO_WAIT, size_of_file, type_of};
use super::draft::Draft;
use super::error::{FsError, Result};
use super::file::{MAX_READ, read_range};
use super::markers::{self, LOSES_SECRET};
use super::path::{self, Name};
use super::resolve::{Found, Last};
use super::resolver::Kind;
use super::view::View;
use crate::gate::{Change, Clearance, Extent};
use crate::outcome::LimitKind;

const CHANGED: &str = "the file has changed since it was read; read it again";

/// What must be at a path for it to be replaced.
pub enum Expected {
    /// Any file, or none.
    Anything,
    /// No file.
    Absent,
    /// A file with this [`version`].
    Version(String),
}

/// What tells these contents of a file from any others.
pub fn version(contents: &[u8]) -> String {
    hex::encode(Sha256::digest(contents))
}

impl View {
    /// All the bytes of a file.
    pub fn read_whole(&self, name: Name<'_>) -> Result<Vec<u8>> {
        let (file, stat) = self.open_file(name)?;
        self.contents(&file, &stat)
    }

    fn contents(&self, file: &File, stat: &Stat) -> Result<Vec<u8>> {
        let (size, most) = (size_of_file(stat), self.context().limits().memory / 4);
        if size > most {
            let text =
                format!("the file has {size} bytes, and at most {most} are read at once (a quarter of limit `memory`)");
            return Err(self.budget.exceeded(LimitKind::Memory, text));
        }
        Ok(read_range(file, 0, size)?)
    }

    /// Gives a file new contents, if it is as `expected`.
    pub fn replace(&self, name: Name<'_>, contents: &[u8], expected: &Expected) -> Result<()> {
        self.locked(|approved| {
            let mut cleared = None;
            let found = match self.resolver().resolve(name, Last::Follow, Access::Write) {
                Err(FsError::Os(Errno::NOENT)) if !matches!(expected, Expected::Version(_)) => {
                    cleared = Some(self.create_approved_parents(approved, name, contents)?);
                    self.resolver().resolve(name, Last::Follow, Access::Write)?
                }
                found => found?,
            };
            let permit = self.permit(name, &found.path, found.file_type().map_or(Kind::File, Kind::from))?;
            match (found.file_type(), expected) {
                (Some(FileType::Directory), _) => return Err(Errno::ISDIR.into()),
                (None, _) if found.wants_dir => return Err(Errno::ISDIR.into()),
                (None, Expected::Version(_)) => return Err(FsError::Changed(CHANGED)),
                (None, _) => {}
                (Some(FileType::RegularFile), Expected::Absent) => {
                    return Err(FsError::Changed("the file exists already"));
                }
                (Some(FileType::RegularFile), _) => self.check_old(name, &found, contents, expected)?,
                (Some(_), _) => return Err(FsError::Special),
            }
            if permit.asks() && cleared.is_none() {
                let old = found.stat.map(|_| self.read_for_host(&found.path)).transpose()?;
                cleared = self.clearance(
                    approved,
                    &found.path,
                    Change::Write { old: old.as_deref(), new: contents, moved_from: None },
                )?;
            }
            self.budget.charge_write(contents.len() as u64)?;

            let path = self.audit_cleared(permit, cleared.as_ref())?;
            let entry = self.workspace.entry(path)?;
            let mut draft = Draft::create(&entry, found.stat.as_ref())?;
            for piece in contents.chunks(MAX_READ) {
                self.context().check()?;
                draft.file.write_all(piece)?;
            }
            if found.stat.is_some() {
                // Otherwise a power cut could leave neither the old contents nor the new.
                rustix::fs::fsync(&draft.file)?;
            }
            // An editor does not take the write lock, and may have saved meanwhile.
            if !matches!(expected, Expected::Anything)
                && entry.stat()?.as_ref().map(stamp) != found.stat.as_ref().map(stamp)
            {
                return Err(FsError::Changed(CHANGED));
            }
            draft.publish()
        })
    }

    /// Where a new file needs approval, one question covers the directories that are missing above it. Anywhere else
    /// they are left to the tool, and the error is that they are absent.
    fn create_approved_parents(&self, approved: &mut Approved, name: Name<'_>, contents: &[u8]) -> Result<Clearance> {
        let resolver = self.resolver();
        let path = resolver.start(name).ok().and_then(|(dir, relative)| path::plain(dir, relative));
        let path =
            path.filter(|path| resolver.decide(path, Kind::File, Access::Write).is_ok_and(|permit| permit.asks()));
        // An entry is reached through no link, so this error means that none is on the way.
        let is_plainly_absent = |path: &String| matches!(self.workspace.entry(path), Err(Errno::NOENT));
        let path = path.filter(is_plainly_absent).filter(|_| !name.wants_dir()).ok_or(Errno::NOENT)?;
        let clearance = self
            .clearance(approved, &path, Change::Write { old: None, new: contents, moved_from: None })?
            .ok_or(Errno::NOENT)?;
        for dir in path.match_indices('/').map(|(end, _)| &path[..end]) {
            let entry = self.workspace.entry(dir)?;
            if entry.stat()?.is_none() {
                self.audit_cleared(self.permit(name, dir, Kind::Dir)?, Some(&clearance))?;
                rustix::fs::mkdirat(entry.dir(), entry.name, Mode::from_raw_mode(0o777))?;
            }
        }
        Ok(clearance)
    }

    /// The contents of a regular file, which do not reach the tool.
    pub(super) fn read_for_host(&self, path: &str) -> Result<Vec<u8>> {
        let file = File::from(self.workspace.open_entry(path, OFlags::RDONLY | NO_WAIT)?);
        let stat = rustix::fs::fstat(&file)?;
        if type_of(&stat) == FileType::RegularFile { self.contents(&file, &stat) } else { Err(FsError::Special) }
    }

    fn check_old(&self, name: Name<'_>, found: &Found, contents: &[u8], expected: &Expected) -> Result<()> {
        // A rename would go through even for a file that its owner has made read-only.
        let entry = self.workspace.entry(&found.path)?;
        rustix::fs::accessat(entry.dir(), entry.name, rustix::fs::Access::WRITE_OK, AtFlags::empty())?;

        let has_marker = markers::has_marker(contents);
        if !has_marker && matches!(expected, Expected::Anything) {
            return Ok(());
        }
        // The answer confirms or refutes the tool's guess at the old contents.
        self.resolver().pass_read(&found.path, Extent::FileMetadata)?;
        let old = self.read_for_host(&found.path)?;
        if matches!(expected, Expected::Version(wanted) if *wanted != version(&old)) {
            return Err(FsError::Changed(CHANGED));
        }
        if has_marker && markers::loses_secret(self.context().redactor(), &old, contents) {
            return Err(self.resolver().refuse(name, DenialKind::CredentialLoss, LOSES_SECRET));
        }
        Ok(())
    }
}

/// Differs once a file has been written or replaced.
fn stamp(stat: &Stat) -> impl PartialEq + use<> {
    (stat.st_ino, stat.st_size, stat.st_mtime, stat.st_mtime_nsec)
}
