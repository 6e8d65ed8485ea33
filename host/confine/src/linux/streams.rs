//! Descriptors that the host makes for a command: its pipes, and files that exist only in memory.

use std::ffi::CStr;
use std::fs::File;
use std::io::{self, Seek, Write};
use std::os::fd::OwnedFd;

use rustix::fs::{MemfdFlags, OFlags, SealFlags};
use rustix::pipe::PipeFlags;

use crate::error::{During, Error};

/// A file in memory that holds `bytes` and cannot be changed.
pub fn sealed_file(name: &CStr, bytes: &[u8]) -> io::Result<OwnedFd> {
    let mut file = File::from(rustix::fs::memfd_create(name, MemfdFlags::CLOEXEC | MemfdFlags::ALLOW_SEALING)?);
    file.write_all(bytes)?;
    file.rewind()?;
    rustix::fs::fcntl_add_seals(&file, SealFlags::WRITE | SealFlags::GROW | SealFlags::SHRINK | SealFlags::SEAL)?;
    Ok(file.into())
}

/// A command's standard input, unless it is empty. Unlike a pipe, a file needs no feeding and cannot deadlock.
pub fn input(bytes: &[u8]) -> io::Result<Option<OwnedFd>> {
    (!bytes.is_empty()).then(|| sealed_file(c"stdin", bytes)).transpose()
}

/// The end to read and the end to write.
pub fn pipe() -> Result<(OwnedFd, OwnedFd), Error> {
    rustix::pipe::pipe_with(PipeFlags::CLOEXEC).during("create a pipe")
}

/// A [`pipe`] for one of a command's outputs. Only the host's end does not block.
pub fn output_pipe() -> Result<(OwnedFd, OwnedFd), Error> {
    let (reader, writer) = pipe()?;
    rustix::fs::fcntl_setfl(&reader, OFlags::NONBLOCK).during("create a pipe")?;
    Ok((reader, writer))
}
