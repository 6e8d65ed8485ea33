//! Lists a directory, leaving out whatever the view would refuse to open.

use std::sync::Arc;

use rustix::fs::{Dir, FileType};
use toolmoat_policy::workspace::Access;

use super::beneath::{type_of_entry, widen};
use super::budget::HandleSlot;
use super::error::{FsError, Result};
use super::path::{self, Name};
use super::resolve::{Last, ResolveError};
use super::resolver::{Kind, Resolver};
use super::view::View;
use crate::gate::Extent;

/// Entries that are passed over between two looks at the deadline.
const CHECK_EVERY: u32 = 256;

/// A directory being read, in the order of the file system and in bounded memory.
pub struct Listing {
    view: Arc<View>,
    _slot: HandleSlot,
    dir: Dir,
    path: String,
    /// The device that the directory is on.
    pub device: u64,
}

/// One entry of a directory.
pub struct Listed {
    /// Its real path from the root.
    pub path: String,
    /// Its own name.
    pub name: String,
    /// What it is.
    pub file_type: FileType,
    /// Its number on the device.
    pub inode: u64,
}

impl Listing {
    /// Starts on the directory at `path`, which the view has opened before.
    pub fn open(view: &Arc<View>, path: &str) -> Result<Self> {
        let _slot = view.handle_slot()?;
        view.resolver().pass_read(path, Extent::Listing)?;
        let dir = Dir::new(view.workspace.open_dir(path)?)?;
        Ok(Self { view: view.clone(), _slot, device: widen(dir.stat()?.st_dev), dir, path: path.to_owned() })
    }

    /// The next visible entry. It costs no system call of its own, except for a link.
    pub fn next_entry(&mut self) -> Result<Option<Listed>> {
        let resolver = self.view.resolver();
        let mut passed = 0;
        while let Some(entry) = self.dir.read().transpose()? {
            passed = (passed + 1) % CHECK_EVERY;
            if passed == 0 {
                resolver.context().check()?;
            }
            // WASI has no way to name an entry that is not UTF-8.
            let Ok(name) = entry.file_name().to_str() else { continue };
            if matches!(name, "." | "..") {
                continue;
            }
            let Some(file_type) = type_of_entry(&self.dir, &entry)? else { continue };
            let path = path::join(&self.path, name);
            if resolver.is_visible(&path, file_type.into())
                && (file_type != FileType::Symlink || resolver.stays_in_view(&path)?)
            {
                resolver.pass_read(&path, Kind::from(file_type).metadata())?;
                return Ok(Some(Listed { path, name: name.to_owned(), file_type, inode: entry.ino() }));
            }
        }
        Ok(None)
    }
}

impl Resolver<'_> {
    /// Whether a link leads nowhere outside the view. One that dangles or loops inside the view gives nothing away, and stays.
    fn stays_in_view(self, link: &str) -> Result<bool> {
        match self.try_resolve(Name::typed(link), Last::Follow, Access::Read) {
            Err(ResolveError::Denied(_) | ResolveError::DeniedPastLink(_)) => Ok(false),
            Err(ResolveError::Failed(error @ FsError::Aborted(_))) => Err(error),
            _ => Ok(true),
        }
    }
}
