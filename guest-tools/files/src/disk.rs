//! [`Disk`]: the workspace through `wasi:filesystem`, without libc, which would rewrite paths before the host saw them.

use toolmoat_sdk::{Error, ErrorKind, Result};
use wasip2::filesystem::preopens;
pub use wasip2::filesystem::types::{Descriptor, DescriptorStat, DescriptorType, DirectoryEntry, ErrorCode};
use wasip2::filesystem::types::{DescriptorFlags, OpenFlags, PathFlags};

/// The handle on the workspace root.
pub struct Disk(pub Descriptor);

impl Disk {
    pub fn open() -> Result<Self> {
        let root = preopens::get_directories().into_iter().next();
        root.map(|(root, _)| Self(root)).ok_or_else(|| Error::failed("the policy grants this tool no path"))
    }

    /// Describes the entry itself, even if it is a link.
    pub fn stat(&self, path: &str) -> Result<DescriptorStat, ErrorCode> {
        self.0.stat_at(PathFlags::empty(), path)
    }

    pub fn file(&self, path: &str) -> Result<Descriptor, ErrorCode> {
        self.0.open_at(PathFlags::empty(), path, OpenFlags::empty(), DescriptorFlags::READ)
    }

    /// At most `length` bytes from `offset` on.
    pub fn bytes(&self, path: &str, offset: u64, length: u64) -> Result<Vec<u8>> {
        let read = self.file(path).and_then(|file| file.read(length, offset));
        read.map(|(bytes, _)| bytes).map_err(|code| failure("read", path, code))
    }

    /// The entries of a directory, in the order of the bytes of their names.
    pub fn list(&self, path: &str) -> Result<Vec<DirectoryEntry>, ErrorCode> {
        let directory = self.0.open_at(PathFlags::empty(), path, OpenFlags::DIRECTORY, DescriptorFlags::READ)?;
        let stream = directory.read_directory()?;
        let mut entries = Vec::new();
        while let Some(entry) = stream.read_directory_entry()? {
            entries.push(entry);
        }
        entries.sort_unstable_by(|a, b| a.name.cmp(&b.name));
        Ok(entries)
    }
}

/// The error for a failure to `verb` the entry at `path`.
pub fn failure(verb: &str, path: &str, code: ErrorCode) -> Error {
    let (kind, cause) = match code {
        ErrorCode::NoEntry => (ErrorKind::NotFound, "it does not exist"),
        ErrorCode::Exist => (ErrorKind::Conflict, "something else has that name"),
        ErrorCode::NotEmpty => (ErrorKind::Conflict, "the directory is not empty; delete what is in it first"),
        ErrorCode::IsDirectory => (ErrorKind::InvalidArguments, "it is a directory"),
        ErrorCode::NotDirectory => (ErrorKind::InvalidArguments, "a part of the path is a file, not a directory"),
        ErrorCode::NameTooLong => (ErrorKind::InvalidArguments, "the name is too long"),
        ErrorCode::Invalid => (ErrorKind::InvalidArguments, "the path is not valid for that"),
        ErrorCode::Unsupported => (ErrorKind::InvalidArguments, "it is neither a regular file nor a directory"),
        ErrorCode::NotPermitted => (ErrorKind::Failed, "it is not permitted"),
        ErrorCode::Access => (ErrorKind::Failed, "the permissions of the file or its directory forbid it"),
        ErrorCode::Loop => (ErrorKind::Failed, "the path has too many links, or they form a loop"),
        ErrorCode::InsufficientSpace => (ErrorKind::Failed, "the disk is full"),
        ErrorCode::ReadOnly => (ErrorKind::Failed, "the file system is read-only"),
        ErrorCode::CrossDevice => (ErrorKind::Failed, "the two places are on different file systems"),
        ErrorCode::Quota => (ErrorKind::Failed, "a budget of this call, or the disk quota, is spent"),
        other => (ErrorKind::Failed, other.name()),
    };
    Error::new(kind, format!("cannot {verb} {path:?}: {cause}"))
}
