//! What a guest's `descriptor` stands for.

use std::sync::Arc;

use rustix::fs::Stat;
use rustix::io::Errno;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{DescriptorFlags, OpenFlags};

use crate::workspace::budget::Slot;
use crate::workspace::fault::Result;
use crate::workspace::file::OpenFile;
use crate::workspace::open::Intent;
use crate::workspace::path::Name;
use crate::workspace::resolve::Last;
use crate::workspace::view::View;

pub(super) enum Descriptor {
    /// Only a real path, and no handle of the kernel's. Such a handle would follow the directory when it is moved, to
    /// a place where other rules hold than those that its path says.
    Dir {
        path: Arc<str>,
        _slot: Option<Slot>,
    },
    File {
        file: Arc<OpenFile>,
        flags: DescriptorFlags,
    },
}

impl Descriptor {
    /// The root as it is handed to a guest, which costs none of the call's handles.
    pub(super) fn root() -> Self {
        Self::Dir { path: Arc::default(), _slot: None }
    }

    pub(super) fn open(
        view: &Arc<View>,
        name: Name<'_>,
        last: Last,
        how: OpenFlags,
        flags: DescriptorFlags,
    ) -> Result<Self> {
        let only_dir = how.contains(OpenFlags::DIRECTORY);
        let intent = Intent {
            create: how.contains(OpenFlags::CREATE),
            exclusive: how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE),
            truncate: how.contains(OpenFlags::TRUNCATE),
        };
        if only_dir && (intent.create || intent.truncate) {
            return Err(Errno::INVAL.into());
        }
        // Libraries ask to write to a directory when they mean to change its entries, each of which is judged then.
        if !only_dir && (intent.create || intent.truncate || flags.contains(DescriptorFlags::WRITE)) {
            return Ok(Self::File { file: Arc::new(view.open_to_write(name, last, intent)?), flags });
        }
        let slot = view.slot()?;
        let opened = view.sight().open(name, last, only_dir)?;
        Ok(match opened.stat {
            None => Self::Dir { path: opened.path.into(), _slot: Some(slot) },
            Some(stat) => {
                let file = Arc::new(OpenFile::new(slot, opened.fd.into(), opened.path, &stat));
                Self::File { file, flags: flags | DescriptorFlags::READ }
            }
        })
    }

    pub(super) fn dir(&self) -> Result<&Arc<str>> {
        match self {
            Self::Dir { path, .. } => Ok(path),
            Self::File { .. } => Err(Errno::NOTDIR.into()),
        }
    }

    /// The file, if it was opened with the `needed` flags.
    pub(super) fn file(&self, needed: DescriptorFlags) -> Result<&Arc<OpenFile>> {
        match self {
            Self::File { file, flags } if flags.contains(needed) => Ok(file),
            Self::File { .. } => Err(Errno::BADF.into()),
            Self::Dir { .. } => Err(Errno::ISDIR.into()),
        }
    }

    pub(super) fn stat(&self, view: &View) -> Result<Stat> {
        match self {
            Self::File { file, .. } => file.stat(),
            Self::Dir { path, .. } => Ok(rustix::fs::fstat(view.shared.open_dir(path)?)?),
        }
    }

    pub(super) fn sync(&self, view: &View) -> Result<()> {
        match self {
            Self::File { file, .. } => Ok(rustix::fs::fsync(&file.file)?),
            Self::Dir { path, .. } => Ok(rustix::fs::fsync(view.shared.open_dir(path)?)?),
        }
    }
}
