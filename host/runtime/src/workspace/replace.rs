//! Reads a whole file with its version, and replaces one all at once or not at all.

use std::fs::File;
use std::io::Write;

use rustix::fs::{AtFlags, FileType, OFlags, Stat};
use rustix::io::Errno;
use sha2::{Digest, Sha256};
use toolmoat_policy::workspace::Access;

use super::beneath::{self, WARY, size_of_file, type_of};
use super::draft::Draft;
use super::fault::{Fault, Result};
use super::file::{MAX_READ, read_range};
use super::markers::{self, LOSES_SECRET};
use super::path::Name;
use super::resolve::{Found, Last};
use super::view::{Kind, View};

const CHANGED: &str = "the file has changed since it was read; read it again";

/// What must be at a path for it to be replaced.
pub(super) enum Expected {
    Anything,
    Absent,
    Version(String),
}

pub(super) fn version(contents: &[u8]) -> String {
    hex::encode(Sha256::digest(contents))
}

impl View {
    pub(super) fn read_whole(&self, name: Name<'_>) -> Result<Vec<u8>> {
        let (file, stat) = self.sight().open(name, Last::Follow, false)?.into_file()?;
        self.contents(&file, &stat)
    }

    fn contents(&self, file: &File, stat: &Stat) -> Result<Vec<u8>> {
        let (size, most) = (size_of_file(stat), self.scope.limits().memory / 4);
        if size > most {
            let text =
                format!("the file has {size} bytes, and at most {most} are read at once (a quarter of limit `memory`)");
            return Err(self.limit(text));
        }
        Ok(read_range(file, 0, size)?)
    }

    pub(super) fn replace(&self, name: Name<'_>, contents: &[u8], expected: &Expected) -> Result<()> {
        let _turn = self.take_turn()?;
        let found = self.sight().resolve(name, Last::Follow, Access::Write)?;
        let permit = self.permit(name, &found.path, found.file_type().map_or(Kind::File, Kind::from))?;
        match (found.file_type(), expected) {
            (Some(FileType::Directory), _) => return Err(Errno::ISDIR.into()),
            (None, _) if found.wants_dir => return Err(Errno::ISDIR.into()),
            (None, Expected::Version(_)) => return Err(Fault::Changed(CHANGED)),
            (None, _) => {}
            (Some(FileType::RegularFile), Expected::Absent) => return Err(Fault::Changed("the file exists already")),
            (Some(FileType::RegularFile), _) => self.check_old(name, &found, contents, expected)?,
            (Some(_), _) => return Err(Fault::Special),
        }
        self.charge_bytes(contents.len() as u64)?;

        let path = self.announce(permit)?;
        let entry = self.shared.entry(path)?;
        let mut draft = Draft::create(&entry, found.stat.as_ref())?;
        for piece in contents.chunks(MAX_READ) {
            self.scope.check()?;
            draft.file.write_all(piece)?;
        }
        if found.stat.is_some() {
            // Otherwise a power cut could leave neither the old contents nor the new.
            rustix::fs::fsync(&draft.file)?;
        }
        // An editor takes no turns, and may have saved meanwhile.
        if !matches!(expected, Expected::Anything)
            && entry.stat()?.as_ref().map(stamp) != found.stat.as_ref().map(stamp)
        {
            return Err(Fault::Changed(CHANGED));
        }
        draft.publish()
    }

    fn check_old(&self, name: Name<'_>, found: &Found, contents: &[u8], expected: &Expected) -> Result<()> {
        // A rename would go through even for a file that its owner has made read-only.
        let entry = self.shared.entry(&found.path)?;
        rustix::fs::accessat(entry.dir(), entry.name, rustix::fs::Access::WRITE_OK, AtFlags::empty())?;

        let has_marker = markers::has_marker(contents);
        if !has_marker && matches!(expected, Expected::Anything) {
            return Ok(());
        }
        let file = File::from(beneath::open(entry.dir(), entry.name, OFlags::RDONLY | WARY)?);
        let stat = rustix::fs::fstat(&file)?;
        if type_of(&stat) != FileType::RegularFile {
            return Err(Fault::Special);
        }
        let old = self.contents(&file, &stat)?;
        if matches!(expected, Expected::Version(wanted) if *wanted != version(&old)) {
            return Err(Fault::Changed(CHANGED));
        }
        if has_marker && markers::loses_secret(self.scope.redactor(), &old, contents) {
            return Err(self.sight().refuse(name, LOSES_SECRET));
        }
        Ok(())
    }
}

/// Differs once a file has been written or replaced.
fn stamp(stat: &Stat) -> impl PartialEq + use<> {
    (stat.st_ino, stat.st_size, stat.st_mtime, stat.st_mtime_nsec)
}
