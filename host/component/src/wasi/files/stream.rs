//! The `wasi:io` streams of a file. They are always ready, because each call is made on the spot.

use std::sync::Arc;

use bytes::Bytes;
use toolmoat_core::workspace::{FsError, MAX_READ, OpenFile};
use wasmtime_wasi_io::poll::Pollable;
use wasmtime_wasi_io::streams::{InputStream, OutputStream, StreamError, StreamResult};

pub(super) struct Reader {
    file: Arc<OpenFile>,
    offset: u64,
    /// After a read that met the end: how much the call had written by then. It spares the read that finds nothing.
    ended: Option<u64>,
}

impl Reader {
    pub(super) fn new(file: Arc<OpenFile>, offset: u64) -> Self {
        Self { file, offset, ended: None }
    }
}

#[async_trait::async_trait]
impl InputStream for Reader {
    fn read(&mut self, size: usize) -> StreamResult<Bytes> {
        if size == 0 {
            return Ok(Bytes::new());
        }
        let writes = self.file.view().bytes_written();
        if self.ended.take() == Some(writes) {
            return Err(StreamError::Closed);
        }
        let (bytes, ended) = self.file.read(size, self.offset).map_err(stream_error)?;
        if bytes.is_empty() {
            return Err(StreamError::Closed);
        }
        self.offset += bytes.len() as u64;
        self.ended = ended.then_some(writes);
        Ok(bytes.into())
    }

    async fn blocking_read(&mut self, size: usize) -> StreamResult<Bytes> {
        self.read(size)
    }
}

#[async_trait::async_trait]
impl Pollable for Reader {
    async fn ready(&mut self) {}
}

pub(super) struct Writer {
    pub(super) file: Arc<OpenFile>,
    /// `None` appends.
    pub(super) offset: Option<u64>,
}

#[async_trait::async_trait]
impl OutputStream for Writer {
    fn write(&mut self, bytes: Bytes) -> StreamResult<()> {
        self.file.write(&bytes, self.offset).map_err(stream_error)?;
        self.offset = self.offset.map(|offset| offset.saturating_add(bytes.len() as u64));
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
impl Pollable for Writer {
    async fn ready(&mut self) {}
}

pub(super) fn stream_error(error: FsError) -> StreamError {
    match error {
        FsError::Aborted(abort) => StreamError::Trap(abort.into()),
        other => StreamError::LastOperationFailed(wasmtime::Error::new(other)),
    }
}
