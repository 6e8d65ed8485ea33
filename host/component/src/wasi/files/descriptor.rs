//! What a guest's `descriptor` stands for.

use std::sync::Arc;

use rustix::fs::Stat;
use rustix::io::Errno;
use toolmoat_core::scratch::Handle;
use toolmoat_core::workspace::{HandleSlot, Intent, Last, Name, OpenFile, Opened, Result, View};
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{DescriptorFlags, OpenFlags};

pub(super) enum Descriptor {
    Dir { path: Arc<str>, _slot: Option<HandleSlot> },
    File { file: Arc<OpenFile>, flags: DescriptorFlags },
    Scratch { handle: Handle, flags: DescriptorFlags },
}

/// What `how` and `flags` ask for, and whether only a directory will do.
fn intent(how: OpenFlags, flags: DescriptorFlags) -> Result<(Intent, bool)> {
    let only_dir = how.contains(OpenFlags::DIRECTORY);
    let intent = Intent {
        create: how.contains(OpenFlags::CREATE),
        exclusive: how.contains(OpenFlags::CREATE | OpenFlags::EXCLUSIVE),
        truncate: how.contains(OpenFlags::TRUNCATE),
        read: flags.contains(DescriptorFlags::READ),
    };
    if only_dir && (intent.create || intent.truncate) { Err(Errno::INVAL.into()) } else { Ok((intent, only_dir)) }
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
        let (intent, only_dir) = intent(how, flags)?;
        // Libraries ask to write to a directory when they mean to change its entries, each of which is judged then.
        if !only_dir && (intent.create || intent.truncate || flags.contains(DescriptorFlags::WRITE)) {
            return Ok(Self::File { file: Arc::new(view.open_to_write(name, last, intent)?), flags });
        }
        Ok(match view.open(name, last, only_dir)? {
            Opened::Dir(path, slot) => Self::Dir { path: path.into(), _slot: Some(slot) },
            Opened::File(file) => Self::File { file: Arc::new(file), flags: flags | DescriptorFlags::READ },
        })
    }

    pub(super) fn scratch_dir(handle: Handle) -> Self {
        Self::Scratch { handle, flags: DescriptorFlags::READ | DescriptorFlags::MUTATE_DIRECTORY }
    }

    pub(super) fn open_in_scratch(dir: &Handle, path: &str, how: OpenFlags, flags: DescriptorFlags) -> Result<Self> {
        let ((intent, only_dir), writes) = (intent(how, flags)?, flags.contains(DescriptorFlags::WRITE));
        let handle = dir.open(path, intent, only_dir, writes)?;
        let flags = if writes { flags } else { flags | DescriptorFlags::READ };
        Ok(if handle.metadata()?.is_dir { Self::scratch_dir(handle) } else { Self::Scratch { handle, flags } })
    }

    /// The handle, if this is in the scratch directory. It must have been opened with the `needed` flags.
    pub(super) fn in_scratch(&self, needed: DescriptorFlags) -> Result<Option<&Handle>> {
        match self {
            Self::Scratch { handle, flags } if flags.contains(needed) => Ok(Some(handle)),
            Self::Scratch { .. } => Err(Errno::BADF.into()),
            Self::Dir { .. } | Self::File { .. } => Ok(None),
        }
    }

    /// The path of a directory of the workspace. Nothing moves between there and the scratch directory.
    pub(super) fn dir(&self) -> Result<&Arc<str>> {
        match self {
            Self::Dir { path, .. } => Ok(path),
            Self::File { .. } => Err(Errno::NOTDIR.into()),
            Self::Scratch { .. } => Err(Errno::XDEV.into()),
        }
    }

    /// The file, if it was opened with the `needed` flags.
    pub(super) fn file(&self, needed: DescriptorFlags) -> Result<&Arc<OpenFile>> {
        match self {
            Self::File { file, flags } if flags.contains(needed) => Ok(file),
            Self::File { .. } | Self::Scratch { .. } => Err(Errno::BADF.into()),
            Self::Dir { .. } => Err(Errno::ISDIR.into()),
        }
    }

    pub(super) fn stat(&self, view: &View) -> Result<Stat> {
        match self {
            Self::File { file, .. } => file.stat(),
            Self::Dir { path, .. } => Ok(rustix::fs::fstat(view.reopen_dir(path)?)?),
            Self::Scratch { .. } => Err(Errno::BADF.into()),
        }
    }

    pub(super) fn sync(&self, view: &View) -> Result<()> {
        match self {
            Self::File { file, .. } => file.sync(),
            Self::Dir { path, .. } => Ok(rustix::fs::fsync(view.reopen_dir(path)?)?),
            Self::Scratch { .. } => Ok(()),
        }
    }
}
