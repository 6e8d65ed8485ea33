//! Lists a directory, leaving out whatever the view would refuse to open.

use std::sync::Arc;

use rustix::fs::{AtFlags, Dir, DirEntry, FileType};
use rustix::io::Errno;
use toolmoat_policy::workspace::Access;

use super::beneath::{type_of, widen};
use super::budget::Slot;
use super::fault::{Fault, Result};
use super::path::{self, Name};
use super::resolve::{Last, Miss};
use super::view::{Sight, View};

/// Entries that are passed over between two looks at the deadline.
const CHECK_EVERY: u32 = 256;

/// A directory being read, in the order of the file system and in bounded memory.
pub(super) struct Listing {
    slot: Slot,
    dir: Dir,
    path: String,
    pub(super) device: u64,
}

pub(super) struct Listed {
    pub(super) path: String,
    pub(super) name: String,
    pub(super) file_type: FileType,
    pub(super) inode: u64,
}

impl Listing {
    /// `path` has been judged as a directory's.
    pub(super) fn open(view: &Arc<View>, path: &str) -> Result<Self> {
        let slot = view.slot()?;
        let dir = Dir::new(view.shared.open_dir(path)?)?;
        Ok(Self { slot, device: widen(dir.stat()?.st_dev), dir, path: path.to_owned() })
    }

    /// Costs no system call of its own, except for a link.
    pub(super) fn next(&mut self) -> Result<Option<Listed>> {
        let sight = self.slot.view.sight();
        let mut passed = 0;
        while let Some(entry) = self.dir.read().transpose()? {
            passed = (passed + 1) % CHECK_EVERY;
            if passed == 0 {
                sight.scope.check()?;
            }
            // WASI has no way to name an entry that is not UTF-8.
            let Ok(name) = entry.file_name().to_str() else { continue };
            if matches!(name, "." | "..") {
                continue;
            }
            let Some(file_type) = type_of_entry(&self.dir, &entry)? else { continue };
            let path = path::join(&self.path, name);
            if sight.sees(&path, file_type.into()) && (file_type != FileType::Symlink || sight.stays_in_view(&path)?) {
                return Ok(Some(Listed { path, name: name.to_owned(), file_type, inode: entry.ino() }));
            }
        }
        Ok(None)
    }
}

impl Sight<'_> {
    /// A link that dangles or loops inside the view gives nothing away, and stays.
    fn stays_in_view(self, link: &str) -> Result<bool> {
        match self.look(Name::typed(link), Last::Follow, Access::Read) {
            Err(Miss::Denied(_) | Miss::DeniedPastLink(_)) => Ok(false),
            Err(Miss::Failed(fault @ Fault::Trap(_))) => Err(fault),
            _ => Ok(true),
        }
    }
}

/// Asks the file system if its listing does not say. `None` for an entry that has gone since.
pub(super) fn type_of_entry(dir: &Dir, entry: &DirEntry) -> Result<Option<FileType>> {
    #[cfg(not(any(target_os = "illumos", target_os = "solaris", target_os = "aix", target_os = "haiku")))]
    if entry.file_type() != FileType::Unknown {
        return Ok(Some(entry.file_type()));
    }
    match rustix::fs::statat(dir.fd()?, entry.file_name(), AtFlags::SYMLINK_NOFOLLOW) {
        Err(Errno::NOENT) => Ok(None),
        stat => Ok(Some(type_of(&stat?))),
    }
}
