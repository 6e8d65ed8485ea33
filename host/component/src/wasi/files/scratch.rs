//! Between the scratch directory's values and those of `wasi:filesystem`.

use std::time::{Duration, UNIX_EPOCH};

use bytes::Bytes;
use rustix::io::Errno;
use toolmoat_core::scratch::{Handle, Metadata};
use toolmoat_core::workspace::{MAX_READ, Result};
use wasmtime_wasi::p2::bindings::clocks::wall_clock::Datetime;
use wasmtime_wasi::p2::bindings::sync::filesystem::types::{
    DescriptorStat, DescriptorType, DirectoryEntry, MetadataHashValue, NewTimestamp,
};
use wasmtime_wasi_io::poll::Pollable;
use wasmtime_wasi_io::streams::{InputStream, OutputStream, StreamError, StreamResult};

use super::convert;
use super::stream::stream_error;

/// Stands for the device in an entry's identity. No real device has this number.
const DEVICE: u64 = u64::MAX;

pub(super) fn stat(handle: &Handle) -> Result<DescriptorStat> {
    let metadata = handle.metadata()?;
    let since = metadata.modified.duration_since(UNIX_EPOCH).ok();
    let time = since.map(|since| Datetime { seconds: since.as_secs(), nanoseconds: since.subsec_nanos() });
    Ok(DescriptorStat {
        type_: descriptor_type(metadata),
        link_count: 1,
        size: metadata.size,
        data_access_timestamp: time,
        data_modification_timestamp: time,
        status_change_timestamp: time,
    })
}

fn descriptor_type(metadata: Metadata) -> DescriptorType {
    if metadata.is_dir { DescriptorType::Directory } else { DescriptorType::RegularFile }
}

pub(super) fn identity(handle: &Handle) -> Result<MetadataHashValue> {
    Ok(convert::identity(DEVICE, handle.metadata()?.id))
}

pub(super) fn set_modified(handle: &Handle, time: NewTimestamp) -> Result<()> {
    match time {
        NewTimestamp::NoChange => Ok(()),
        NewTimestamp::Now => handle.set_modified(None),
        NewTimestamp::Timestamp(Datetime { seconds, nanoseconds }) => {
            let since = Duration::from_secs(seconds).checked_add(Duration::from_nanos(nanoseconds.into()));
            handle.set_modified(Some(since.and_then(|since| UNIX_EPOCH.checked_add(since)).ok_or(Errno::OVERFLOW)?))
        }
    }
}

/// A directory being read, in the order of its names.
pub(super) struct Entries {
    pub(super) dir: Handle,
    /// The name that was handed out last.
    pub(super) last: String,
}

impl Entries {
    pub(super) fn next_entry(&mut self) -> Result<Option<DirectoryEntry>> {
        let Some((name, metadata)) = self.dir.next_entry(&self.last)? else { return Ok(None) };
        self.last.clone_from(&name);
        Ok(Some(DirectoryEntry { type_: descriptor_type(metadata), name }))
    }
}

/// A file being read or written.
pub(super) struct Stream {
    pub(super) file: Handle,
    /// `None` appends.
    pub(super) offset: Option<u64>,
}

impl Stream {
    fn advance(&mut self, length: usize) {
        self.offset = self.offset.map(|offset| offset.saturating_add(length as u64));
    }
}

#[async_trait::async_trait]
impl InputStream for Stream {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        let (bytes, _) = self.file.read(size, self.offset.unwrap_or(u64::MAX)).map_err(stream_error)?;
        self.advance(bytes.len());
        if bytes.is_empty() && size > 0 { Err(StreamError::Closed) } else { Ok(bytes.into()) }
    }
}

#[async_trait::async_trait]
impl OutputStream for Stream {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.file.write(&bytes, self.offset).map_err(stream_error)?;
        self.advance(bytes.len());
        Ok(())
    }

    fn flush(&mut self) -> StreamResult<()> {
        Ok(())
    }

    fn check_write(&mut self) -> StreamResult<usize> {
        Ok(MAX_READ)
    }
}

#[async_trait::async_trait]
impl Pollable for Stream {
    async fn ready(&mut self) {}
}
