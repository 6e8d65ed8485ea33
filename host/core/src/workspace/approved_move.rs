//! Moves a file to a path where a person approves each change. The file gets exactly the contents that
//! the person saw.

use std::io::Write;

use rustix::fs::{AtFlags, FileType};
use rustix::io::Errno;
use toolmoat_policy::workspace::Permit;

use super::asking::Approved;
use super::draft::Draft;
use super::error::Result;
use super::resolve::Found;
use super::view::View;
use crate::gate::{Change, Extent};

impl View {
    /// This writes a copy and removes the source, because whoever has the source open could go on writing to it.
    pub(super) fn move_as_approved(
        &self,
        approved: &mut Approved,
        (source, leave): (&Found, Permit<'_>),
        (place, arrive): (&Found, Permit<'_>),
    ) -> Result<()> {
        if source.path == place.path {
            return Ok(());
        } else if place.file_type() == Some(FileType::Directory) {
            return Err(Errno::ISDIR.into());
        }
        // Under its new name the file may have no label.
        self.resolver().pass_read(&source.path, Extent::FileMetadata)?;
        let new = self.read_for_host(&source.path)?;
        let old = place.stat.map(|_| self.read_for_host(&place.path)).transpose()?;
        let change = Change::Write { old: old.as_deref(), new: &new, moved_from: Some(&source.path) };
        let cleared = self.clearance(approved, &place.path, change)?;
        self.budget.charge_write(new.len() as u64)?;
        let from = self.workspace.entry(self.audit_cleared(leave, cleared.as_ref())?)?;
        let to = self.workspace.entry(self.audit_cleared(arrive, cleared.as_ref())?)?;
        let mut draft = Draft::create(&to, source.stat.as_ref())?;
        draft.file.write_all(&new)?;
        rustix::fs::fsync(&draft.file)?;
        draft.publish()?;
        Ok(rustix::fs::unlinkat(from.dir(), from.name, AtFlags::empty())?)
    }
}
